//! Whose turn it is at the sink: first come, first served while it is up, an occasional probe while it is down, and a
//! slow start after it has asked for less.

use std::{collections::HashSet, sync::Arc, time::Duration};

use store::Result;
use tokio::{
    sync::{AcquireError, Mutex, OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch},
    time::{Instant, sleep, sleep_until},
};

/// Fewer keys than this may be failing for reasons of their own.
const KEYS_THAT_MEAN_DOWN: usize = 3;
pub(super) const PROBE_EVERY: Duration = Duration::from_secs(1);
/// A longer `Retry-After` is more likely a mistake than a plan.
const LONGEST_REST: Duration = Duration::from_secs(3600);

pub(super) struct Gate {
    in_flight: Semaphore,
    max_in_flight: usize,
    /// Messages yet to be tried probe apart from the others, so they never queue behind some that can only fail.
    probes: [Mutex<()>; 2],
    state: watch::Sender<State>,
}

/// The right to have one message out.
pub(super) struct Permit<'a> {
    _slot: SemaphorePermit<'a>,
    _in_slow_start: Option<OwnedSemaphorePermit>,
}

#[derive(Default)]
struct State {
    /// Those that found the sink down since it last answered.
    keys: HashSet<String>,
    error: String,
    slow_start: Option<SlowStart>,
}

/// Nothing goes out before `from`. Then one message at a time does, and one more at once for each that is delivered.
#[derive(Clone)]
struct SlowStart {
    from: Instant,
    permits: Arc<Semaphore>,
    width: usize,
}

impl State {
    fn is_down(&self) -> bool {
        self.keys.len() >= KEYS_THAT_MEAN_DOWN
    }
}

impl Gate {
    pub fn new(max_in_flight: usize) -> Self {
        let in_flight = Semaphore::new(max_in_flight);
        Self { in_flight, max_in_flight, probes: Default::default(), state: watch::Sender::default() }
    }

    /// Waits until a message may go out.
    pub async fn turn(&self, was_tried: bool) -> Result<Permit<'_>, AcquireError> {
        let mut is_probe = false;
        loop {
            let slot = self.in_flight.acquire().await?;
            if self.is_down() && !is_probe {
                drop(slot);
                is_probe = Box::pin(self.until_probe_or_back(was_tried)).await;
                continue;
            }
            let Some(SlowStart { from, permits, .. }) = self.state.borrow().slow_start.clone() else {
                return Ok(Permit { _slot: slot, _in_slow_start: None });
            };
            Box::pin(sleep_until(from)).await;
            // The semaphore is closed when this slow start ends, or another takes its place.
            match Box::pin(permits.acquire_owned()).await {
                Ok(permit) => return Ok(Permit { _slot: slot, _in_slow_start: Some(permit) }),
                Err(_) => is_probe = false,
            }
        }
    }

    /// Returns whether it is the caller's turn to probe.
    async fn until_probe_or_back(&self, was_tried: bool) -> bool {
        let probe = async {
            let _queue = self.probes[usize::from(was_tried)].lock().await;
            let rests_until = self.state.borrow().slow_start.as_ref().map(|slow_start| slow_start.from);
            sleep(PROBE_EVERY.max(rests_until.map_or(Duration::ZERO, |until| until - Instant::now()))).await;
        };
        let back = async { drop(self.state.subscribe().wait_for(|state| !state.is_down()).await) };
        tokio::select! {
            () = probe => true,
            () = back => false,
        }
    }

    /// Whether the sink seems to be away.
    pub fn is_down(&self) -> bool {
        self.state.borrow().is_down()
    }

    /// The sink has taken a message, or judged one.
    pub fn saw_answer(&self) {
        self.change(|state| {
            // One that was already out when the sink asked for a rest says nothing of the time after it.
            if state.slow_start.as_ref().is_some_and(|slow_start| Instant::now() < slow_start.from) {
                return;
            }
            state.keys.clear();
            let Some(slow_start) = &mut state.slow_start else { return };
            slow_start.width += 1;
            slow_start.permits.add_permits(1);
            if slow_start.width >= self.max_in_flight {
                slow_start.permits.close();
                state.slow_start = None;
            }
        });
    }

    /// Notes that this key found the sink away.
    pub fn saw_down(&self, key: &str, error: String) {
        self.change(|state| {
            state.keys.insert(key.to_owned());
            state.error = error;
        });
    }

    /// The sink has asked for fewer messages, and for none during `rest`.
    pub fn saw_busy(&self, rest: Duration) {
        self.change(|state| {
            let mut from = Instant::now() + rest.min(LONGEST_REST);
            if let Some(earlier) = &state.slow_start {
                from = from.max(earlier.from);
                earlier.permits.close();
            }
            state.slow_start = Some(SlowStart { from, permits: Arc::new(Semaphore::new(1)), width: 1 });
        });
    }

    /// Forgets the keys that no longer have a message to try.
    pub fn retain(&self, is_kept: impl Fn(&str) -> bool) {
        self.change(|state| state.keys.retain(|key| is_kept(key)));
    }

    /// The sink's last error, while any key finds it away.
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
