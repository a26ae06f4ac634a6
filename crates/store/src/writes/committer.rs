//! Group commit: a write goes out at once when the database is idle, and whatever arrives meanwhile shares the next
//! transaction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use config::Config;
use model::{
    machine::Decision,
    problem::{Problem, ProblemKind},
};
use sqlx::{Connection, PgConnection};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{store_without_effects, store_writes, write::Write};
use crate::{
    Clock, Jobs, Lookout, Pool, Result, Stored,
    database::{BEGIN, TRUSTED_FOR},
};

const QUEUE: usize = 4096;
const PING_WITHIN: Duration = Duration::from_secs(3);
const BATCH_WRITES: usize = 512;
const BATCH_BYTES: usize = 8 << 20;

struct Queued {
    write: Arc<Write>,
    outcome: oneshot::Sender<Result<bool>>,
}

/// Prepares the writes of our workflows, and hands them to this node's committer.
pub struct Writer {
    config: Arc<Config>,
    clock: Arc<Clock>,
    queue: mpsc::Sender<Queued>,
}

impl Writer {
    /// Starts the committer's task.
    pub fn start(pool: &Pool, config: &Arc<Config>, clock: &Arc<Clock>, jobs: &Jobs) -> Self {
        let (queue, writes) = mpsc::channel(QUEUE);
        jobs.spawn_until(
            &jobs.stopped,
            Committer { pool: pool.clone(), lookout: jobs.lookout.clone(), kept: None }.run(writes),
        );
        Self { config: config.clone(), clock: clock.clone(), queue }
    }

    /// The write that stores a decision on the workflow that was read as `before`.
    pub fn prepare(&self, before: &Stored, decision: &Decision) -> Result<Write> {
        Write::of_decision(before, decision, self.clock.now(), self.config.events.as_deref())
    }

    /// Commits a write, and returns whether it won. After an error it may or may not have been committed.
    pub async fn write(&self, write: Arc<Write>) -> Result<bool> {
        let stopped =
            || Problem::new(ProblemKind::Unavailable, "This node is shutting down. Send the same request again.");
        let (outcome, committed) = oneshot::channel();
        self.queue.send(Queued { write, outcome }).await.map_err(|_| stopped())?;
        committed.await.map_err(|_| stopped())?
    }
}

struct Committer {
    pool: Pool,
    lookout: Arc<Lookout>,
    /// The last connection and when it was used. The pool would test it each time, and give one whose caches are cold.
    kept: Option<(PgConnection, Instant)>,
}

impl Committer {
    async fn run(mut self, mut writes: mpsc::Receiver<Queued>) {
        while let Some(first) = writes.recv().await {
            let mut bytes = first.write.bytes();
            let mut batch = vec![first];
            while batch.len() < BATCH_WRITES && bytes < BATCH_BYTES {
                let Ok(next) = writes.try_recv() else { break };
                bytes += next.write.bytes();
                batch.push(next);
            }
            // Nodes that race for the same workflows then lock them in the same order, and do not deadlock.
            batch.sort_by_key(|queued| queued.write.id);
            self.commit_batch(batch).await;
            self.lookout.wake();
        }
    }

    async fn connection(&mut self) -> Result<PgConnection> {
        if let Some((mut connection, used_at)) = self.kept.take()
            && (used_at.elapsed() < TRUSTED_FOR || matches!(timeout(PING_WITHIN, connection.ping()).await, Ok(Ok(()))))
        {
            return Ok(connection);
        }
        Ok(self.pool.connections.acquire().await?.detach())
    }

    /// Returns which writes won, and whether that is final for those that did not.
    async fn commit(&mut self, writes: &[&Write], may_skip_transaction: bool) -> Result<(Vec<bool>, bool)> {
        // After any fault it is not put back, so it is closed.
        let mut connection = self.connection().await?;
        let outcome = if may_skip_transaction && let Some(won) = store_without_effects(&mut connection, writes).await? {
            (won, false)
        } else {
            let mut tx = connection.begin_with(BEGIN).await?;
            let won = store_writes(&mut tx, writes).await?;
            tx.commit().await?;
            (won, true)
        };
        self.kept = Some((connection, Instant::now()));
        Ok(outcome)
    }

    /// A batch that the database refuses is halved until the bad write stands alone.
    async fn commit_batch(&mut self, batch: Vec<Queued>) {
        let pool = self.pool.clone();
        let mut parts = vec![(batch, !pool.is_behind_pooler)];
        while let Some((mut part, may_skip_transaction)) = parts.pop() {
            let began = Instant::now();
            let writes: Vec<&Write> = part.iter().map(|queued| &*queued.write).collect();
            match pool.with_timeout(self.commit(&writes, may_skip_transaction)).await {
                Ok((won, is_final)) => {
                    metrics::histogram!("sagadesk_commit_seconds").record(began.elapsed());
                    let (settled, again): (Vec<_>, Vec<_>) =
                        part.into_iter().zip(won).partition(|(_, won)| *won || is_final);
                    metrics::counter!("sagadesk_writes_total").increment(settled.len() as u64);
                    settled.into_iter().for_each(|(queued, won)| drop(queued.outcome.send(Ok(won))));
                    if !again.is_empty() {
                        parts.push((again.into_iter().map(|(queued, _)| queued).collect(), false));
                    }
                }
                Err(error) if !error.is_outage() && (part.len() > 1 || may_skip_transaction) => {
                    let halves = [part.split_off(part.len() / 2), part];
                    parts.extend(halves.into_iter().filter(|half| !half.is_empty()).map(|half| (half, false)));
                }
                Err(error) => part.into_iter().for_each(|queued| drop(queued.outcome.send(Err(error.clone())))),
            }
        }
    }
}
