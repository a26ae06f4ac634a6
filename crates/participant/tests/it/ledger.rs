//! A service that writes down every effect it has.

use sagadesk_participant::{Call, Error, Reply, StatusCode, install};
use sqlx::{AssertSqlSafe, PgConnection, PgPool, PgTransaction};

pub const LEVELS: [&str; 3] = ["read committed", "repeatable read", "serializable"];

pub struct Ledger(pub PgPool);

impl Ledger {
    pub async fn open(pool: PgPool) -> Self {
        install(&pool).await.unwrap();
        sqlx::query("create table effects (id serial, name text)").execute(&pool).await.unwrap();
        Self(pool)
    }

    pub async fn hold(&self, call: &Call, status: StatusCode) -> Reply {
        call.once(&mut self.0.acquire().await.unwrap(), async |db| write(db, "hold", status).await).await.unwrap()
    }

    pub async fn release(&self, call: &Call, status: StatusCode) -> Reply {
        call.undo(&mut self.0.acquire().await.unwrap(), async |db| write(db, "release", status).await).await.unwrap()
    }

    /// A transaction that has already taken its snapshot.
    pub async fn begin(&self, level: &str) -> PgTransaction<'static> {
        let mut tx = self.0.begin_with(AssertSqlSafe(format!("begin isolation level {level}"))).await.unwrap();
        sqlx::query("select 1").execute(&mut *tx).await.unwrap();
        tx
    }

    /// The effects committed since this was last asked.
    pub async fn take_effects(&self) -> Vec<String> {
        let take = "with taken as (delete from effects returning *) select name from taken order by id";
        sqlx::query_scalar(take).fetch_all(&self.0).await.unwrap()
    }
}

/// Each reply is different, so two equal ones prove a replay.
pub async fn write(db: &mut PgConnection, effect: &str, status: StatusCode) -> Result<Reply, Error> {
    let insert = sqlx::query_scalar("insert into effects (name) values ($1) returning id");
    let id: i32 = insert.bind(effect).fetch_one(db).await?;
    Reply::json(status, id)
}

pub fn forward(key: &str) -> Call {
    Call::new(key, "POST /holds", "{}")
}

pub fn undo(key: &str, forward_key: &str) -> Call {
    Call::new(key, "POST /holds/release", "{}").with_forward_key(forward_key)
}

pub fn says_come_back(reply: &Reply) -> bool {
    reply.status() == StatusCode::CONFLICT && reply.headers().contains_key("retry-after") && !reply.is_final()
}

/// Returns once a connection to this database is waiting for a lock.
pub async fn until_one_waits(pool: &PgPool) {
    let ask =
        "select exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')";
    let waits = async { while !sqlx::query_scalar::<_, bool>(ask).fetch_one(pool).await.unwrap() {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), waits).await.unwrap();
}
