//! The first sentence of the plain answer, and its last: where it stands, and what happens next. Both are for staff.

use leptos::prelude::*;
use model::{
    action::WhyNot,
    flow::{Kind, OnDeadline, Op},
    machine::{EntryKind, Pause, Stop, Untold},
    status::Status,
    view::{CallState, CallView},
};

use super::{
    Story,
    branches::{branch_name, trouble_of, troubled},
};
use crate::{
    clock::moment,
    wording::{call_title, stop_title},
    words::{key, own},
};

pub fn headline(story: &Story) -> String {
    let (situation, call) = (&story.situation, story.current());
    let untold = situation.watch.as_ref().and_then(|watch| watch.untold);
    match situation.watch.as_ref().map(|watch| (watch.is_deleted, watch.as_is.clone())) {
        _ if untold == Some(Untold::Outcome) => return t!(key("untold", Untold::Outcome)),
        Some((true, _)) if story.on_temporal().is_some() => return t!("headline-run-deleted"),
        Some((true, _)) => return t!("headline-deleted"),
        Some((_, Some(as_is))) => return t!("headline-as-is", says = as_is),
        _ if situation.is_cancelling => return t!("headline-cancelling"),
        _ if situation.is_resting => return t!("headline-resting"),
        _ => {}
    }
    let step = call.map(call_title).unwrap_or_default();
    let failing = call.filter(|call| call.failure.is_some() && call.state != CallState::Done && !call.is_pending);
    let has_failed_for_good = matches!(
        situation.stop,
        Some(Stop::OutOfTime | Stop::UndoRefused | Stop::ConfirmRefused | Stop::NoWayBack | Stop::RunnerStopped)
    );
    let is_left_out = |call: &&CallView| call.state == CallState::Skipped && call.started_at.is_some();
    let mut left_out: Vec<String> =
        situation.calls.iter().filter(is_left_out).map(|call| own(&call.step_title)).collect();
    left_out
        .extend(story.workflow.branches.iter().filter(|it| it.status == Status::Compensated).take(10).map(branch_name));
    let is_partial = situation.facts.iter().any(|fact| fact.tally.is_some());
    let now = match (story.workflow.status, &situation.stop, failing) {
        (Status::Running, ..) if untold == Some(Untold::Step) => t!("headline-under-way"),
        (_, Some(Stop::NoWayBack), _) if call.is_some_and(|call| call.state == CallState::DoneByHand) => {
            t!("headline-overruled", step = step)
        }
        (_, stop, Some(call)) if stop.is_none() || has_failed_for_good => trouble(story, call),
        (_, Some(stop), _) => format!("{}.", stop_title(stop, call)),
        _ if let Some(branch) = troubled(story) => {
            let usual =
                || t!("headline-branch", name = branch_name(branch), trouble = trouble_of(branch).unwrap_or_default());
            situation.refusal.as_ref().map_or_else(usual, own)
        }
        (Status::Compensating, ..) => t!("headline-compensating"),
        (Status::Compensated, ..) => t!("headline-compensated"),
        (Status::Completed, ..) if situation.used.iter().any(|used| !used.changes.is_empty()) => {
            t!("headline-completed-with-changes")
        }
        (Status::Completed, ..) if !left_out.is_empty() => {
            t!("headline-completed-without", steps = left_out.join(", "))
        }
        (Status::Completed, ..) if is_partial => t!("headline-completed-in-part"),
        (Status::Completed, ..) => t!("headline-completed"),
        (Status::Resolved, ..) => t!("headline-resolved"),
        _ if is_pending(story) => t!("headline-pending", step = step),
        _ if situation.wait_until.is_some() => t!("headline-waiting", step = step),
        _ if story.pause.is_some() || situation.cause.is_some() || situation.is_told_to_wait => {
            t!("headline-not-sent", step = step)
        }
        _ => t!("headline-running", step = step),
    };
    let has_turned_back = call.is_some_and(|call| call.op == Op::Undo) || story.workflow.status == Status::Compensated;
    let why = why_it_turned_back(story).filter(|_| has_turned_back);
    why.into_iter().chain([now]).chain(untold.map(|untold| t!(key("untold", untold)))).collect::<Vec<_>>().join(" ")
}

/// Whether it is waiting for the answer to a call, rather than at a wait.
fn is_pending(story: &Story) -> bool {
    story.current().is_some_and(|call| call.is_pending && call.kind != Kind::Wait)
}

/// A call that has failed. One that is in doubt is never said to have not gone through.
fn trouble(story: &Story, call: &CallView) -> String {
    let is_refused = story.situation.cause.as_ref().is_some_and(|cause| cause.refused);
    let key = match (call.op, call.in_doubt) {
        _ if story.situation.watch.is_some() => "headline-reported-error",
        (Op::Check, _) if !is_refused => "headline-failing",
        (Op::Undo, true) => "headline-undo-in-doubt",
        (Op::Undo, false) => "headline-undo-failing",
        (Op::Confirm, true) => "headline-confirm-in-doubt",
        (Op::Confirm, false) => "headline-confirm-failing",
        (Op::Run, true) => "headline-in-doubt",
        _ if is_refused => "headline-refused",
        _ => "headline-failing",
    };
    let in_own_words = story.situation.refusal.as_ref().filter(|_| key == "headline-refused");
    in_own_words.map_or_else(|| t!(key, step = call_title(call)), own)
}

/// From the entry that came just before the undoing began.
fn why_it_turned_back(story: &Story) -> Option<String> {
    let timeline = &story.workflow.timeline;
    let began = timeline.iter().position(|entry| entry.kind == EntryKind::Compensating)?;
    let has = |kind: EntryKind| timeline[..began].iter().any(|entry| entry.kind == kind);
    let reasons = [
        (EntryKind::Cancel, "headline-cancelled"),
        (EntryKind::Compensate, "headline-chose-to-undo"),
        (EntryKind::Lapsing, "headline-lapsed"),
        (EntryKind::NoSignal, "headline-no-signal"),
        (EntryKind::NoAnswer, "headline-no-signal"),
    ];
    if let Some((_, key)) = reasons.into_iter().find(|(kind, _)| has(*kind)) {
        return Some(t!(key));
    }
    let is_last = |call: &&CallView| matches!(call.op, Op::Check | Op::Run) && call.state == CallState::GivenUp;
    let given_up =
        story.situation.calls.iter().find(is_last).map(|call| t!("headline-given-up", step = call_title(call)));
    // While a branch is in trouble, the refusal is that branch's and the headline has it.
    let refusal = story.situation.refusal.as_ref().filter(|_| troubled(story).is_none());
    refusal.map(own).or(given_up)
}

pub fn next(story: &Story) -> impl IntoView + use<> {
    let (situation, status) = (&story.situation, story.workflow.status);
    let (deadline, undoes) = (situation.fix_by.or(situation.wait_until), situation.on_deadline == OnDeadline::Undo);
    let has_open_case = situation.case.as_ref().is_some_and(|case| case.closed_at.is_none());
    let has_unused_signal = story.workflow.timeline.iter().any(|entry| entry.kind.is_untaken_signal());
    let is_unserved = situation.cause.as_ref().is_some_and(|cause| matches!(cause.stop, Some(Stop::NoService(_))));
    let is_theirs = story.on_temporal().is_some();
    let key = match (&situation.stop, &story.pause) {
        _ if is_theirs && deadline.is_some() => "next-temporal-until",
        (None, _) if is_theirs && situation.cause.is_some() => {
            let is_idle = situation.unavailable.iter().any(|it| it.why == WhyNot::NoActivity);
            if is_idle { "next-temporal-waits" } else { "next-temporal" }
        }
        _ if status.has_ended() && has_open_case && has_unused_signal => "next-unused-signal",
        _ if status.has_ended() && has_open_case => "next-case-open",
        _ if status.has_ended() => "next-ended",
        (_, Some(pause)) if pause.service == Pause::EVERYTHING => "next-all-paused",
        (_, Some(_)) => "next-service-paused",
        (Some(Stop::NoSignal(name)), _) if situation.signals.contains(name) => "next-signal-came",
        (Some(Stop::NoAnswer), _) if !situation.signals.is_empty() => "next-signal-came",
        (Some(Stop::Missing(_)), _) => "next-event",
        (Some(Stop::KeysForgotten), _) => "next-confirm",
        (Some(_), _) => "next-stuck",
        _ if situation.is_resting => "next-resting",
        _ if situation.is_told_to_wait => "next-told-to-wait",
        _ if status == Status::Stuck && story.is_at_fork() => "next-branch-stuck",
        _ if troubled(story).is_some() => "next-branch-failing",
        _ if is_unserved => "next-no-service",
        _ if situation.is_cancelling => "next-cancelling",
        _ if situation.is_optional && deadline.is_some() => "next-optional",
        _ if is_pending(story) && undoes => "next-answer-then-undo",
        _ if is_pending(story) => "next-answer-then-stuck",
        _ if situation.wait_until.is_some() && undoes => "next-wait-then-undo",
        _ if situation.wait_until.is_some() => "next-wait-then-stuck",
        _ if deadline.is_some() && undoes => "next-retry-then-undo",
        _ if deadline.is_some() => "next-retry-then-stuck",
        _ if situation.watch.is_some() => "next-watched",
        _ => "next-running",
    };
    let service = story.pause.as_ref().map(|pause| pause.service.clone()).unwrap_or_default();
    move || t!(key, time = deadline.map(moment).unwrap_or_default(), service = service.as_str())
}
