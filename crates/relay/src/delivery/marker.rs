//! Marks delivered messages in their source: at once when idle, and whatever arrives meanwhile in the next statement.

use std::time::Duration;

use sources::Delivery;
use store::{Result, Stage};
use tokio::{sync::mpsc, time::sleep};

use super::{PAUSE_AFTER_FAULT, Part, Relay};

/// Lanes wait when this many deliveries are unmarked, which bounds what a crash sends twice.
pub const QUEUE: usize = 1000;
/// When this many marks have come during one commit, the marker waits a moment for more, and so commits less often.
const BUSY: usize = 100;
const GATHER_FOR: Duration = Duration::from_millis(8);

/// What a lane tells the marker.
pub(super) struct Mark {
    pub delivery: Option<Delivery>,
    /// The lane's key, in its last mark. The key is free for another lane once its deliveries are marked.
    pub ended: Option<String>,
}

impl Relay {
    /// Returns when the scan and every lane have ended.
    pub(super) async fn keep_marking(&self, mut marks: mpsc::Receiver<Mark>) {
        let mut batch = Vec::new();
        while marks.recv_many(&mut batch, QUEUE).await > 0 {
            if (BUSY..QUEUE / 2).contains(&batch.len()) {
                sleep(GATHER_FOR).await;
                let room = QUEUE - batch.len();
                batch.extend(std::iter::from_fn(|| marks.try_recv().ok()).take(room));
            }
            let (mut deliveries, mut keys) = (Vec::new(), Vec::new());
            for mark in batch.drain(..) {
                deliveries.extend(mark.delivery);
                keys.extend(mark.ended);
            }
            while !deliveries.is_empty() && !self.note(Part::Marker, &self.mark(&deliveries).await) {
                if self.ending.run_until_cancelled(sleep(PAUSE_AFTER_FAULT)).await.is_none() {
                    return;
                }
            }
            if !keys.is_empty() {
                let mut lanes = self.lanes.lock();
                keys.iter().for_each(|key| _ = lanes.remove(key));
                self.wake();
            }
        }
    }

    /// Our database comes first. After a crash between the two the message is sent again, and nothing is left behind.
    async fn mark(&self, deliveries: &[Delivery]) -> Result<()> {
        use Stage::*;
        let every_stage = [Failing, Parked, Discarding, Discarded, Replaying];
        let ids: Vec<String> = deliveries.iter().map(|delivery| delivery.id.clone()).collect();
        self.pool.with_timeout(self.failures.forget_failures(self.outbox.name(), &ids, &every_stage)).await?;
        self.note_table_fault(Part::Marker, self.outbox.mark_delivered(deliveries).await?)
    }
}
