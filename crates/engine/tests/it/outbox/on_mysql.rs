//! Relaying from MySQL, whose collations and locks are not PostgreSQL's.

use model::view::MessageState;

use super::{Team, refuse_poison, until_message};
use crate::tables::use_mysql;

const MINE: &str = "create table mine (id serial primary key, topic text default 't', key text, payload text, published_at timestamptz,
    index (published_at, id));";

#[tokio::test]
async fn a_key_that_differs_only_in_case_does_not_wait_behind_a_parked_one() {
    use_mysql();
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.tables
        .execute(&[MINE, r#"insert into mine (key, payload) values ('k', '"poison"'), ('k', '2')"#].concat())
        .await;
    let node = team.node("table: mine, tries: 1").await;
    until_message(&node, MessageState::Parked).await;

    team.tables.execute("insert into mine (key, payload) values ('K', '3'), ('k ', '4')").await;

    team.inbox.until_taken(2).await;
    team.desk.until_some_row("select from failed_messages where waiting_behind = 1").await;
    assert_eq!([team.inbox.of("k"), team.inbox.of("K"), team.inbox.of("k ")].concat(), ["3", "4"]);
}

#[tokio::test]
async fn marking_and_cleaning_neither_wait_for_a_service_nor_make_one_wait() {
    use_mysql();
    let team = Team::new().await;
    // Each mark and each delete then holds its locks for a second.
    let slow = "create trigger marks before update on mine for each row set @slept = sleep(1);
                create trigger cleans before delete on mine for each row set @slept = sleep(1);
                insert into mine (key, payload, published_at) values ('old', '0', now() - interval '9 days'), ('a', '1', null)";
    team.tables.execute(&[MINE, slow].concat()).await;
    let open = team.tables.begin("insert into mine (key, payload) values ('open', '2')").await;
    let _node = team.node("table: mine, keep_for: 7d").await;
    let checkouts = async {
        loop {
            let insert =
                "set innodb_lock_wait_timeout = 0 /*!80003 + 1 */; insert into mine (key, payload) values ('b', '3')";
            team.tables.begin(insert).await.rollback().await;
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };

    let is_done = "select count(*) from mine having count(*) = 1 and count(published_at) = 1";
    tokio::select! {
        () = team.tables.until_some_row(is_done) => open.commit().await,
        () = checkouts => {}
    }

    team.inbox.until_taken(2).await;
    assert_eq!([team.inbox.of("a"), team.inbox.of("open")].concat(), ["1", "2"]);
}
