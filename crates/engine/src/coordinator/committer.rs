//! Group commit: a write goes out at once when the database is idle, and whatever arrives meanwhile shares the next
//! transaction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::problem::{Problem, ProblemKind};
use sqlx::{Connection, PgConnection};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    Engine, Result,
    database::TRUSTED_FOR,
    workflows::{Write, store_plain_writes},
};

pub const QUEUE: usize = 4096;
const PING_WITHIN: Duration = Duration::from_secs(3);
const BATCH_WRITES: usize = 512;
const BATCH_BYTES: usize = 8 << 20;

pub(crate) struct Pending {
    write: Arc<Write>,
    outcome: oneshot::Sender<Result<bool>>,
}

impl Engine {
    /// Whether the write won. After an error it may or may not have been committed.
    pub(crate) async fn write(&self, write: Arc<Write>) -> Result<bool> {
        let stopped =
            || Problem::new(ProblemKind::Unavailable, "This node is shutting down. Send the same request again.");
        let (outcome, committed) = oneshot::channel();
        self.coordinator.writes.send(Pending { write, outcome }).await.map_err(|_| stopped())?;
        committed.await.map_err(|_| stopped())?
    }

    pub(super) async fn commit_in_groups(self, mut writes: mpsc::Receiver<Pending>) {
        // Kept between commits: the pool would test it each time, and give another whose caches are cold.
        let mut connection = None;
        while let Some(first) = writes.recv().await {
            let mut bytes = first.write.bytes();
            let mut batch = vec![first];
            while batch.len() < BATCH_WRITES && bytes < BATCH_BYTES {
                let Ok(next) = writes.try_recv() else { break };
                bytes += next.write.bytes();
                batch.push(next);
            }
            // Nodes that race for the same workflows then lock them in the same order, and do not deadlock.
            batch.sort_by_key(|pending| pending.write.id);
            self.commit_batch(&mut connection, batch).await;
        }
    }

    async fn connection_for_commit(&self, kept: Option<(PgConnection, Instant)>) -> Result<PgConnection> {
        if let Some((mut connection, used_at)) = kept
            && (used_at.elapsed() < TRUSTED_FOR || matches!(timeout(PING_WITHIN, connection.ping()).await, Ok(Ok(()))))
        {
            return Ok(connection);
        }
        Ok(self.pool.connections.acquire().await?.detach())
    }

    /// A batch that the database refuses is halved until the bad write stands alone.
    async fn commit_batch(&self, kept: &mut Option<(PgConnection, Instant)>, batch: Vec<Pending>) {
        // Each with whether it may take the short way.
        let mut parts = vec![(batch, !self.pool.is_behind_pooler)];
        while let Some((mut part, may_be_plain)) = parts.pop() {
            let began = Instant::now();
            let writes: Vec<&Write> = part.iter().map(|pending| &*pending.write).collect();
            let store = async {
                // After any fault it is not put back, so it is closed.
                let mut connection = self.connection_for_commit(kept.take()).await?;
                let is_final = !(may_be_plain && writes.iter().all(|write| self.is_plain(write)));
                let won = match is_final {
                    true => self.store_writes(&mut connection, &writes).await?,
                    false => store_plain_writes(&mut connection, &writes).await?,
                };
                *kept = Some((connection, Instant::now()));
                Ok((won, is_final))
            };
            match self.in_time(store).await {
                Ok((won, is_final)) => {
                    metrics::histogram!("sagadesk_commit_seconds").record(began.elapsed());
                    let (settled, again): (Vec<_>, Vec<_>) =
                        part.into_iter().zip(won).partition(|(_, won)| *won || is_final);
                    metrics::counter!("sagadesk_writes_total").increment(settled.len() as u64);
                    settled.into_iter().for_each(|(pending, won)| drop(pending.outcome.send(Ok(won))));
                    if !again.is_empty() {
                        parts.push((again.into_iter().map(|(pending, _)| pending).collect(), false));
                    }
                }
                Err(error) if !error.is_outage() && (part.len() > 1 || may_be_plain) => {
                    let halves = [part.split_off(part.len() / 2), part];
                    parts.extend(halves.into_iter().filter(|half| !half.is_empty()).map(|half| (half, false)));
                }
                Err(error) => part.into_iter().for_each(|pending| drop(pending.outcome.send(Err(error.clone())))),
            }
        }
    }
}
