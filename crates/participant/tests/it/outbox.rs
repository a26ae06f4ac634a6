use sagadesk_participant::{StatusCode, enqueue, install};
use serde_json::value::RawValue;
use sqlx::{AssertSqlSafe, PgPool};

use crate::ledger::{Ledger, forward, until_one_waits, write};

async fn payloads(pool: &PgPool) -> Vec<String> {
    sqlx::query_scalar("select payload::text from sagadesk.outbox order by id").fetch_all(pool).await.unwrap()
}

#[sqlx::test(migrations = false)]
async fn message_shares_the_fate_of_its_call(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let mut db = ledger.0.acquire().await.unwrap();
    for (key, status) in [("a", 200), ("a", 200), ("refused", 409), ("failed", 500)] {
        let call = forward(key);
        let handled = call.once(&mut db, async |db| {
            enqueue(db, "held", "order", key).await?;
            write(db, "hold", StatusCode::from_u16(status).unwrap()).await
        });
        assert_eq!(handled.await.unwrap().status(), status);
    }
    assert_eq!(payloads(&ledger.0).await, [r#""a""#]);
}

#[sqlx::test(migrations = false)]
async fn payload_keeps_its_digits_whatever_its_type(pool: PgPool) {
    install(&pool).await.unwrap();
    let digits = r#"{"a": 9007199254740993, "b": 0.12345678901234567890}"#;
    for cast in ["", "::text", "::varchar", "::json", "::jsonb"] {
        let statement = format!("select sagadesk.enqueue('t', 'k', '{digits}'{cast})");
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&pool).await.unwrap();
    }
    assert_eq!(payloads(&pool).await, [digits; 5]);

    let awkward = RawValue::from_string(r#"{"z":1e400,"a":"문\u0000"}"#.into()).unwrap();
    let event = enqueue(&mut pool.acquire().await.unwrap(), "주문", "주문 \"7\"", &awkward).await.unwrap();
    let stored = sqlx::query_as("select topic, key, payload::text from sagadesk.outbox where event_id = $1");
    let stored: (String, String, String) = stored.bind(event).fetch_one(&pool).await.unwrap();
    assert_eq!(stored, ("주문".into(), "주문 \"7\"".into(), awkward.get().into()));
}

#[sqlx::test(migrations = false)]
async fn writers_of_one_key_take_turns_and_others_do_not_wait(pool: PgPool) {
    install(&pool).await.unwrap();
    let mut first = pool.begin().await.unwrap();
    enqueue(&mut first, "t", "k", 1).await.unwrap();
    let mut db = pool.acquire().await.unwrap();
    let second = tokio::spawn(async move { enqueue(&mut db, "t", "k", 4).await.unwrap() });
    until_one_waits(&pool).await;

    enqueue(&mut pool.acquire().await.unwrap(), "t", "other", 2).await.unwrap();
    enqueue(&mut first, "t", "k", 3).await.unwrap();
    first.commit().await.unwrap();
    second.await.unwrap();
    assert_eq!(payloads(&pool).await, ["1", "2", "3", "4"]);
}

#[sqlx::test(migrations = false)]
async fn bad_message_is_refused_by_name(pool: PgPool) {
    install(&pool).await.unwrap();
    for (arguments, advice) in [
        ("'', 'k', '1'", "The topic is empty. Give one of 1 to 255 bytes."),
        ("repeat('t', 256), 'k', '1'", "The topic has 256 bytes"),
        ("'t', null, '1'", "The key is null"),
        ("'t', repeat('문', 171), '1'", "The key has 513 bytes. Give one of 1 to 512 bytes."),
        ("'t', 'k', ''", "The payload is empty"),
        ("'t', 'k', null::jsonb", "The payload is null"),
        ("'t', 'k', to_json(repeat('a', 1048575))", "The payload has 1048577 bytes"),
        ("'t', 'k', 'paid'", "invalid input syntax for type json"),
    ] {
        let refused =
            sqlx::raw_sql(AssertSqlSafe(format!("select sagadesk.enqueue({arguments})"))).execute(&pool).await;
        let error = refused.unwrap_err().to_string();
        assert!(error.contains(advice), "{arguments}: {error}");
    }
    assert!(payloads(&pool).await.is_empty());
}

#[sqlx::test(migrations = false)]
async fn installing_adds_a_missing_outbox_and_then_leaves_it_alone(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let first = ledger.hold(&forward("k"), StatusCode::OK).await;
    sqlx::query("drop table sagadesk.outbox").execute(&ledger.0).await.unwrap();
    install(&ledger.0).await.unwrap();

    let mut writer = ledger.0.begin().await.unwrap();
    enqueue(&mut writer, "t", "k", 1).await.unwrap();
    tokio::time::timeout(std::time::Duration::from_secs(60), install(&ledger.0)).await.unwrap().unwrap();
    writer.commit().await.unwrap();
    assert_eq!(payloads(&ledger.0).await, ["1"]);
    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await, first);
}
