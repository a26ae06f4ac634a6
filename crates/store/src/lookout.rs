//! Lets background jobs rest while there is nothing for them to do.
//!
//! A job names a condition in SQL that holds when it has work. Each second, the node's mark asks all of those in one
//! statement. A job that rests too long is only late: it finds its work in the database whenever it runs.

use std::time::{Duration, Instant};

use tokio::sync::watch;

/// No job rests until this long after anything happened, since one job's work is often the next one's cause.
const AWAKE_FOR: Duration = Duration::from_secs(5);
/// While things keep happening the conditions are not asked. The marks in the rest of [`AWAKE_FOR`] ask them.
const UNASKED_FOR: Duration = Duration::from_secs(2);

/// Knows which of a node's jobs have work.
pub struct Lookout(watch::Sender<Outlook>);

struct Outlook {
    conditions: Vec<String>,
    /// Whether each condition held when it was last asked.
    answers: Vec<bool>,
    woken_at: Instant,
}

/// One job's leave to rest. The default gives none.
#[derive(Clone, Default)]
pub struct Rest(Option<Terms>);

#[derive(Clone)]
struct Terms {
    outlook: watch::Receiver<Outlook>,
    condition: usize,
    longest: Duration,
}

impl Lookout {
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(Outlook { conditions: Vec::new(), answers: Vec::new(), woken_at: Instant::now() }))
    }

    /// Leave to rest while this condition is false or null. One on a timer should hold two seconds early.
    pub fn rest_until(&self, condition: impl Into<String>) -> Rest {
        let mut index = 0;
        self.0.send_modify(|outlook| {
            index = outlook.conditions.len();
            outlook.conditions.push(condition.into());
        });
        Rest(Some(Terms { outlook: self.0.subscribe(), condition: index, longest: Duration::from_secs(600) }))
    }

    /// Leave to rest for this long, for a job whose work no cheap condition shows.
    pub fn rest_for(&self, longest: Duration) -> Rest {
        self.rest_until("false").at_most(longest)
    }

    /// Ends every rest, because this node has changed something.
    pub fn wake(&self) {
        self.0.send_modify(|outlook| outlook.woken_at = Instant::now());
    }

    /// An expression for the answers to the conditions. It is null while they need not be asked.
    pub(crate) fn question(&self) -> String {
        let outlook = self.0.borrow();
        if outlook.woken_at.elapsed() < UNASKED_FOR {
            return "null::bool[]".to_owned();
        }
        let each: Vec<String> = outlook.conditions.iter().map(|condition| format!("({condition}) is true")).collect();
        format!("array[{}]::bool[]", each.join(", "))
    }

    /// A condition that has just come to hold wakes every job. One that goes on holding keeps only its own awake.
    pub(crate) fn hear(&self, answers: Vec<bool>) {
        self.0.send_modify(|outlook| {
            let mut holding = answers.iter().enumerate().filter(|(_, holds)| **holds);
            if holding.any(|(index, _)| outlook.answers.get(index) != Some(&true)) {
                outlook.woken_at = Instant::now();
            }
            outlook.answers = answers;
        });
    }
}

impl Rest {
    /// The same leave, for no longer than this at a time.
    pub fn at_most(self, longest: Duration) -> Self {
        Self(self.0.map(|terms| Terms { longest, ..terms }))
    }

    /// Returns at once if the job may have work, and otherwise when it may.
    pub async fn take(&self) {
        let Some(Terms { mut outlook, condition, longest }) = self.0.clone() else { return };
        let may_have_work =
            |it: &Outlook| it.woken_at.elapsed() < AWAKE_FOR || it.answers.get(condition) != Some(&false);
        let _ = tokio::time::timeout(longest, outlook.wait_for(may_have_work)).await;
    }
}
