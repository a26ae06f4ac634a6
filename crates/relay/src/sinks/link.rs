//! A connection to a broker, made when a message first needs it and again after a loss.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use model::time::Span;
use parking_lot::Mutex;
use store::Result;

use super::Undelivered;

/// Messages that arrive together share one try, and its failure, rather than each waiting for a turn to fail.
type Try<C> = Shared<BoxFuture<'static, Result<Arc<C>, String>>>;

/// Holds a broker's connection for all the messages that need it.
pub struct Link<C> {
    latest: Mutex<Option<Try<C>>>,
    is_alive: fn(&C) -> bool,
    timeout: Duration,
}

impl<C: Send + Sync + 'static> Link<C> {
    pub fn new(is_alive: fn(&C) -> bool, timeout: Duration) -> Self {
        Self { latest: Mutex::new(None), is_alive, timeout }
    }

    /// The connection that there is, or else a new one from `connect`.
    pub async fn connection<F>(&self, connect: impl FnOnce() -> F) -> Result<Arc<C>, Undelivered>
    where
        F: Future<Output = Result<C, String>> + Send + 'static,
    {
        let shared = {
            let mut latest = self.latest.lock();
            latest.take_if(|latest| latest.peek().is_some_and(|made| !made.as_deref().is_ok_and(self.is_alive)));
            latest.get_or_insert_with(|| in_time(connect(), self.timeout).boxed().shared()).clone()
        };
        shared.await.map_err(|cause| Undelivered::Down(format!("no connection: {cause}")))
    }

    /// Gives up a connection that has gone silent, unless another has already taken its place.
    pub fn abandon(&self, connection: &Arc<C>) {
        self.latest.lock().take_if(|latest| matches!(latest.peek(), Some(Ok(made)) if Arc::ptr_eq(made, connection)));
    }
}

async fn in_time<C>(connecting: impl Future<Output = Result<C, String>>, timeout: Duration) -> Result<Arc<C>, String> {
    let late = |_| format!("no reply within {}", Span::from(timeout));
    tokio::time::timeout(timeout, connecting).await.map_err(late)?.map(Arc::new)
}
