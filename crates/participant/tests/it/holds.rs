use std::time::Duration;

use sagadesk_participant::{Call, Reply, StatusCode, sweep};
use sqlx::PgPool;

use crate::ledger::{Ledger, forward, undo, write};

async fn hold(ledger: &Ledger, key: &str, seconds: u64) {
    let (call, mut db) = (forward(key).hold_for(Duration::from_secs(seconds)), ledger.0.acquire().await.unwrap());
    call.hold(&mut db, "seat", async |db| write(db, "hold", StatusCode::OK).await).await.unwrap();
}

async fn confirm(ledger: &Ledger, key: &str, hold: &str) -> Reply {
    let (call, mut db) = (Call::new(key, "confirm", "").with_forward_key(hold), ledger.0.acquire().await.unwrap());
    call.confirm(&mut db, async |db| write(db, "confirm", StatusCode::OK).await).await.unwrap()
}

async fn swept(ledger: &Ledger, kind: &str) -> u64 {
    let mut db = ledger.0.acquire().await.unwrap();
    sweep(&mut db, kind, async |db, key| write(db, &format!("sweep {key}"), StatusCode::OK).await.map(drop))
        .await
        .unwrap()
}

#[sqlx::test(migrations = false)]
async fn hold_is_confirmed_once_and_can_then_be_neither_cancelled_nor_swept(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    hold(&ledger, "k", 0).await;
    assert_eq!(confirm(&ledger, "c1", "k").await.status(), StatusCode::OK);
    assert_eq!(confirm(&ledger, "c2", "k").await.status(), StatusCode::NO_CONTENT);
    let cancel = ledger.release(&undo("u", "k"), StatusCode::OK).await;
    assert_eq!((cancel.status(), cancel.is_final(), swept(&ledger, "seat").await), (StatusCode::CONFLICT, true, 0));
    assert_eq!(ledger.take_effects().await, ["hold", "confirm"]);
}

#[sqlx::test(migrations = false)]
async fn only_a_lapsed_hold_is_swept_and_its_confirm_then_finds_it_gone(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    hold(&ledger, "lapsed", 0).await;
    hold(&ledger, "fresh", 3600).await;
    assert_eq!((swept(&ledger, "other").await, swept(&ledger, "seat").await), (0, 1));
    for (key, hold) in [("c1", "lapsed"), ("c2", "never made")] {
        let gone = confirm(&ledger, key, hold).await;
        assert_eq!((gone.status(), gone.is_final()), (StatusCode::GONE, true));
    }
    assert_eq!(ledger.release(&undo("u", "lapsed"), StatusCode::OK).await.status(), StatusCode::NO_CONTENT);
    assert_eq!(ledger.take_effects().await, ["hold", "hold", "sweep lapsed"]);
}

#[sqlx::test(migrations = false)]
async fn of_a_confirm_a_cancel_and_a_sweep_at_once_one_wins(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for n in 0..20 {
        let (key, confirm_key) = (format!("k{n}"), format!("c{n}"));
        hold(&ledger, &key, 0).await;
        let cancel = undo(&format!("u{n}"), &key);
        tokio::join!(
            confirm(&ledger, &confirm_key, &key),
            ledger.release(&cancel, StatusCode::OK),
            swept(&ledger, "seat")
        );
        assert_eq!(ledger.take_effects().await.len(), 2);
    }
}
