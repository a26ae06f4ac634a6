//! Counting each inbound's messages, for all nodes together. A forged request costs no write of its own.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use store::Result;

use crate::Receiver;

const STORE: &str = "
    with old as (delete from inbound_counts where at < now() - interval '2 days')
    insert into inbound_counts as c values ($1, date_bin('1 hour', now(), 'epoch'), $2, $3)
    on conflict (inbound, at) do update set accepted = c.accepted + $2, rejected = c.rejected + $3";

/// One inbound's accepted and rejected messages: those that this node has not yet stored, and its metrics.
pub(crate) struct Counts([(AtomicI64, metrics::Counter); 2]);

impl Counts {
    pub fn new(name: &str) -> Self {
        let metric =
            |result| metrics::counter!("sagadesk_inbound_total", "inbound" => name.to_owned(), "result" => result);
        Self(["accepted", "rejected"].map(|result| (AtomicI64::new(0), metric(result))))
    }

    pub fn accept(&self) {
        self.add(0);
    }

    pub fn reject(&self) {
        self.add(1);
    }

    fn add(&self, index: usize) {
        let (unstored, metric) = &self.0[index];
        unstored.fetch_add(1, Relaxed);
        metric.increment(1);
    }
}

impl Receiver {
    /// Adds this node's counts since the last time to the stored ones.
    pub async fn store_counts(&self) -> Result<()> {
        for (name, counts) in &self.counts {
            let [accepted, rejected] = counts.0.each_ref().map(|(unstored, _)| unstored.swap(0, Relaxed));
            if accepted + rejected > 0 {
                sqlx::query(STORE).bind(name).bind(accepted).bind(rejected).execute(&self.pool).await?;
            }
        }
        Ok(())
    }
}
