//! Who may use the tables that a migration makes.
//!
//! A database's default privileges may give every new table to roles that were never meant to be sagadesk, and whoever
//! can write `tokens` is an admin. So a new table gets only the grants that somebody gave `workflows` by name.

use sqlx::{AssertSqlSafe, Executor, PgConnection, postgres::types::Oid};

use crate::Result;

/// This transaction's lock tells its new tables from any that another program has made meanwhile.
const STATEMENTS: &str = "
    with new as (
        select oid, relkind, relacl, relowner from pg_class
        where relkind in ('r', 'v', 'S') and oid <> all($1)
          and oid in (select relation from pg_locks where pid = pg_backend_pid() and mode = 'AccessExclusiveLock')),
    named as (
        select given.* from pg_class c, aclexplode(c.relacl) as given
        where c.oid = 'workflows'::regclass and c.oid = any($1) and given.grantee not in (0, c.relowner))
    select statement from (
        select 1, format('revoke all on %s from %s', oid::regclass, case grantee when 0 then 'public' else grantee::regrole::text end)
        from new, aclexplode(relacl) where grantee <> relowner
        union
        select 2, format('grant %s on %s to %s', case relkind when 'S' then 'usage' else privilege_type end, oid::regclass, grantee::regrole)
        from new, named where relkind <> 'S' or privilege_type = 'INSERT') as statements(turn, statement)
    order by turn";

/// The relations that there were before a migration.
pub(super) struct Existing(Vec<Oid>);

impl Existing {
    /// Lists them, before the migration.
    pub async fn read(connection: &mut PgConnection) -> Result<Self> {
        Ok(Self(sqlx::query_scalar("select oid from pg_class").persistent(false).fetch_all(connection).await?))
    }

    /// Sets the grants of each table that is new. Call it in the transaction of the migration.
    pub async fn close_new_tables(self, connection: &mut PgConnection) -> Result<()> {
        let statements = sqlx::query_scalar(STATEMENTS).persistent(false).bind(self.0);
        let statements: Vec<String> = statements.fetch_all(&mut *connection).await?;
        connection.execute(AssertSqlSafe(statements.join(";"))).await?;
        Ok(())
    }
}
