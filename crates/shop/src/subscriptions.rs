//! Subscriptions, which run on a saga table and a runner of the shop's own, written before it had heard of sagadesk.

use std::time::Duration;

use sqlx::PgPool;

pub const SCHEMA: &str = "
    create table if not exists subscription_saga (
        id text primary key, step integer not null default 0, phase text not null default 'forward',
        payload jsonb not null, last_error text);
    create index if not exists subscription_saga_open on subscription_saga (id) where phase <> 'done'";

const STEPS: i32 = 3;
const TICK: Duration = Duration::from_secs(3);
const TICKS_BETWEEN_STARTS: u32 = 8;

/// Moves each open row one step at each tick.
pub async fn run(pool: PgPool) {
    for tick in 0_u32.. {
        let work = async {
            if tick.is_multiple_of(TICKS_BETWEEN_STARTS) {
                start(&pool, (tick / TICKS_BETWEEN_STARTS).is_multiple_of(6)).await?;
            }
            let open = "select id, step, phase, payload ->> 'plan', payload ->> 'account' from subscription_saga
                        where phase in ('forward', 'compensating')";
            for row in sqlx::query_as(open).fetch_all(&pool).await? {
                advance(&pool, row).await?;
            }
            Ok::<_, sqlx::Error>(())
        };
        if let Err(error) = work.await {
            tracing::warn!(%error, "the subscriptions' runner failed");
        }
        tokio::time::sleep(TICK).await;
    }
}

/// A troubled one asks for a plan that is no longer sold, and its refund fails until its `account` is fixed.
async fn start(pool: &PgPool, is_troubled: bool) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "insert into subscription_saga (id, payload)
         select 'sub-' || n, jsonb_build_object('email', 'member' || n || '@example.com', 'plan', $1::text, 'price', 9.99, 'account', $2::text)
         from (select count(*) + 1001 as n from subscription_saga) next",
    );
    let (plan, account) = if is_troubled { ("retired", "closed") } else { ("monthly", "open") };
    insert.bind(plan).bind(account).execute(pool).await.map(drop)
}

async fn advance(
    pool: &PgPool,
    (id, step, phase, plan, account): (String, i32, String, Option<String>, Option<String>),
) -> sqlx::Result<()> {
    let (step, phase, error) = match (phase.as_str(), step) {
        ("forward", STEPS) | ("compensating", 0) => (step, "done", None),
        ("forward", 2) if plan.as_deref() == Some("retired") => {
            (step, "compensating", Some("the plan is no longer sold".to_owned()))
        }
        ("forward", _) => (step + 1, "forward", None),
        (_, 2) if account.as_deref() == Some("closed") => {
            (step, "stuck", Some(format!("refund for {id} failed: the account is closed")))
        }
        _ => (step - 1, "compensating", None),
    };
    let save = sqlx::query(
        "update subscription_saga set step = $2, phase = $3, last_error = coalesce($4, last_error) where id = $1",
    );
    save.bind(id).bind(step).bind(phase).bind(error).execute(pool).await.map(drop)
}
