//! The functions as a service in another language calls them.

use futures::future::try_join_all;
use sagadesk_participant::{SQL, StatusCode, install};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::ledger::{Ledger, forward};

#[sqlx::test(migrations = false)]
async fn installing_at_once_and_again_keeps_the_keys(pool: PgPool) {
    try_join_all((0..5).map(|_| sqlx::raw_sql(SQL).execute(&pool))).await.unwrap();
    let ledger = Ledger::open(pool).await;
    let first = ledger.hold(&forward("k"), StatusCode::OK).await;
    try_join_all((0..5).map(|_| install(&ledger.0))).await.unwrap();
    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await, first);
}

#[sqlx::test(migrations = false)]
async fn installing_does_not_wait_for_running_calls(pool: PgPool) {
    install(&pool).await.unwrap();
    let mut running = pool.begin().await.unwrap();
    sqlx::query("select sagadesk.claim('k', 'request')").execute(&mut *running).await.unwrap();

    let mut installer = pool.begin().await.unwrap();
    sqlx::query("set local lock_timeout = '1s'").execute(&mut *installer).await.unwrap();
    assert!(sqlx::raw_sql(SQL).execute(&mut *installer).await.is_ok());
}

#[sqlx::test(migrations = false)]
async fn receiver_and_barrier_work_through_sql_alone(pool: PgPool) {
    install(&pool).await.unwrap();
    let mut tx = pool.begin().await.unwrap();
    let mut ask = async |sql: &'static str| -> Option<(i32, Value, Vec<u8>)> {
        sqlx::query_as(sql).fetch_optional(&mut *tx).await.unwrap()
    };

    assert_eq!(ask("select * from sagadesk.claim('k', 'request')").await, None);
    let refusal = Some((402, json!({ "content-type": "text/plain", "sagadesk-final": "true" }), b"no".to_vec()));
    assert_eq!(
        ask(r#"select * from sagadesk.complete('k', 402, '{"Content-Type": "text/plain"}', 'no')"#).await,
        refusal
    );
    assert_eq!(ask("select * from sagadesk.claim('k', 'request')").await, refusal);

    assert_eq!(ask("select * from sagadesk.claim_undo('u', 'late', '')").await.unwrap().0, 204);
    assert_eq!(ask("select * from sagadesk.claim('late', 'request')").await.unwrap().0, 410);
    assert_eq!(ask("select * from sagadesk.claim(null, 'request')").await.unwrap().0, 400);
    tx.commit().await.unwrap();
}

#[sqlx::test(migrations = false)]
async fn claim_cannot_be_committed_without_a_reply(pool: PgPool) {
    install(&pool).await.unwrap();
    let error = sqlx::query("select sagadesk.claim('k', 'request')").execute(&pool).await.unwrap_err();
    assert!(error.to_string().contains("has no reply"), "{error}");
}

#[sqlx::test(migrations = false)]
async fn stored_reply_cannot_be_replaced(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    ledger.hold(&forward("k"), StatusCode::OK).await;
    let error = sqlx::query("select sagadesk.complete('k', 409)").execute(&ledger.0).await.unwrap_err();
    assert!(error.to_string().contains("is not claimed"), "{error}");
}

#[sqlx::test(migrations = false)]
async fn a_released_database_is_upgraded_with_nothing_lost_and_can_then_be_published(pool: PgPool) {
    let run = async |statements: &'static str| sqlx::raw_sql(statements).execute(&pool).await;
    run(include_str!("../fixtures/d7be01c.sql")).await.unwrap();
    run("create table sagadesk.outbox_20260101 partition of sagadesk.outbox for values from ('2026-01-01Z') to ('2026-01-02Z');
         insert into sagadesk.outbox (topic, key, payload, created_at) values ('t', 'k', '1', '2026-01-01 12:00Z');
         select sagadesk.enqueue('t', 'k', '2'), sagadesk.first_delivery('mail', '7');
         create publication everything for all tables")
    .await
    .unwrap();
    let mark = "update sagadesk.outbox set published_at = now()";
    assert!(run(mark).await.unwrap_err().to_string().contains("replica identity"));
    let all = "select o::text from sagadesk.outbox o union all select i::text from sagadesk.idempotency i order by 1";
    let before: Vec<String> = sqlx::query_scalar(all).fetch_all(&pool).await.unwrap();

    run(SQL).await.unwrap();

    assert_eq!((before.len(), sqlx::query_scalar::<_, String>(all).fetch_all(&pool).await.unwrap()), (3, before));
    assert_eq!(run(mark).await.unwrap().rows_affected(), 2);
}
