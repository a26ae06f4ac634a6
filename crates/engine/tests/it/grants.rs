//! Who can reach our tables in a database whose default privileges give every new table away.

use crate::harness::Database;

#[tokio::test]
async fn our_tables_are_closed_to_default_privileges_and_other_tables_are_left_alone() {
    let database = Database::create().await;
    // A role that every cluster has, so that the test leaves none behind.
    database
        .execute(
            "drop schema public cascade; create schema public;
         alter default privileges in schema public grant all on tables to pg_monitor, public;
         alter default privileges grant all on sequences to pg_monitor;
         create table theirs ()",
        )
        .await;

    store::database::migrate(&database.pool).await.unwrap();

    let open = sqlx::query_scalar(
        "select distinct relname::text from pg_class, aclexplode(relacl) where relnamespace = 'public'::regnamespace and grantee <> relowner",
    );
    let open: Vec<String> = open.fetch_all(&database.pool).await.unwrap();
    assert_eq!(open, ["theirs"]);
}
