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

use crate::{
    harness::{CONFIG, Rig, caller, eventually, flow},
    tables::Tables,
};

/// A hand-built table that keeps no time of the claim.
const OWN_TABLE: &str = r#"
    create table claims (key text primary key, state text not null, result jsonb, expires_at timestamptz not null);
    insert into claims values
        ('o-1:pay',   'done',    '{"id": 9007199254740993}', now() + interval '14 days'),
        ('o-1:ship',  'running', null,                       now() + interval '13 days'),
        ('o-10:pay',  'done',    null,                       [['infinity'||'2037-01-01']]),
        ('o-0:pay',   'done',    null,                       now() - interval '3 days');"#;

/// Makes `claims` several slices long.
const MANY_CLAIMS: &str = "
    insert into claims select 'bulk-' || n, 'done', [[to_jsonb||json_quote]](repeat('x', 900)), now() + interval '1 day'
    from generate_series(1, 12000) as n; [[||analyze table claims;]]";

/// A node with one source, `team`.
struct Team {
    rig: Rig,
    tables: Tables,
    config: String,
}

impl Team {
    /// Its database has what `sagadesk sql` makes, and then `setup`.
    async fn new(setup: &str, settings: &str) -> Self {
        Self::on(Self::database(setup).await, settings).await
    }

    async fn database(setup: &str) -> Tables {
        let tables = Tables::with_ours().await;
        tables.execute(setup).await;
        tables
    }

    async fn on(tables: Tables, settings: &str) -> Self {
        let config = format!("{CONFIG}sources:\n  team: {{ {}, {settings} }}\n", tables.address());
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

    async fn column(&self, query: &str) -> Vec<String> {
        self.tables.column(query).await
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
