//! Storing a flow's versions, and choosing the one that new workflows start on.

use model::access::Caller;
use serde_json::json;
use sqlx::{Postgres, Transaction};

use crate::{NewRecord, Pool, Result};

/// One transaction on one flow, so that no node starts a workflow on a version that is only passed through.
pub(super) struct Load<'a> {
    tx: Transaction<'static, Postgres>,
    name: &'a str,
    /// Zero for a flow that is new.
    pub current: i32,
}

impl<'a> Load<'a> {
    /// Locks the flow's row, so that two loads of one flow take turns.
    pub async fn begin(pool: &Pool, name: &'a str) -> Result<Self> {
        let mut tx = pool.begin().await?;
        let lock = "insert into flows values ($1, 0) on conflict (name) do update set name = $1 returning version";
        let current = sqlx::query_scalar(lock).bind(name).fetch_one(&mut *tx).await?;
        Ok(Self { tx, name, current })
    }

    /// Gives the content's version, and whether it was never seen before.
    pub async fn add(&mut self, content: &str) -> Result<(i32, bool)> {
        let add = sqlx::query_as(
            "with seen as (select version, false from flow_versions where name = $1 and content = $2 and version > 0),
             added as (
                 insert into flow_versions (name, version, content)
                 select $1, (select greatest(max(version), 0) + 1 from flow_versions where name = $1), $2
                 where not exists (select from seen) returning version, true)
             table seen union all table added",
        );
        Ok(add.bind(self.name).bind(content).fetch_one(&mut *self.tx).await?)
    }

    /// Lets a retired flow take starts again, and records that it did.
    pub async fn revive(&mut self, caller: &Caller) -> Result<()> {
        let revive = sqlx::query("update flows set is_retired = false where name = $1 and is_retired");
        if revive.bind(self.name).execute(&mut *self.tx).await?.rows_affected() > 0 {
            NewRecord::new(caller, "revive_flow", format!("flow {}", self.name)).insert(&mut self.tx).await?;
        }
        Ok(())
    }

    /// Makes this version the current one.
    pub async fn commit(mut self, caller: &Caller, version: i32) -> Result<()> {
        if version != self.current {
            let choose = sqlx::query("update flows set version = $2 where name = $1");
            choose.bind(self.name).bind(version).execute(&mut *self.tx).await?;
            let record = NewRecord::new(caller, "load_flow", format!("flow {}", self.name));
            record.detail(json!({ "version": version })).insert(&mut self.tx).await?;
        }
        Ok(self.tx.commit().await?)
    }
}
