//! What a sighting changes: the state, and the timeline entries for whatever is new in it.

use super::Sighting;
use crate::{
    flow::Op,
    machine::{
        Call, Decision, Detail, Entry, EntryKind, Failure, Payload, Phase, Progress, Record, State, Verdict, Workflow,
    },
    status::Status,
    text::{clip, storable},
    time::Time,
};

/// The decision that follows from a sighting: the new state, and timeline entries for what is new in it. `before` has
/// revision 0 at the first sighting. Nothing then gets a time that the source did not give; later, what is new gets the
/// time at which it was seen.
pub fn observe(before: &Workflow, sighting: Sighting) -> Decision {
    let (now, is_first) = (sighting.seen.at, before.state.revision == 0);
    let mut calls = sighting.calls;
    let mut begin = |step: usize, op: Op, progress: Progress, ended_at: Option<Time>| {
        let known = before.state.call(step, op);
        let after_last =
            calls.last().and_then(|last| last.ended_at).or(sighting.started_at.filter(|_| calls.is_empty()));
        let started_at = known.map_or(after_last.or((!is_first).then_some(now)), |call| call.started_at);
        let ended_at =
            ended_at.or(known.filter(|call| call.is_done()).map_or((!is_first).then_some(now), |call| call.ended_at));
        let ended_at = ended_at.filter(|_| progress == Progress::Done);
        let started_at = started_at.map(|at| at.min(ended_at.unwrap_or(at)));
        calls.push(Call { progress, started_at, ended_at, ..Call::new(step, op, 0, now) });
    };
    sighting.finished.iter().for_each(|&(step, op, at)| begin(step, op, Progress::Done, at));
    sighting.current.iter().for_each(|&(step, op)| begin(step, op, Progress::InFlight, None));
    if let Some((call, error)) = calls.last_mut().filter(|call| call.is_open()).zip(sighting.error.as_deref()) {
        let known = before.state.call(call.step, call.op).and_then(|known| known.failure.clone());
        let failure = failure(error, now);
        call.failure = known.filter(|known| known.text == failure.text).or(Some(failure));
    }

    let mut seen = sighting.seen;
    seen.first_seen = before.state.seen.as_ref().map_or(sighting.started_at.is_none(), |seen| seen.first_seen);
    let was_never_open = before.state.seen.as_ref().is_none_or(|seen| seen.is_end_unknown);
    seen.is_end_unknown = was_never_open && seen.has_gaps && matches!(sighting.phase, Phase::Ended(_));
    let state = State {
        revision: before.state.revision + 1,
        phase: sighting.phase,
        stop: sighting.stop,
        calls,
        seen: Some(seen),
        serial: 0,
        ..State::default()
    };
    let workflow = Workflow { state, payload: Payload::new(sighting.payload, Vec::new()), ..before.clone() };
    let records = news(before, &workflow, sighting.started_at, now)
        .into_iter()
        .map(|entry| Record { entry, edit: None })
        .collect();
    Decision { workflow, records, request: None, emits: Vec::new(), posts: Vec::new() }
}

pub(super) fn failure(error: &str, at: Time) -> Failure {
    let summary = storable(&clip(error.lines().next().unwrap_or_default(), 120));
    Failure {
        at,
        verdict: Verdict::Unknown,
        status: None,
        fault: None,
        summary,
        text: storable(&clip(error, 2000)),
        rule: None,
    }
}

fn news(before: &Workflow, after: &Workflow, started_at: Option<Time>, now: Time) -> Vec<Entry> {
    let entry = |at: Time, kind: EntryKind, call: Option<&Call>, detail: Detail| {
        let step = call.map(|call| after.step(call).name.clone());
        Entry { at, kind, step, actor: None, detail: Detail { op: call.map(|call| call.op), ..detail } }
    };
    let plain = |at: Time, kind: EntryKind| entry(at, kind, None, Detail::default());
    let is_first = before.state.revision == 0;
    let mut entries = Vec::new();
    if is_first {
        entries.push(started_at.map_or_else(|| plain(now, EntryKind::FirstSeen), |at| plain(at, EntryKind::Began)));
    }
    let is_newly_done =
        |call: &&Call| call.is_done() && !before.state.call(call.step, call.op).is_some_and(Call::is_done);
    for call in after.state.calls.iter().filter(is_newly_done) {
        let kind = if call.op == Op::Undo { EntryKind::Undone } else { EntryKind::Done };
        entries.extend(call.ended_at.map(|at| entry(at, kind, Some(call), Detail::default())));
    }
    let failure = Detail { failure: after.failure().cloned(), ..Detail::default() };
    if after.state.phase == Phase::Undoing && before.state.phase != Phase::Undoing && !is_first {
        entries.push(plain(now, EntryKind::Compensating));
    }
    let place =
        |workflow: &Workflow| workflow.current().filter(|call| call.failure.is_some()).map(|call| (call.step, call.op));
    if place(after).is_some() && place(after) != place(before) {
        entries.push(entry(now, EntryKind::Failed, after.current(), failure.clone()));
    }
    if after.state.stop.is_some() && after.state.stop != before.state.stop {
        entries.push(entry(
            now,
            EntryKind::Stuck,
            after.current(),
            Detail { stop: after.state.stop.clone(), ..failure },
        ));
    }
    let is_deleted = after.state.seen.as_ref().is_some_and(|seen| seen.is_deleted);
    let ending = match after.status() {
        _ if after.state.phase == before.state.phase => None,
        _ if is_first && after.is_end_unknown() => Some(EntryKind::FoundEnded),
        _ if is_deleted => Some(EntryKind::Deleted),
        Status::Completed => Some(EntryKind::Completed),
        Status::Compensated => Some(EntryKind::Compensated),
        Status::Resolved => Some(EntryKind::Closed),
        _ => None,
    };
    // Where the source keeps times, the workflow ended with its last call.
    let last_call =
        after.state.calls.iter().filter_map(|call| call.ended_at).max().filter(|_| after.status() != Status::Resolved);
    entries.extend(ending.map(|kind| plain(last_call.unwrap_or(now), kind)));
    entries
}

impl Workflow {
    /// Whether it is watched, and ended at some time before we first saw it.
    pub fn is_end_unknown(&self) -> bool {
        self.state.seen.as_ref().is_some_and(|seen| seen.is_end_unknown)
    }
}

impl Sighting {
    /// The workflow as it was last seen, but ended where it stood.
    pub fn closing(workflow: &Workflow, seen: crate::machine::Seen) -> Self {
        let finished =
            workflow.state.calls.iter().filter(|call| call.is_done()).map(|call| (call.step, call.op, call.ended_at));
        Self {
            seen,
            started_at: None,
            calls: Vec::new(),
            phase: Phase::Ended(Status::Resolved),
            finished: finished.collect(),
            current: None,
            stop: None,
            error: None,
            payload: workflow.payload.current().clone(),
        }
    }
}
