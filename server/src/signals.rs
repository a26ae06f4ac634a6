//! Requests to stop or to reload. While they are listened for they do not end the process, so its destructors run.

use std::io::{self, IsTerminal};

use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub enum Asked {
    Stop,
    Reload,
}

pub struct Signals {
    stops: Vec<Signal>,
    reload: Option<Signal>,
    had_terminal: bool,
}

impl Signals {
    /// For a command that has nothing to reload.
    pub fn listen() -> io::Result<Self> {
        // Away from a terminal a hang-up is left as it was inherited, so that `nohup` works.
        Self::new(io::stderr().is_terminal().then(SignalKind::hangup), None)
    }

    /// For a command that takes SIGHUP as a request to reload.
    pub fn listen_with_reloads() -> io::Result<Self> {
        Self::new(None, Some(signal(SignalKind::hangup())?))
    }

    fn new(also_stops: Option<SignalKind>, reload: Option<Signal>) -> io::Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(also_stops);
        let stops = kinds.map(signal).collect::<io::Result<_>>()?;
        Ok(Self { stops, reload, had_terminal: io::stderr().is_terminal() })
    }

    /// Waits for the next request of either kind. A hang-up from a terminal that has closed is one to stop.
    pub async fn next(&mut self) -> Asked {
        tokio::select! {
            () = any_of(&mut self.stops) => Asked::Stop,
            Some(()) = async { self.reload.as_mut()?.recv().await } => {
                if self.had_terminal && !io::stderr().is_terminal() { Asked::Stop } else { Asked::Reload }
            }
        }
    }

    /// The result of `work`, or none if a request to stop came first. One to reload is kept for later.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            result = work => Some(result),
            () = any_of(&mut self.stops) => None,
        }
    }
}

async fn any_of(signals: &mut [Signal]) {
    select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
}
