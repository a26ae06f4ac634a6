//! Group commit: a write goes out at once when the database is idle, and whatever arrives meanwhile shares the next
//! transaction.

use std::{sync::Arc, time::Instant};

use model::problem::{Problem, ProblemKind};
use tokio::sync::{mpsc, oneshot};

use crate::{Engine, Result, workflows::Write};

pub const QUEUE: usize = 4096;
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
        while let Some(first) = writes.recv().await {
            let mut bytes = first.write.bytes();
            let mut batch = vec![first];
            while batch.len() < BATCH_WRITES && bytes < BATCH_BYTES {
                let Ok(next) = writes.try_recv() else { break };
                bytes += next.write.bytes();
                batch.push(next);
            }
            self.commit_batch(batch).await;
        }
    }

    /// A batch that the database refuses is halved until the bad write stands alone.
    async fn commit_batch(&self, batch: Vec<Pending>) {
        // Each with whether it may take the short way.
        let mut parts = vec![(batch, true)];
        while let Some((mut part, may_be_plain)) = parts.pop() {
            let began = Instant::now();
            let writes: Vec<&Write> = part.iter().map(|pending| &*pending.write).collect();
            let store = async {
                match may_be_plain && writes.iter().all(|write| self.is_plain(write)) {
                    true => Ok((self.store_plain_writes(&writes).await?, false)),
                    false => Ok((self.store_writes(&writes).await?, true)),
                }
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
