use sagadesk_participant::{Call, Reply, StatusCode};
use sqlx::{AssertSqlSafe, PgPool};

use crate::ledger::{Ledger, forward, write};

/// The names of prepared transactions are the whole server's, so each test has keys of its own.
async fn prepare(ledger: &Ledger, key: &str, status: StatusCode) -> Reply {
    forward(key).prepare(&ledger.0, async |db| write(db, "debit", status).await).await.unwrap()
}

fn second(key: &str, prepare: &str) -> Call {
    Call::new(key, "finish", "").with_forward_key(prepare)
}

async fn prepared(ledger: &Ledger) -> Vec<String> {
    sqlx::query_scalar("select gid from pg_prepared_xacts where database = current_database()")
        .fetch_all(&ledger.0)
        .await
        .unwrap()
}

async fn by_hand(ledger: &Ledger, verb: &str) {
    let statement = format!("{verb} prepared '{}'", prepared(ledger).await[0]);
    sqlx::query(AssertSqlSafe(statement)).execute(&ledger.0).await.unwrap();
}

#[sqlx::test(migrations = false)]
async fn reply_is_replayed_while_prepared_and_the_work_shows_only_after_the_commit(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    assert!(prepare(&ledger, "refused", StatusCode::PAYMENT_REQUIRED).await.is_final());
    assert_eq!(prepare(&ledger, "a", StatusCode::OK).await, prepare(&ledger, "a", StatusCode::OK).await);
    assert_eq!((prepared(&ledger).await.len(), ledger.take_effects().await.len()), (1, 0));

    for key in ["c1", "c1", "c2"] {
        assert!(second(key, "a").commit(&ledger.0).await.unwrap().status().is_success());
    }

    assert_eq!(second("r", "a").rollback(&ledger.0).await.unwrap().status(), StatusCode::CONFLICT);
    assert_eq!((prepared(&ledger).await.len(), ledger.take_effects().await.len()), (0, 1));
}

#[sqlx::test(migrations = false)]
async fn prepare_that_died_before_its_reply_was_stored_is_done_afresh_or_rolled_back(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for _ in 0..2 {
        prepare(&ledger, "b", StatusCode::OK).await;
        sqlx::query("delete from sagadesk.idempotency").execute(&ledger.0).await.unwrap();
        assert_eq!(prepared(&ledger).await.len(), 1);
    }

    assert!(second("r", "b").rollback(&ledger.0).await.unwrap().status().is_success());

    assert_eq!(prepare(&ledger, "b", StatusCode::OK).await.status(), StatusCode::GONE);
    assert_eq!((prepared(&ledger).await.len(), ledger.take_effects().await.len()), (0, 0));
}

#[sqlx::test(migrations = false)]
async fn commit_tells_a_transaction_that_was_committed_from_one_that_was_rolled_back(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for (verb, status) in [("commit", StatusCode::OK), ("rollback", StatusCode::GONE)] {
        prepare(&ledger, verb, StatusCode::OK).await;
        by_hand(&ledger, verb).await;
        assert_eq!(second(&format!("after {verb}"), verb).commit(&ledger.0).await.unwrap().status(), status);
    }
}

#[sqlx::test(migrations = false)]
async fn commit_above_read_committed_sees_a_commit_that_overtook_it(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    prepare(&ledger, "overtaken", StatusCode::OK).await;
    let options = (*ledger.0.connect_options()).clone().options([("default_transaction_isolation", "serializable")]);
    let (strict, commit) = (PgPool::connect_lazy_with(options), second("late", "overtaken"));
    let mut earlier_try = ledger.0.begin().await.unwrap();
    sqlx::query("select from sagadesk.idempotency for update").execute(&mut *earlier_try).await.unwrap();

    let (reply, ()) = tokio::join!(commit.commit(&strict), async {
        let waits = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
        while sqlx::query(waits).fetch_optional(&ledger.0).await.unwrap().is_none() {}
        by_hand(&ledger, "commit").await;
        earlier_try.rollback().await.unwrap();
    });

    assert_eq!((reply.unwrap().status(), ledger.take_effects().await.len()), (StatusCode::OK, 1));
    strict.close().await;
}
