//! The replication slot and the publication that change data capture keeps in a source.

use config::Config;
use model::{
    problem::{Problem, ProblemKind},
    view::{Capture, Slot},
};
use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;

use super::{BRIEF, LONG, Outbox};
use crate::{
    Source,
    catalogue::Table,
    database::{Db, quote},
};

/// Names both. A slot's name is the server's, not the database's, and holds only these characters.
async fn name(connection: &mut PgConnection, source: &str) -> Result<String> {
    let query = sqlx::query_scalar(
        "select 'sagadesk_' || left(regexp_replace(lower($1), '[^a-z0-9]', '_', 'g'), 40) || '_' || left(md5(oid || $1), 8)
         from pg_database where datname = current_database()",
    );
    Ok(query.bind(source).fetch_one(connection).await?)
}

/// Also finds the slot of an outbox that has gone back to polling, which is the one that fills a disk.
pub(super) async fn measure(db: &mut Db, source: &str) -> Result<Option<Slot>> {
    let Db::Postgres(connection) = db else { return Ok(None) };
    let name = name(connection, source).await?;
    let query = sqlx::query_as(
        "select active, coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::int8, coalesce(pg_current_wal_lsn() - restart_lsn, 0)::int8
         from pg_replication_slots where slot_name = $1 and not pg_is_in_recovery()",
    );
    let row: Option<(bool, i64, i64)> = query.bind(&name).fetch_optional(&mut **connection).await?;
    Ok(row.map(|(active, lag_bytes, retained_bytes)| Slot { name, active, lag_bytes, retained_bytes }))
}

/// Whether the publication has this table, or nothing if there is no such publication. A table that was dropped and
/// made again has left it.
async fn has_table(connection: &mut PgConnection, publication: &str, table: &Table) -> Result<Option<bool>> {
    let query = sqlx::query_scalar(
        "select puballtables or exists (select from pg_publication_rel where prpubid = p.oid and prrelid = $2)
                or exists (select from pg_publication_namespace join pg_class c on relnamespace = pnnspid where pnpubid = p.oid and c.oid = $2)
         from pg_publication p where pubname = $1",
    );
    Ok(query.bind(publication).bind(table.oid).fetch_optional(connection).await?)
}

impl Outbox {
    /// Creates whichever is missing, and returns their name. A slot that the server has given up is made anew, and so
    /// is one that `has_failed`: it cannot pass a row that was written while its publication was gone. Nothing is lost
    /// with a slot, since the table is the truth.
    pub async fn prepare_slot(&self, has_failed: bool) -> Result<String> {
        let table = &self.table_to_relay().await?.name;
        let publish = async |db: &mut Db| {
            let connection = db.postgres()?;
            let name = name(connection, self.name()).await?;
            let statement = match has_table(connection, &name, table).await? {
                Some(true) => return Ok((name, false)),
                Some(false) => format!("alter publication {} add table {table}", quote(&name)),
                // Inserts alone: publishing updates would make them fail on a table with no replica identity.
                None => format!(
                    "create publication {} for table {table} with (publish = 'insert', publish_via_partition_root = true)",
                    quote(&name)
                ),
            };
            sqlx::query(AssertSqlSafe(statement)).execute(connection).await?;
            Ok((name, true))
        };
        let (name, was_unpublished) = self.within(BRIEF, publish).await?;
        // In a transaction of its own, because one that has written cannot create a slot.
        let create = async |db: &mut Db| {
            let connection = db.postgres()?;
            let spent = "select pg_drop_replication_slot($1) from pg_replication_slots
                         where slot_name = $1 and (wal_status = 'lost' or $2 and not active)";
            sqlx::query(spent).bind(&name).bind(has_failed || was_unpublished).execute(&mut *connection).await?;
            let missing = "select pg_create_logical_replication_slot($1, 'pgoutput')::text
                           where not exists (select from pg_replication_slots where slot_name = $1)";
            Ok(sqlx::query(missing).bind(&name).execute(connection).await.map(drop)?)
        };
        self.within(LONG, create).await?;
        Ok(name)
    }

    /// Whether the publication of this name still has the table.
    pub async fn is_published(&self, name: &str) -> Result<bool> {
        let table = self.table().await?;
        Ok(self.within(BRIEF, async |db| has_table(db.postgres()?, name, &table.name).await).await? == Some(true))
    }
}

/// Drops a source's slot and publication, and returns the slot as it was. It needs no running node.
pub async fn drop_slot(config: &Config, source: &str) -> Result<Slot> {
    let settings = config
        .sources
        .get(source)
        .ok_or_else(|| Problem::not_found(format!("source {source:?} in the configuration")))?;
    let refusal = |detail: &str| Problem::new(ProblemKind::NotOpen, detail);
    if settings.outbox.as_ref().is_some_and(|outbox| outbox.capture == Capture::Cdc) {
        return Err(refusal(
            "The relay would create the slot again. Remove `capture: cdc`, and restart every node first.",
        )
        .into());
    }
    let drop = async |db: &mut Db| {
        let slot = measure(db, source).await?.ok_or_else(|| Problem::not_found(format!("slot of ours in {source}")))?;
        if slot.active {
            return Err(refusal("The slot is in use. Restart the nodes that still have `capture: cdc`.").into());
        }
        let connection = db.postgres()?;
        sqlx::query("select pg_drop_replication_slot($1)").bind(&slot.name).execute(&mut *connection).await?;
        // A publication that someone else made for us holds nothing, and is theirs to drop.
        let own = sqlx::query("select from pg_publication where pubname = $1 and pg_has_role(pubowner, 'usage')");
        if own.bind(&slot.name).fetch_optional(&mut *connection).await?.is_some() {
            sqlx::query(AssertSqlSafe(format!("drop publication {}", quote(&slot.name)))).execute(connection).await?;
        }
        Ok(slot)
    };
    Source::new(source, &config::Source { writable: true, ..settings.clone() }).within(LONG, drop).await
}
