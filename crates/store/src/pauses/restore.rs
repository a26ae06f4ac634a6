//! A restored database is behind the services: orders that it holds as open may have shipped since. So nothing runs
//! on one until a person has compared them and resumed.

use model::{
    access::{Caller, Role},
    ids::WorkflowId,
    time::Time,
    view::ServicePause,
};
use sqlx::{AssertSqlSafe, PgConnection, PgPool};

use super::Pauses;
use crate::{NewRecord, Pool, Result};

/// Whether the row of `database_identity` is not where, and by whom, it says that it was written. Restoring a dump
/// writes it anew, in a new table. A standby, a copy of the files and `pg_upgrade` all keep it as it was.
pub(super) const IS_MOVED: &str = "mark is distinct from concat_ws('/', (select oid from pg_database where datname = current_database()), tableoid, xmin)";
const MARK_HERE: &str = "concat_ws('/', (select oid from pg_database where datname = current_database()), tableoid, pg_current_xact_id()::xid)";

impl Pauses {
    /// Whether a workflow on Temporal has lost its row to a restore, which pauses everything. It must then make no more
    /// calls: nobody could see or stop it, and the same order may have been started again.
    pub async fn has_forgotten(&self, id: WorkflowId, started_at: Time) -> Result<bool> {
        if !self.pauses_since(started_at).iter().any(|pause| pause.covers(None) && pause.until.is_some()) {
            return Ok(false);
        }
        let query = sqlx::query_scalar(
            "select not exists (select from workflows where id = $1)
                    and exists (select from service_pauses where service = '*' and paused_at > $2)",
        );
        Ok(query.bind(id.0).bind(started_at).fetch_one(&self.pool).await?)
    }

    /// Marks the database as being here, and pauses everything if it was marked somewhere else before.
    pub(super) async fn adopt_database(&self) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let mark = format!(
            "update database_identity set mark = {MARK_HERE} where {IS_MOVED} returning (select mark is not null from database_identity)"
        );
        let was_elsewhere: Option<bool> = sqlx::query_scalar(AssertSqlSafe(mark)).fetch_optional(&mut *tx).await?;
        if was_elsewhere == Some(true) {
            let restore = Caller::new(ServicePause::AFTER_RESTORE, Role::Admin);
            pause_everything(&mut tx, &restore, "The database was restored from a dump.").await?;
        }
        Ok(tx.commit().await?)
    }
}

/// Pauses everything, on every node and worker of the database, until a person resumes.
pub async fn pause_before_launch(pool: &PgPool) -> Result<()> {
    let mut tx = Pool::from(pool.clone()).begin().await?;
    pause_everything(&mut tx, &Caller::command_line(), "A node was started with --paused.").await?;
    Ok(tx.commit().await?)
}

async fn pause_everything(connection: &mut PgConnection, caller: &Caller, reason: &str) -> Result<()> {
    let pause =
        sqlx::query("insert into service_pauses (service, actor, reason) values ('*', $1, $2) on conflict do nothing");
    if pause.bind(&caller.name).bind(reason).execute(&mut *connection).await?.rows_affected() > 0 {
        let record = NewRecord::new(caller, "pause_all", "sagadesk".to_owned()).reason(reason.to_owned());
        record.insert(connection).await?;
    }
    tracing::warn!("{reason} No call goes out and no deadline runs until someone resumes sagadesk.");
    Ok(())
}
