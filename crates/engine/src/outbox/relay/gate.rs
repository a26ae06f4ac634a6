//! Whose turn it is at the sink: first come, first served while it is up, and an occasional probe while it is down.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use tokio::sync::{AcquireError, Mutex, Semaphore, SemaphorePermit, watch};

/// Fewer keys than this may be failing for reasons of their own.
const KEYS_THAT_MEAN_DOWN: usize = 3;
const PROBE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Gate {
    places: Semaphore,
    /// Messages yet to be tried probe apart from the others, so they never queue behind some that can only fail.
    probes: [Mutex<()>; 2],
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// Those that found the sink down since it last answered.
    keys: HashSet<String>,
    error: String,
    last_delivery_began: Option<Instant>,
}

impl State {
    fn is_down(&self) -> bool {
        self.keys.len() >= KEYS_THAT_MEAN_DOWN
    }
}

impl Gate {
    pub fn new(places: usize) -> Self {
        Self { places: Semaphore::new(places), probes: Default::default(), state: watch::Sender::default() }
    }

    pub async fn turn(&self, was_tried: bool) -> Result<SemaphorePermit<'_>, AcquireError> {
        loop {
            let place = self.places.acquire().await?;
            if !self.state.borrow().is_down() {
                return Ok(place);
            }
            drop(place);
            let probe = async {
                let _queue = self.probes[usize::from(was_tried)].lock().await;
                tokio::time::sleep(PROBE_EVERY).await;
            };
            let back = async { drop(self.state.subscribe().wait_for(|state| !state.is_down()).await) };
            tokio::select! {
                () = probe => return self.places.acquire().await,
                () = back => {}
            }
        }
    }

    pub fn saw_delivery(&self, began: Instant) {
        self.change(|state| {
            state.keys.clear();
            state.last_delivery_began = state.last_delivery_began.max(Some(began));
        });
    }

    pub fn saw_refusal(&self) {
        self.change(|state| state.keys.clear());
    }

    pub fn saw_down(&self, key: &str, error: String) {
        self.change(|state| {
            state.keys.insert(key.to_owned());
            state.error = error;
        });
    }

    /// The key's lane has ended.
    pub fn forget(&self, key: &str) {
        self.change(|state| _ = state.keys.remove(key));
    }

    /// Whether the sink took a message that was sent after `time`, and has not gone down since.
    pub fn has_worked_since(&self, time: Instant) -> bool {
        let state = self.state.borrow();
        state.last_delivery_began > Some(time) && !state.is_down()
    }

    pub fn error(&self) -> Option<String> {
        let state = self.state.borrow();
        (!state.keys.is_empty()).then(|| state.error.clone())
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            let was_down = state.is_down();
            change(state);
            was_down != state.is_down()
        });
    }
}
