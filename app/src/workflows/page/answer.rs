//! The plain answer: where it is, what has and has not happened to the customer, and what happens next.

use leptos::prelude::*;
use model::{
    action::WhyNot,
    flow::{Kind, OnDeadline},
    json::Change,
    machine::{Op, Pause, Stop, suggested_save},
    status::Status,
    time::Time,
    timeline::EntryKind,
    view::{Fact, StepState, Used},
};

use super::{Story, history::entry_title};
use crate::{
    clock::{moment, now, timer},
    components::{CopyButton, Glyph, Icon, look_of},
    live::live,
    words::{key, own},
    workflows::wording::{call_title, stop_title},
};

pub fn answer(story: &Story) -> impl IntoView + use<> {
    let (headline, situation) = (headline(story), &story.situation);
    let sentences: Vec<String> = situation.facts.iter().map(sentence).collect();
    let for_customer = format!("{}: {headline}\n{}", story.name(), sentences.join(" "));
    let is_trying = situation.fix_by.or(situation.next_try_at).is_some()
        && story.current().is_some_and(|call| call.failure.is_some());
    let next_try = is_trying.then(|| countdown(t!("next-try"), "", situation.next_try_at));
    let held = situation.facts.iter().filter(|fact| fact.state == StepState::Held);
    let lapses = held.filter_map(|fact| fact.held_until).min().filter(|_| !story.workflow.status.has_ended());
    let lapses = lapses.map(|at| countdown(t!("hold-lapses-in"), "busy", Some(at)));
    let wait = situation.wait_until.map(|at| countdown(t!("wait-time-left"), "busy", Some(at)));
    let time_left = situation.fix_by.map(|at| countdown(t!("time-left-to-fix"), "warn", Some(at)));
    view! {
        <section class=format!("card answer {}", look_of(story.workflow.status).0) aria-label=t!("answer-label")>
            <div>
                <h2>{headline}</h2>
                <ul class="facts">{situation.facts.iter().map(fact).collect_view()}</ul>
                {remarks(story).into_iter().map(|text| view! { <p class="note warn"><Icon glyph=Glyph::Warning />{text}</p> }).collect_view()}
                <p class="quiet">{next(story)} " " <CopyButton label=t!("copy-for-customer") text=for_customer /></p>
            </div>
            <div class="countdowns">{next_try}{time_left}{wait}{lapses}</div>
        </section>
    }
}

/// What staff must know, and the customer's text leaves out.
fn remarks(story: &Story) -> Vec<String> {
    let situation = &story.situation;
    let stop = situation.cause.as_ref().and_then(|cause| cause.stop.as_ref());
    let remedy = match stop {
        Some(Stop::NoService(service)) => Some(t!("remedy-no-service", service = service.as_str())),
        Some(Stop::UndoNeeds(paths)) => Some(t!("remedy-undo-needs", save = suggested_save(paths))),
        Some(Stop::NothingToUndo) => Some(t!("remedy-nothing-to-undo")),
        Some(Stop::PayloadFull(_)) => Some(t!("remedy-payload-full")),
        _ => None,
    };
    let unused = story.workflow.timeline.iter().filter(|entry| entry.kind == EntryKind::UnusedSignal);
    let sent = |used: &Used, change: &Change| {
        let (sent, now) =
            (change.before.clone().unwrap_or_default(), change.after.clone().unwrap_or_else(|| t!("no-value")));
        t!("sent-before-fix", step = own(&used.step_title), field = change.path.to_string(), sent = sent, now = now)
    };
    let changed = situation.used.iter().flat_map(|used| used.changes.iter().map(move |change| sent(used, change)));
    remedy.into_iter().chain(unused.map(|entry| entry_title(story, entry))).chain(changed).collect()
}

fn countdown(label: String, tone: &'static str, until: Option<Time>) -> impl IntoView {
    let left = move || {
        until.map(|until| until - now()).filter(|left| left.num_milliseconds() > 0).map_or_else(|| t!("now"), timer)
    };
    view! { <p role="timer"><span>{label}</span><b class=tone>{left}</b></p> }
}

fn headline(story: &Story) -> String {
    let situation = &story.situation;
    let (call, refusal) = (story.current(), situation.refusal.as_ref().map(own));
    let step = call.map(call_title).unwrap_or_default();
    let why = story.workflow.timeline.iter().find_map(|entry| match entry.kind {
        EntryKind::Lapsing => Some(t!("headline-lapsed")),
        EntryKind::Cancel => Some(t!("headline-cancelled")),
        EntryKind::NoSignal => Some(t!("headline-no-signal")),
        _ => None,
    });
    let with_refusal =
        |sentence: String| refusal.iter().chain(&why).cloned().chain([sentence]).collect::<Vec<_>>().join(" ");
    let failing = || match (call.map(|call| call.op), situation.cause.as_ref().is_some_and(|cause| cause.refused)) {
        (Some(Op::Undo), _) => t!("headline-undo-failing", step = step.as_str()),
        (Some(Op::Confirm), _) => t!("headline-confirm-failing", step = step.as_str()),
        (_, true) => refusal.clone().unwrap_or_else(|| t!("headline-refused", step = step.as_str())),
        (_, false) => t!("headline-failing", step = step.as_str()),
    };
    match situation.watch.as_ref().map(|watch| (watch.is_deleted, watch.as_is.clone())) {
        Some((true, _)) if story.on_temporal().is_some() => return t!("headline-run-deleted"),
        Some((true, _)) => return t!("headline-deleted"),
        Some((_, Some(as_is))) => return t!("headline-as-is", says = as_is),
        _ => {}
    }
    if situation.is_cancelling {
        return t!("headline-cancelling");
    }
    match (story.workflow.status, &situation.stop) {
        (Status::Stuck, Some(Stop::RunnerStopped)) if call.is_some() => failing(),
        (Status::Stuck, Some(Stop::OutOfTime | Stop::UndoRefused | Stop::ConfirmRefused | Stop::NoWayBack))
        | (Status::Blocked, _) => failing(),
        (Status::Stuck, Some(stop)) => {
            format!("{}.", stop_title(stop, call.map(|call| own(&call.step_title)).unwrap_or_default()))
        }
        (Status::Compensating, _) if situation.cause.is_some() => failing(),
        (Status::Compensating, _) => with_refusal(t!("headline-compensating")),
        (Status::Compensated, _) => with_refusal(t!("headline-compensated")),
        (Status::Completed, _) if situation.used.iter().any(|used| !used.changes.is_empty()) => {
            t!("headline-completed-with-changes")
        }
        (Status::Completed, _) => t!("headline-completed"),
        (Status::Resolved, _) => t!("headline-resolved"),
        (Status::Running, _) if situation.wait_until.is_some() => t!("headline-waiting", step = step.as_str()),
        (Status::Running | Status::Stuck, _) => t!("headline-running", step = step.as_str()),
    }
}

fn next(story: &Story) -> impl IntoView + use<> {
    let (status, fix_by, on_deadline) = (story.workflow.status, story.situation.fix_by, story.situation.on_deadline);
    let awaits_event = matches!(story.situation.stop, Some(Stop::Missing(_)));
    let needs_hand = matches!(story.situation.stop, Some(Stop::KeysForgotten));
    let wait_until = story.situation.wait_until;
    let has_come =
        matches!(&story.situation.stop, Some(Stop::NoSignal(name)) if story.situation.signals.contains(name));
    let (is_theirs, has_failed) =
        (story.on_temporal().is_some(), status != Status::Stuck && story.situation.cause.is_some());
    let is_unserved =
        story.situation.cause.as_ref().is_some_and(|cause| matches!(cause.stop, Some(Stop::NoService(_))));
    let has_unused_signal = story.workflow.timeline.iter().any(|entry| entry.kind == EntryKind::UnusedSignal)
        && story.situation.case.as_ref().is_some_and(|case| case.closed_at.is_none());
    let (is_cancelling, pulse) = (story.situation.is_cancelling, live().pulse);
    let is_all_paused = Memo::new(move |_| pulse.read().pauses.iter().any(|pause| pause.service == Pause::EVERYTHING));
    let is_ours = story.situation.watch.is_none();
    let is_waiting = story.situation.unavailable.iter().any(|it| it.why == WhyNot::NoActivity);
    move || match (status, fix_by.or(wait_until), on_deadline) {
        (_, Some(at), _) if is_theirs => t!("next-temporal-until", time = moment(at)),
        _ if is_theirs && has_failed => t!(if is_waiting { "next-temporal-waits" } else { "next-temporal" }),
        _ if status.has_ended() && has_unused_signal => t!("next-unused-signal"),
        _ if !status.has_ended() && is_ours && is_all_paused.get() => t!("next-all-paused"),
        _ if is_unserved => t!("next-no-service"),
        _ if is_cancelling && status != Status::Stuck => t!("next-cancelling"),
        (_, Some(at), OnDeadline::Undo) if wait_until.is_some() => t!("next-wait-then-undo", time = moment(at)),
        (_, Some(at), OnDeadline::Stuck) if wait_until.is_some() => t!("next-wait-then-stuck", time = moment(at)),
        _ if has_come => t!("next-signal-came"),
        (_, Some(at), OnDeadline::Undo) => t!("next-retry-then-undo", time = moment(at)),
        (_, Some(at), OnDeadline::Stuck) => t!("next-retry-then-stuck", time = moment(at)),
        (Status::Stuck, ..) if awaits_event => t!("next-event"),
        (Status::Stuck, ..) if needs_hand => t!("next-confirm"),
        (Status::Stuck, ..) => t!("next-stuck"),
        _ if status.has_ended() => t!("next-ended"),
        _ => t!("next-running"),
    }
}

pub fn sentence(fact: &Fact) -> String {
    let usual = match (fact.kind, fact.state) {
        (Kind::TwoPhase, StepState::Held) => "fact-prepared".to_owned(),
        (Kind::Hold, StepState::Undone) => "fact-cancelled".to_owned(),
        (_, state) => key("fact", state),
    };
    fact.says.as_ref().map_or_else(|| t!(usual, step = own(&fact.title)), own)
}

fn fact(fact: &Fact) -> impl IntoView + use<> {
    let (tone, glyph) = match fact.state {
        StepState::Done => ("good", Glyph::Check),
        StepState::Undone => ("back", Glyph::Undo),
        StepState::Held => ("busy", Glyph::Pause),
        StepState::Waiting => ("busy", Glyph::Clock),
        StepState::Failed => ("bad", Glyph::Cross),
        StepState::InDoubt => ("warn", Glyph::Question),
        StepState::Lapsed => ("warn", Glyph::Clock),
        _ => ("quiet", Glyph::Pending),
    };
    view! { <li class=tone><Icon glyph /><span>{sentence(fact)}</span></li> }
}
