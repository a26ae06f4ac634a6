//! A choreography's workflow, worked out afresh from the set of events that have its key. So an event that comes late,
//! twice or out of order needs no rule of its own.

use serde::Deserialize;

use super::Sighting;
use crate::{
    flow::Op,
    json::Json,
    machine::{Phase, Seen, Stop},
    status::Status,
    time::{Span, Time},
};

/// One step's events, each written `SOURCE/TOPIC`.
#[derive(Clone, Debug, Deserialize)]
pub struct Expected {
    pub event: String,
    /// Says that the step will not happen, which turns the workflow back.
    pub failed_by: Option<String>,
    pub undone_by: Option<String>,
    /// How long after the event before it this step's event, or its undoing, may take.
    #[serde(default = "usual_allowance")]
    pub within: Span,
}

fn usual_allowance() -> Span {
    Span::seconds(300)
}

impl Expected {
    /// The step's events: its own, then those that fail it and undo it, if it has them.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.event].into_iter().chain(&self.failed_by).chain(&self.undone_by)
    }
}

/// An event that was heard for a workflow, and its time.
#[derive(Clone, Debug)]
pub struct Heard {
    pub event: String,
    pub at: Time,
}

/// The sighting that these events add up to, and the time at which the next event will be late.
/// `None` until one of the expected events is heard.
pub fn sighting_of_events(
    steps: &[Expected],
    heard: &[Heard],
    payload: Json,
    now: Time,
) -> Option<(Sighting, Option<Time>)> {
    let first =
        |event: Option<&String>| heard.iter().filter(|heard| Some(&heard.event) == event).map(|heard| heard.at).min();
    let times: Vec<Time> = steps.iter().flat_map(Expected::names).filter_map(|name| first(Some(name))).collect();
    let (started_at, latest) = (*times.iter().min()?, *times.iter().max()?);
    let (done, undone) =
        (|step: usize| first(Some(&steps[step].event)), |step: usize| first(steps[step].undone_by.as_ref()));
    let is_undoing = (0..steps.len()).any(|step| undone(step).or(first(steps[step].failed_by.as_ref())).is_some());

    let runs = (0..steps.len()).filter_map(|step| Some((step, Op::Run, Some(done(step)?))));
    let finished =
        runs.chain((0..steps.len()).rev().filter_map(|step| Some((step, Op::Undo, Some(undone(step)?))))).collect();
    let awaited = match is_undoing {
        false => (0..steps.len()).find(|&step| done(step).is_none()).map(|step| (step, Op::Run, &steps[step].event)),
        true => (0..steps.len())
            .rev()
            .filter(|&step| done(step).is_some() && undone(step).is_none())
            .find_map(|step| Some((step, Op::Undo, steps[step].undone_by.as_ref()?))),
    };
    let late_at = awaited.map(|(step, ..)| steps[step].within.after(latest));
    let stop = awaited.filter(|_| late_at <= Some(now)).map(|(.., event)| Stop::Missing(event.clone()));
    let sighting = Sighting {
        calls: Vec::new(),
        seen: Seen { at: now, digest: format!("{} {}", times.len(), stop.is_some()), ..Seen::default() },
        started_at: Some(started_at),
        phase: match (awaited, is_undoing) {
            (Some(_), false) => Phase::Forward,
            (Some(_), true) => Phase::Undoing,
            (None, false) => Phase::Ended(Status::Completed),
            (None, true) => Phase::Ended(Status::Compensated),
        },
        current: awaited.map(|(step, op, _)| (step, op)),
        error: None,
        finished,
        stop,
        payload,
    };
    Some((sighting, late_at))
}
