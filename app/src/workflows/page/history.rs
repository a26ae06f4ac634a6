//! What happened, in words: who changed what, and why.

use leptos::prelude::*;
use model::{
    flow::{Kind, Op},
    json::Change,
    machine::{Entry, EntryKind},
    view::ApprovalRecord,
};

use super::Story;
use crate::{
    clock::Moment,
    components::page_of,
    viewer::viewer,
    wording::{call_title, stop_title},
    words::key,
};

enum Line<'a> {
    Entry(&'a Entry),
    Request(&'a ApprovalRecord),
}

pub fn history(story: &Story) -> impl IntoView + use<> {
    let (mut requests, mut lines) = (story.situation.requests.iter().peekable(), Vec::new());
    for entry in &story.workflow.timeline {
        // An entry's time is cut to the millisecond, and an approval comes before what it approved.
        let is_earlier = |request: &&ApprovalRecord| request.at.timestamp_millis() <= entry.at.timestamp_millis();
        lines.extend(std::iter::from_fn(|| requests.next_if(is_earlier)).map(Line::Request));
        lines.push(Line::Entry(entry));
    }
    lines.extend(requests.map(Line::Request));
    let (shown, links) = page_of("history", lines.len());
    let items = lines[shown].iter().map(|line| match line {
        Line::Entry(entry) => item(story, entry).into_any(),
        Line::Request(request) => request_item(request),
    });
    view! {
        <section class="card">
            <h2>{t!("history")}</h2>
            {links}
            <ol class="history">{items.collect_view()}</ol>
        </section>
    }
}

pub fn entry_title(story: &Story, entry: &Entry) -> String {
    let is_about =
        |call: &&model::view::CallView| Some(&call.step) == entry.step.as_ref() && Some(call.op) == entry.detail.op;
    let call = story.situation.calls.iter().find(is_about);
    // A watched row may have left a step that was only there to say where it stood.
    let is_gone =
        |name: &String| story.situation.watch.is_some() && story.workflow.steps.iter().all(|step| step.name != *name);
    let name =
        || entry.step.clone().map(|name| if is_gone(&name) { t!("step-left") } else { name }).unwrap_or_default();
    let step = call.map_or_else(name, call_title);
    let stop = entry.detail.stop.as_ref().map(|stop| match call {
        Some(_) => stop_title(stop, call),
        None => viewer().language.stop_title(stop, &step, &step),
    });
    let what = match (entry.kind, call.map(|call| (call.op, call.kind))) {
        (EntryKind::Done, Some((Op::Check, _))) => "entry-passed".to_owned(),
        (EntryKind::Done, Some((Op::Run, Kind::Hold))) => "entry-held".to_owned(),
        (EntryKind::Done, Some((Op::Run, Kind::TwoPhase))) => "entry-prepared".to_owned(),
        (EntryKind::Started, _) if story.workflow.parent.is_some() => "entry-branch-started".to_owned(),
        (EntryKind::Skipped, _) if entry.detail.is_optional => "entry-gone-without".to_owned(),
        (kind, _) => key("entry", kind),
    };
    t!(
        what,
        step = step,
        branch = entry.detail.branch.clone().unwrap_or_default(),
        actor = entry.actor.clone().unwrap_or_default(),
        error =
            entry.detail.failure.as_ref().map(|failure| viewer().language.failure_name(failure)).unwrap_or_default(),
        stop = stop.unwrap_or_default(),
        changes = entry.detail.changes.len(),
        version = entry.detail.version.unwrap_or_default(),
    )
}

fn item(story: &Story, entry: &Entry) -> impl IntoView + use<> {
    let detail = &entry.detail;
    let rule = detail.rule.as_ref().or(detail.failure.as_ref().and_then(|failure| failure.rule.as_ref()));
    view! {
        <li class:by-person=detail.reason.is_some()>
            <Moment at=entry.at />
            <div>
                <p>{entry_title(story, entry)}</p>
                {detail.reason.clone().map(|reason| view! { <blockquote>{reason}</blockquote> })}
                {detail.approved_by.as_deref().map(|actor| view! { <p class="quiet">{t!("entry-approved", actor = actor)}</p> })}
                {rule.map(|rule| view! { <p class="quiet">{viewer().language.ruling(rule)}</p> })}
                {detail.not_applied.then(|| view! { <p class="quiet">{t!("entry-not-applied")}</p> })}
                {detail.past_keys.then(|| view! { <p class="quiet">{t!("entry-past-keys")}</p> })}
                {detail.reply.clone().filter(|_| entry.kind.is_untaken_signal()).map(|body| view! { <pre tabindex="0">{body}</pre> })}
                {detail.changes.iter().cloned().map(change).collect_view()}
            </div>
        </li>
    }
}

pub fn request_title(record: &ApprovalRecord) -> String {
    let action = record.action.map_or_else(|| t!("request-erased"), |action| t!(key("dialog", action)));
    t!(
        key("request", record.event),
        actor = viewer().language.actor_name(&record.actor, record.made_by.as_deref()),
        action = action
    )
}

fn request_item(record: &ApprovalRecord) -> AnyView {
    view! {
        <li class="by-person">
            <Moment at=record.at />
            <div>
                <p>{request_title(record)}</p>
                {record.reason.clone().map(|reason| view! { <blockquote>{reason}</blockquote> })}
                {record.changes.iter().cloned().map(change).collect_view()}
            </div>
        </li>
    }
    .into_any()
}

pub fn change(Change { path, before, after }: Change) -> impl IntoView {
    view! {
        <p class="change">
            <code>{path.to_string()}</code> " "
            <del>{before.unwrap_or_else(|| t!("no-value"))}</del> " → "
            <ins>{after.unwrap_or_else(|| t!("no-value"))}</ins>
        </p>
    }
}
