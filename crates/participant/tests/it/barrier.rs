use futures::future::{join, join_all};
use sagadesk_participant::StatusCode;
use sqlx::{
    PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::ledger::{LEVELS, Ledger, forward, says_come_back, undo, write};

#[sqlx::test(migrations = false)]
async fn undo_that_comes_first_succeeds_and_shuts_out_the_late_call(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    assert_eq!(ledger.release(&undo("u", "k"), StatusCode::OK).await.status(), StatusCode::NO_CONTENT);
    let late = ledger.hold(&forward("k"), StatusCode::OK).await;
    assert_eq!((late.status(), late.is_final()), (StatusCode::GONE, true));
    assert!(ledger.take_effects().await.is_empty());
}

#[sqlx::test(migrations = false)]
async fn call_is_undone_once_whatever_keys_its_undos_have(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    ledger.hold(&forward("k"), StatusCode::OK).await;
    let first = ledger.release(&undo("u1", "k"), StatusCode::OK).await;
    assert_eq!(ledger.release(&undo("u1", "k"), StatusCode::OK).await, first);
    assert_eq!(ledger.release(&undo("u2", "k"), StatusCode::OK).await.status(), StatusCode::NO_CONTENT);
    let repeat = ledger.hold(&forward("k"), StatusCode::OK).await;
    assert_eq!((repeat.status(), repeat.is_final()), (StatusCode::GONE, true));
    assert_eq!(ledger.take_effects().await, ["hold", "release"]);
}

#[sqlx::test(migrations = false)]
async fn undo_says_when_it_found_no_success_to_undo(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let finds_nothing = async |key, of| {
        ledger.release(&undo(key, of), StatusCode::OK).await.headers().contains_key("sagadesk-nothing-to-undo")
    };
    ledger.hold(&forward("done"), StatusCode::OK).await;

    assert!(!finds_nothing("first", "done").await && !finds_nothing("second", "done").await);
    assert!(finds_nothing("third", "expired").await && finds_nothing("fourth", "expired").await);
}

#[sqlx::test(migrations = false)]
async fn undo_of_a_refused_call_does_nothing(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    ledger.hold(&forward("k"), StatusCode::CONFLICT).await;
    assert_eq!(ledger.release(&undo("u", "k"), StatusCode::OK).await.status(), StatusCode::NO_CONTENT);
    assert!(ledger.take_effects().await.is_empty());
}

#[sqlx::test(migrations = false)]
async fn undo_that_failed_or_was_refused_leaves_the_call_to_be_undone(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    ledger.hold(&forward("k"), StatusCode::OK).await;
    assert!(!ledger.release(&undo("u1", "k"), StatusCode::BAD_GATEWAY).await.is_final());
    assert!(ledger.release(&undo("u1", "k"), StatusCode::CONFLICT).await.is_final());
    assert_eq!(ledger.release(&undo("u2", "k"), StatusCode::OK).await.status(), StatusCode::OK);
    assert_eq!(ledger.take_effects().await, ["hold", "release"]);
}

#[sqlx::test(migrations = false)]
async fn undo_must_name_another_call_and_always_the_same_one(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for nameless in [forward("u"), undo("u", ""), undo("u", "u")] {
        assert_eq!(ledger.release(&nameless, StatusCode::OK).await.status(), StatusCode::BAD_REQUEST);
    }
    ledger.release(&undo("u", "a"), StatusCode::OK).await;
    assert_eq!(ledger.release(&undo("u", "b"), StatusCode::OK).await.status(), StatusCode::UNPROCESSABLE_ENTITY);
}

#[sqlx::test(migrations = false)]
async fn undo_does_not_overtake_a_call_that_is_still_running(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let mut tx = ledger.0.begin().await.unwrap();
    forward("k").once(&mut tx, async |db| write(db, "hold", StatusCode::OK).await).await.unwrap();
    assert!(says_come_back(&ledger.release(&undo("u", "k"), StatusCode::OK).await));
    tx.commit().await.unwrap();
    ledger.release(&undo("u", "k"), StatusCode::OK).await;
    assert_eq!(ledger.take_effects().await, ["hold", "release"]);
}

#[sqlx::test(migrations = false)]
async fn old_snapshot_neither_misses_a_call_nor_undoes_it_twice(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let release = async |db: &mut sqlx::PgConnection| write(db, "release", StatusCode::OK).await;
    for level in &LEVELS[1..] {
        let mut before_the_call = ledger.begin(level).await;
        ledger.hold(&forward(level), StatusCode::OK).await;
        assert!(says_come_back(&undo("early", level).undo(&mut before_the_call, release).await.unwrap()));
        before_the_call.commit().await.unwrap();

        let mut before_the_undo = ledger.begin(level).await;
        ledger.release(&undo(&format!("undo {level}"), level), StatusCode::OK).await;
        assert!(says_come_back(&undo("late", level).undo(&mut before_the_undo, release).await.unwrap()));
        before_the_undo.commit().await.unwrap();

        assert_eq!(ledger.take_effects().await, ["hold", "release"], "{level}");
    }
}

#[sqlx::test(migrations = false)]
async fn ten_undos_racing_their_call_leave_no_hold_and_release_at_most_once(_: PgPoolOptions, db: PgConnectOptions) {
    let ledger = Ledger::open(PgPoolOptions::new().max_connections(11).connect_with(db).await.unwrap()).await;
    for round in 0..30 {
        let key = format!("k{round}");
        let call = forward(&key);
        let undos: Vec<_> = (0..10).map(|n| undo(&format!("{key}-u{n}"), &key)).collect();
        let holding = ledger.hold(&call, StatusCode::OK);
        let releasing = join_all(undos.iter().map(|undo| ledger.release(undo, StatusCode::OK)));
        let (held, released) = if round % 2 == 0 {
            join(holding, releasing).await
        } else {
            let (released, held) = join(releasing, holding).await;
            (held, released)
        };

        assert!(released.iter().all(|reply| reply.status().is_success()), "{released:?}");
        match held.status() {
            StatusCode::OK => assert_eq!(ledger.take_effects().await, ["hold", "release"]),
            status => assert_eq!((status, ledger.take_effects().await), (StatusCode::GONE, vec![])),
        }
    }
    ledger.0.close().await;
}
