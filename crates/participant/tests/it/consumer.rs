use std::time::Duration;

use sagadesk_participant::{Delivery, Error, StatusCode};
use sqlx::PgPool;

use crate::ledger::{Ledger, until_one_waits, write};

/// Whether the handler ran.
async fn deliver(ledger: &Ledger, delivery: &Delivery, effect: &str) -> bool {
    let mut db = ledger.0.acquire().await.unwrap();
    delivery.once(&mut db, async |db| write(db, effect, StatusCode::OK).await).await.unwrap().is_some()
}

#[sqlx::test(migrations = false)]
async fn each_consumer_acts_on_a_message_once(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for (consumer, id, runs) in [("mail", "1", true), ("mail", "1", false), ("points", "1", true), ("mail", "2", true)]
    {
        assert_eq!(deliver(&ledger, &Delivery::new(consumer, id), &format!("{consumer} {id}")).await, runs);
    }
    assert_eq!(ledger.take_effects().await, ["mail 1", "points 1", "mail 2"]);
}

#[sqlx::test(migrations = false)]
async fn failed_handler_leaves_the_message_for_the_next_delivery(pool: PgPool) {
    let (ledger, delivery) = (Ledger::open(pool).await, Delivery::new("mail", "1"));
    let mut db = ledger.0.acquire().await.unwrap();
    let failed = delivery.once::<()>(&mut db, async |db| {
        write(db, "first", StatusCode::OK).await?;
        Err(Error::Handler("the mail server is away".into()))
    });
    assert!(failed.await.is_err());
    deliver(&ledger, &delivery, "second").await;
    assert_eq!(ledger.take_effects().await, ["second"]);
}

#[sqlx::test(migrations = false)]
async fn duplicate_waits_and_runs_only_if_the_first_rolls_back(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for (id, commits, effect) in [("1", true, "first"), ("2", false, "duplicate")] {
        let (delivery, mut first) = (Delivery::new("mail", id), ledger.0.begin().await.unwrap());
        delivery.once(&mut first, async |db| write(db, "first", StatusCode::OK).await).await.unwrap();
        tokio::join!(deliver(&ledger, &delivery, "duplicate"), async {
            until_one_waits(&ledger.0).await;
            if commits { first.commit().await.unwrap() } else { first.rollback().await.unwrap() }
        });
        assert_eq!(ledger.take_effects().await, [effect]);
    }
}

#[sqlx::test(migrations = false)]
async fn message_is_remembered_for_fourteen_days_unless_told_otherwise(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    deliver(&ledger, &Delivery::new("mail", "1"), "").await;
    deliver(&ledger, &Delivery::new("mail", "2").keep_for(Duration::from_secs(30 * 86_400)), "").await;
    let days =
        "select round(extract(epoch from expires_at - created_at) / 86400)::int from sagadesk.idempotency order by key";
    assert_eq!(sqlx::query_scalar::<_, i32>(days).fetch_all(&ledger.0).await.unwrap(), [14, 30]);
}

#[sqlx::test(migrations = false)]
async fn delivery_that_could_be_taken_for_another_is_refused(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let mut db = ledger.0.acquire().await.unwrap();
    for (consumer, id, advice) in
        [("mail", "", "message id is empty"), ("", "1", "consumer is empty"), ("a:b", "1", "colon")]
    {
        let refused = Delivery::new(consumer, id).once(&mut db, async |_| Ok(())).await;
        assert!(refused.unwrap_err().to_string().contains(advice), "{advice}");
    }
}
