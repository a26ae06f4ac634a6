//! The plain answer: where it is, what has and has not happened to the customer, and what happens next.

use leptos::prelude::*;
use model::{
    flow::Kind,
    json::Change,
    machine::{Stop, suggested_save},
    status::Status,
    time::Time,
    view::{Fact, StepState, Tally, Used},
};

use super::{
    Story,
    headline::{headline, next},
    history::entry_title,
};
use crate::{
    clock::{moment, now, timer},
    components::{CopyButton, Disclosure, Glyph, Icon, look_of},
    viewer::{href, viewer},
    words::{key, own},
};

pub fn answer(story: &Story) -> impl IntoView + use<> {
    let (situation, status) = (&story.situation, story.workflow.status);
    let for_customer = viewer().language.for_customer(situation, &story.workflow.key);
    let to_copy = for_customer.clone();
    let is_trying = situation.fix_by.or(situation.next_try_at).is_some()
        && story.current().is_some_and(|call| call.failure.is_some());
    let next_try = (is_trying && story.pause.is_none()).then(|| countdown(t!("next-try"), "", situation.next_try_at));
    let held = situation.facts.iter().filter(|fact| fact.state == StepState::Held);
    let lapses = held.filter_map(|fact| fact.held_until).min().filter(|_| !status.has_ended());
    let lapses = lapses.map(|at| countdown(t!("hold-lapses-in"), "busy", Some(at)));
    let deadline = |label: String, tone: &'static str, at: Time| match story.pause {
        Some(_) => view! { <p><span>{label}</span><b class="quiet">{t!("timer-stopped")}</b></p> }.into_any(),
        None => countdown(label, tone, Some(at)).into_any(),
    };
    let wait = situation.wait_until.map(|at| deadline(t!("wait-time-left"), "busy", at));
    let time_left = situation.fix_by.map(|at| deadline(t!("time-left-to-fix"), "warn", at));
    let troubled = situation
        .held_up_by
        .map(|id| view! { <a class="to-branch" href=href(&format!("/workflows/{id}"))>{t!("branch-open")}</a> " " });
    // A customer is told of the whole workflow.
    let (is_whole, name) = (story.workflow.parent.is_none(), format!("{} customer", story.workflow.id));
    view! {
        <section class=format!("card answer {}", look_of(status).0) aria-label=t!("answer-label")>
            <div>
                <h2>{headline(story)}</h2>
                {(status == Status::Resolved).then(|| view! { <p class="quiet">{t!("facts-when-closed")}</p> })}
                <ul class="facts">{situation.facts.iter().map(fact).collect_view()}</ul>
                {remarks(story).into_iter().map(|text| view! { <p class="note warn"><Icon glyph=Glyph::Warning />{text}</p> }).collect_view()}
                <p class="quiet">{next(story)} " " {troubled}{is_whole.then(|| view! { <CopyButton label=t!("copy-for-customer") text=to_copy /> })}</p>
                {super::signal::awaited(story)}
                {super::context::cause(story)}
                {is_whole.then(|| view! {
                    <Disclosure name class="more">
                        <summary>{t!("text-for-customer")}</summary>
                        <p class="for-customer">{for_customer}</p>
                    </Disclosure>
                })}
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
        Some(Stop::Unclear) => Some(t!("remedy-unclear")),
        Some(Stop::NoPending) => Some(t!("remedy-no-pending")),
        Some(Stop::PayloadFull(_)) => Some(t!("remedy-payload-full")),
        _ => None,
    };
    let unused = story.workflow.timeline.iter().filter(|entry| entry.kind.is_untaken_signal());
    let sent = |used: &Used, change: &Change| {
        let (sent, now) =
            (change.before.clone().unwrap_or_default(), change.after.clone().unwrap_or_else(|| t!("no-value")));
        t!("sent-before-fix", step = own(&used.step_title), field = change.path.to_string(), sent = sent, now = now)
    };
    let changed = situation.used.iter().flat_map(|used| used.changes.iter().map(move |change| sent(used, change)));
    let pause = situation.pause.as_ref().map(|pause| {
        t!("paused-by", actor = pause.author.as_str(), time = moment(pause.at), text = pause.text.as_str())
    });
    pause.into_iter().chain(remedy).chain(unused.map(|entry| entry_title(story, entry))).chain(changed).collect()
}

fn countdown(label: String, tone: &'static str, until: Option<Time>) -> impl IntoView {
    let left = move || {
        until.map(|until| until - now()).filter(|left| left.num_milliseconds() > 0).map_or_else(|| t!("now"), timer)
    };
    view! { <p role="timer"><span>{label}</span><b class=tone>{left}</b></p> }
}

pub fn sentence(fact: &Fact) -> String {
    if let Some(Tally { count, done }) = fact.tally.filter(|_| fact.says.is_none()) {
        return t!("fact-tally", step = own(&fact.title), done = done, count = count);
    }
    let usual = match (fact.kind, fact.state) {
        (Kind::TwoPhase, StepState::Held) => "fact-prepared".to_owned(),
        (Kind::Hold, StepState::Undone) => "fact-cancelled".to_owned(),
        (Kind::Wait, StepState::Failed) => "fact-not-awaited".to_owned(),
        (kind, StepState::Waiting) if kind != Kind::Wait => "fact-answer-awaited".to_owned(),
        (_, state) => key("fact", state),
    };
    fact.says.as_ref().map_or_else(|| t!(usual, step = own(&fact.title)), own)
}

fn fact(fact: &Fact) -> impl IntoView + use<> {
    let (tone, glyph) = match fact.state {
        StepState::Done => ("good", Glyph::Check),
        StepState::Undone | StepState::Cleared => ("back", Glyph::Undo),
        StepState::Held => ("busy", Glyph::Pause),
        StepState::Waiting | StepState::Running => ("busy", Glyph::Clock),
        StepState::Failed => ("bad", Glyph::Cross),
        StepState::InDoubt | StepState::Undoing => ("warn", Glyph::Question),
        StepState::Lapsed => ("warn", Glyph::Clock),
        _ => ("quiet", Glyph::Pending),
    };
    view! { <li class=tone><Icon glyph /><span>{sentence(fact)}</span></li> }
}
