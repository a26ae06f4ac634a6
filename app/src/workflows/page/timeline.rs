//! The calls on a time axis. A row opens to its request, its reply and its last error.

use leptos::prelude::*;
use model::{
    access::Right,
    flow::{Kind, Op},
    machine::{Entry, EntryKind},
    time::Time,
    view::{CallState, CallView},
};

use super::{Story, axis::Axis, history::entry_title};
use crate::{
    clock::{Moment, hour_and_minute, length, moment, now},
    components::{CopyButton, Disclosure, Glyph, Icon, PAGE_ITEMS},
    viewer::viewer,
    wording::call_title,
    words::key,
};

pub fn timeline(story: &Story) -> impl IntoView + use<> {
    let axis = Axis { start: story.workflow.started_at, end: story.workflow.ended_at };
    let labels = (0..4).map(|quarter| view! { <span>{move || axis.label(quarter)}</span> }).collect_view();
    let rows = story.situation.calls.iter().enumerate().map(|(index, call)| {
        // Branches stand under the last call of their step that has begun.
        let is_last =
            !story.situation.calls[index + 1..].iter().any(|it| it.step == call.step && it.started_at.is_some());
        let branches = (is_last && call.started_at.is_some()).then(|| super::branches::branches(story, &call.step));
        (row(story, call, story.situation.current == Some(index), axis), branches)
    });
    view! {
        <section class="card timeline">
            <h2>{t!("timeline")}</h2>
            <div class="lane axis" aria-hidden="true"><span></span><div class="track">{labels}</div></div>
            {rows.collect_view()}
            {people(story, axis)}
        </section>
    }
}

fn look_of(call: &CallView) -> (&'static str, Glyph) {
    match call.state {
        CallState::Pending | CallState::Skipped => ("quiet", Glyph::Pending),
        CallState::Unknown => ("quiet", Glyph::Question),
        CallState::Waiting => ("busy", Glyph::Clock),
        CallState::Running => ("busy", Glyph::Forward),
        CallState::Failing => ("warn", Glyph::Clock),
        CallState::Stopped => ("bad", Glyph::Stop),
        CallState::GivenUp if call.in_doubt => ("warn", Glyph::Question),
        CallState::GivenUp => ("bad", Glyph::Cross),
        CallState::Done if call.op == Op::Undo => ("back", Glyph::Undo),
        CallState::Done => ("good", Glyph::Check),
        CallState::DoneByHand => ("busy", Glyph::Hand),
    }
}

fn row(story: &Story, call: &CallView, is_current: bool, axis: Axis) -> impl IntoView + use<> {
    let (tone, glyph) = look_of(call);
    // The tries of a stuck call stopped at its last failure, though the call has not ended.
    let last_try = call.failure.as_ref().map(|failure| failure.at).filter(|_| call.state == CallState::Stopped);
    let (from, to) = (call.started_at.or(call.ended_at).or(last_try), call.ended_at.or(last_try));
    // A table may say that a step is done and not when.
    let from = from.filter(|_| to.is_some() || call.state != CallState::Done);
    let tries = (call.tries > 1).then(|| t!("tries", count = call.tries));
    let by_hand = matches!(call.state, CallState::DoneByHand | CallState::Skipped | CallState::Waiting)
        .then(|| t!(key("call", call.state)));
    let polls = (call.polls > 0).then(|| t!("polls", count = call.polls));
    let caption = [by_hand, tries, polls, call.failure.as_ref().map(|failure| viewer().language.failure_name(failure))]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
    let deadline =
        story.situation.fix_by.or(story.situation.wait_until).filter(|_| is_current && story.pause.is_none());
    let is_open = is_current && call.failure.is_some() && viewer().may(Right::Act);
    let mark = match (call.op, call.kind) {
        (Op::Run, Kind::Saga) => call.irreversible.then(|| t!("no-undo")),
        (Op::Run, kind) => Some(t!(key("kind", kind))),
        _ => None,
    };
    let mark = mark.map(|label| view! { <span class="pill quiet">{label}</span> });
    let name = format!("{} {} {:?}", story.workflow.id, call.step, call.op);
    let (title, state) = (call_title(call), t!(key("call", call.state)));
    let exchange = exchange(call, &story.workflow.timeline, story.situation.watch.is_some());
    view! {
        <Disclosure name class=format!("{tone}{}", if is_current { " current" } else { "" }) is_open>
            <summary class="lane">
                <span class="step"><Icon glyph /><span>{title}</span>{mark}
                    <span class="unseen">{state}</span>
                </span>
                <span class="track">{from.map(|from| bar(axis, from, to, caption))}{deadline.map(|at| time_left(axis, at))}</span>
                <span class="figure">{move || from.map(|from| length(to.unwrap_or_else(now) - from))}</span>
            </summary>
            {exchange}
        </Disclosure>
    }
}

fn bar(axis: Axis, from: Time, to: Option<Time>, caption: String) -> impl IntoView {
    let end = move || to.unwrap_or_else(now);
    // A caption that does not fit inside its bar goes on the side that has more room.
    let side = move || match (axis.percent(from), axis.percent(end())) {
        (from, to) if to - from > 35.0 => "bar inside",
        (from, to) if from > 100.0 - to => "bar before",
        _ => "bar after",
    };
    view! { <span class=side style=move || axis.between(from, end())><span>{caption}</span></span> }
}

fn time_left(axis: Axis, deadline: Time) -> impl IntoView {
    view! {
        <span class="bar left" style=move || axis.between(now(), deadline)>
            <span>{move || t!("until", time = if (deadline - now()).num_hours() < 12 { hour_and_minute(deadline) } else { moment(deadline) })}</span>
        </span>
    }
}

fn exchange(call: &CallView, timeline: &[Entry], is_watched: bool) -> impl IntoView + use<> {
    let last = |kinds: &[EntryKind]| {
        let is_own = |entry: &&Entry| entry.step.as_ref() == Some(&call.step) && entry.detail.op == Some(call.op);
        timeline.iter().filter(is_own).rfind(|entry| kinds.contains(&entry.kind) && !is_watched)
    };
    let part = |label: String, head: String, at: Option<Time>, text: Option<String>| {
        let text = text.filter(|text| !text.is_empty());
        view! {
            <dt>{label}</dt>
            <dd>
                <p><code>{head}</code> " " {at.map(|at| view! { <Moment at /> })} " "
                    {text.clone().map(|text| view! { <CopyButton label=t!("copy") text /> })}
                </p>
                {text.map(|text| view! { <pre tabindex="0">{text}</pre> })}
            </dd>
        }
    };
    let failure = call.failure.as_ref().map(|failure| {
        let head = failure
            .status
            .map(|status| status.to_string())
            .or(failure.fault.map(|_| viewer().language.failure_name(failure)))
            .unwrap_or_default();
        let is_of_poll = call.state == CallState::Waiting;
        part(
            if is_of_poll { t!("exchange-poll-error") } else { t!("exchange-error") },
            head,
            Some(failure.at),
            Some(failure.text.clone()),
        )
    });
    let reply = |label: String, entry: &Entry| {
        let status = entry.detail.status.map(|status| status.to_string()).unwrap_or_default();
        part(label, status, Some(entry.at), entry.detail.reply.clone())
    };
    let (taken, ended) = (last(&[EntryKind::Pending]), last(&[EntryKind::Done, EntryKind::Undone]));
    let first_reply =
        taken.filter(|entry| entry.detail.status.is_some()).map(|it| reply(t!("exchange-first-reply"), it));
    let last_reply = ended.map(|entry| reply(t!("exchange-reply"), entry));
    let rule = match (ended, &call.failure) {
        (Some(entry), _) => entry.detail.rule.as_ref(),
        (None, Some(failure)) => failure.rule.as_ref(),
        (None, None) => taken.and_then(|entry| entry.detail.rule.as_ref()),
    };
    let language = viewer().language;
    let rule = rule.map(|rule| view! { <dt>{t!("exchange-rule")}</dt><dd>{language.ruling(rule)}</dd> });
    let when = call.when.as_ref().map(|when| t!("runs-only-when", condition = language.condition(when)));
    view! {
        <dl class="exchange">
            {(!is_watched && !call.request.is_empty()).then(|| part(t!("exchange-request"), call.request.clone(), None, call.body.clone()))}
            {is_watched.then(|| view! { <dt>{t!("exchange-request")}</dt><dd>{t!("exchange-unseen")}</dd> })}
            {when.map(|when| view! { <dt>{t!("exchange-when")}</dt><dd>{when}</dd> })}
            {first_reply}
            {failure}
            {last_reply}
            {rule}
            {call.key.map(|key| part(t!("exchange-key"), key.to_string(), None, None))}
            {(call.in_doubt && !call.is_pending).then(|| view! { <dt>{t!("exchange-doubt")}</dt><dd>{t!("exchange-doubt-about")}</dd> })}
        </dl>
    }
}

/// When it became late, and when people acted lately.
fn people(story: &Story, axis: Axis) -> impl IntoView + use<> {
    let mark = |at: Time, tone: &str, glyph: Glyph, label: String, about: String| {
        let mark = view! {
            <span class=format!("mark {tone}") style=move || axis.between(at, at) title=move || format!("{} {about}", moment(at))>
                <Icon glyph /><span>{label}</span>
            </span>
        };
        (at, mark)
    };
    let case = story.situation.case.iter();
    let case = case.map(|case| mark(case.opened_at, "bad", Glyph::Warning, t!("case"), t!("case-opened")));
    let taken = story.situation.case.iter().filter_map(|case| {
        Some(mark(case.taken_at?, "busy", Glyph::Dot, t!("case-taken"), case.owner.clone().unwrap_or_default()))
    });
    let acts = story
        .workflow
        .timeline
        .iter()
        .rev()
        .filter(|entry| {
            !matches!(entry.kind, EntryKind::Started | EntryKind::Signal) && !entry.kind.is_untaken_signal()
        })
        .filter_map(|entry| Some(mark(entry.at, "busy", Glyph::Hand, entry.actor.clone()?, entry_title(story, entry))))
        .take(PAGE_ITEMS);
    let mut marks: Vec<_> = acts.chain(taken).chain(case).collect();
    marks.reverse();
    marks.sort_by_key(|(at, _)| *at);
    (!marks.is_empty()).then(|| {
        view! {
            <div class="lane people">
                <span class="step quiet">{t!("people")}</span>
                <span class="track">{marks.into_iter().map(|(_, mark)| mark).collect_view()}</span>
            </div>
        }
    })
}
