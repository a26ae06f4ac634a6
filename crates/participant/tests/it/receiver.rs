use std::time::Duration;

use http::{HeaderValue, header};
use sagadesk_participant::{Call, Error, Reply, StatusCode};
use sqlx::PgPool;

use crate::ledger::{LEVELS, Ledger, forward, says_come_back, write};

#[sqlx::test(migrations = false)]
async fn repeated_call_gets_the_first_reply_and_has_one_effect(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let first = ledger.hold(&forward("k"), StatusCode::CREATED).await;
    assert_eq!(first.status(), StatusCode::CREATED);
    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await, first);
    assert_eq!(ledger.take_effects().await, ["hold"]);
}

#[sqlx::test(migrations = false)]
async fn refusal_is_final_and_keeps_none_of_its_writes(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for status in [400, 402, 409, 410, 412, 422] {
        let call = forward(&status.to_string());
        let refusal = ledger.hold(&call, status.try_into().unwrap()).await;
        assert!(refusal.is_final(), "{status}");
        assert_eq!(ledger.hold(&call, StatusCode::OK).await, refusal);
    }
    assert!(ledger.take_effects().await.is_empty());
}

#[sqlx::test(migrations = false)]
async fn handler_may_refuse_after_a_failed_statement(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let refuse = async |db: &mut sqlx::PgConnection| {
        sqlx::query("select 1 / 0").execute(db).await.unwrap_err();
        Ok(Reply::empty(StatusCode::CONFLICT))
    };
    assert!(forward("k").once(&mut ledger.0.acquire().await.unwrap(), refuse).await.unwrap().is_final());
}

#[sqlx::test(migrations = false)]
async fn transient_reply_is_not_stored(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for status in [307, 401, 403, 404, 408, 425, 429, 500, 503] {
        let reply = ledger.hold(&forward("k"), status.try_into().unwrap()).await;
        assert_eq!((reply.status().as_u16(), reply.is_final()), (status, false));
    }
    let busy = Reply::empty(StatusCode::CONFLICT).with_header(header::RETRY_AFTER, HeaderValue::from(5));
    let busy = forward("k").once(&mut ledger.0.acquire().await.unwrap(), async |_| Ok(busy)).await.unwrap();
    assert!(says_come_back(&busy));

    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await.status(), StatusCode::OK);
    assert_eq!(ledger.take_effects().await, ["hold"]);
}

#[sqlx::test(migrations = false)]
async fn failed_handler_leaves_nothing_even_if_the_caller_commits(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let mut tx = ledger.0.begin().await.unwrap();
    let fail = async |db: &mut sqlx::PgConnection| {
        write(db, "half a hold", StatusCode::OK).await?;
        Err(Error::Handler("out of paper".into()))
    };
    assert_eq!(forward("k").once(&mut tx, fail).await.unwrap_err().to_string(), "out of paper");
    tx.commit().await.unwrap();

    ledger.hold(&forward("k"), StatusCode::OK).await;
    assert_eq!(ledger.take_effects().await, ["hold"]);
}

#[sqlx::test(migrations = false)]
async fn key_with_another_request_is_refused_but_not_finally(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let first = ledger.hold(&forward("k"), StatusCode::OK).await;
    for other in [Call::new("k", "POST /holds", "[]"), Call::new("k", "POST /other", "{}")] {
        let reply = ledger.hold(&other, StatusCode::OK).await;
        assert_eq!((reply.status(), reply.is_final()), (StatusCode::UNPROCESSABLE_ENTITY, false));
    }
    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await, first);
}

#[sqlx::test(migrations = false)]
async fn duplicate_is_told_to_come_back_until_the_caller_commits(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let mut tx = ledger.0.begin().await.unwrap();
    let first = forward("k").once(&mut tx, async |db| write(db, "hold", StatusCode::OK).await).await.unwrap();
    assert!(says_come_back(&ledger.hold(&forward("k"), StatusCode::OK).await));
    tx.commit().await.unwrap();
    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await, first);
}

#[sqlx::test(migrations = false)]
async fn old_snapshot_does_not_run_a_call_again(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    for level in LEVELS {
        let mut tx = ledger.begin(level).await;
        let first = ledger.hold(&forward(level), StatusCode::OK).await;
        let second = forward(level).once(&mut tx, async |db| write(db, "hold", StatusCode::OK).await).await.unwrap();
        tx.commit().await.unwrap();
        assert!(second == first || says_come_back(&second), "{level}: {second:?}");
        assert_eq!(ledger.take_effects().await, ["hold"], "{level}");
    }
}

#[sqlx::test(migrations = false)]
async fn key_is_usable_again_after_its_handler_is_killed(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let die = async |db: &mut sqlx::PgConnection| {
        let reply = write(db, "lost hold", StatusCode::OK).await;
        let pid: i32 = sqlx::query_scalar("select pg_backend_pid()").fetch_one(db).await?;
        sqlx::query("select pg_terminate_backend($1, 30000)").bind(pid).execute(&ledger.0).await?;
        reply
    };
    forward("k").once(&mut ledger.0.acquire().await.unwrap(), die).await.unwrap_err();

    assert_eq!(ledger.hold(&forward("k"), StatusCode::OK).await.status(), StatusCode::OK);
    assert_eq!(ledger.take_effects().await, ["hold"]);
}

#[sqlx::test(migrations = false)]
async fn any_bytes_are_replayed_with_their_headers(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    let call = Call::new("k", "POST /holds", *b"\0\xff");
    let sent = Reply::bytes(StatusCode::CREATED, "application/octet-stream", *b"a\0\xc3\x28")
        .with_header(header::LOCATION, HeaderValue::from_static("/holds/1"));
    call.once(&mut ledger.0.acquire().await.unwrap(), async |_| Ok(sent.clone())).await.unwrap();
    assert_eq!(ledger.hold(&call, StatusCode::OK).await, sent);
}

#[sqlx::test(migrations = false)]
async fn keys_are_kept_for_two_weeks_unless_told_otherwise(pool: PgPool) {
    let ledger = Ledger::open(pool).await;
    ledger.hold(&forward("a").with_origin("w", "pay"), StatusCode::OK).await;
    ledger.hold(&forward("b").with_origin("w", "ship").keep_for(Duration::from_secs(3600)), StatusCode::OK).await;
    let kept = "select (expires_at - created_at)::text from sagadesk.idempotency where workflow = 'w' order by step";
    let kept: Vec<String> = sqlx::query_scalar(kept).fetch_all(&ledger.0).await.unwrap();
    assert_eq!(kept, ["14 days", "01:00:00"]);
}
