//! Idempotency tables as sources, and housekeeping.

mod clean_up;
mod expiry;
mod look_up;
mod measure;
mod release;
mod times;

use std::ops::Deref;

use model::{
    access::Role,
    view::{IdempotencyHealth, Key},
};
use sqlx::ConnectOptions;

use crate::harness::{CONFIG, Database, Rig, caller, eventually, flow};

/// A hand-built table that keeps no time of the claim.
const OWN_TABLE: &str = r#"
    create table claims (key text primary key, state text not null, result jsonb, expires_at timestamptz not null);
    insert into claims values
        ('o-1:pay',   'done',    '{"id": 9007199254740993}', now() + interval '14 days'),
        ('o-1:ship',  'running', null,                       now() + interval '13 days'),
        ('o-10:pay',  'done',    null,                       'infinity'),
        ('o-0:pay',   'done',    null,                       now() - interval '3 days');"#;

/// Makes `claims` several slices long.
const MANY_CLAIMS: &str = "
    insert into claims select 'bulk-' || n, 'done', to_jsonb(repeat('x', 900)), now() + interval '1 day'
    from generate_series(1, 12000) as n;";

/// A node with one source, `team`.
struct Team {
    rig: Rig,
    tables: Database,
    config: String,
}

impl Team {
    /// Its database has what `sagadesk sql` makes, and then `setup`.
    async fn new(setup: &str, settings: &str) -> Self {
        Self::on(Self::database(setup).await, settings).await
    }

    async fn database(setup: &str) -> Database {
        let tables = Database::create().await;
        participant::install(&tables.pool).await.unwrap();
        tables.execute(setup).await;
        tables
    }

    async fn on(tables: Database, settings: &str) -> Self {
        let config =
            format!("{CONFIG}sources:\n  team: {{ postgres: '{}', {settings} }}\n", tables.options().to_url_lossy());
        Self { rig: Rig::with_config(&config, &flow(&["pay"])).await, tables, config }
    }

    async fn until_health(&self, holds: impl Fn(&IdempotencyHealth) -> bool) -> IdempotencyHealth {
        eventually(async || {
            let health = self.engine.desk.keys.tables(&caller(Role::Operator)).await.unwrap().remove(0);
            if holds(&health) { Ok(health) } else { Err(format!("{health:#?}")) }
        })
        .await
    }

    async fn look_up(&self, key: &str) -> Vec<Key> {
        eventually(async || {
            let found = self.engine.desk.keys.look_up(&caller(Role::Operator), key).await.unwrap();
            if found.unanswered.is_empty() { Ok(found.items) } else { Err(format!("{found:?}")) }
        })
        .await
    }

    async fn column(&self, query: &'static str) -> Vec<String> {
        sqlx::query_scalar(query).fetch_all(&self.tables.pool).await.unwrap()
    }

    async fn until_one_waits_for_a_lock(&self) {
        let waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
        self.tables.until_some_row(waiting).await;
    }
}

impl Deref for Team {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

fn names(keys: &[Key]) -> Vec<&str> {
    keys.iter().map(|key| key.key.as_str()).collect()
}
