//! The dialog of an action: what will happen, then the reason.

use leptos::prelude::*;
use model::{
    access::Right,
    action::{Action, WhyNot},
    flow::Op,
    machine::Stop,
    problem::{Problem, ProblemKind},
    status::Status,
    view::{CallState, UndoPlan},
};

use super::{
    Offer,
    fix::{FixFields, NewValues},
};
use crate::{
    components::{Dialog, Form, Glyph, Hidden, Icon, ProblemNote, StatusPill, refusal_of, typed},
    viewer::{href_with, parameter, viewer},
    wording::call_title,
    words::key,
    workflows::page::{Story, sentence},
};

#[component]
pub fn ActionDialog(story: Signal<Story>) -> impl IntoView {
    let (asked, revision) = (parameter("action"), parameter("revision"));
    move || {
        let Ok(offer) = asked.read().parse::<Offer>() else {
            return refusal_of("act").map(|problem| view! { <ProblemNote problem /> }.into_any());
        };
        // The dialog is built once, from the workflow as it was when the dialog opened.
        Some(untrack(|| {
            let close = href_with(&story.read().path(), &[("revision", &revision.read())]);
            let title = format!("{} · {}", t!(key("dialog", offer)), story.read().name());
            let refusal = viewer().user.as_ref().and_then(|user| user.require(Right::Act).err());
            let body = {
                let close = close.clone();
                move || match refusal {
                    Some(problem) => view! { <ProblemNote problem /> }.into_any(),
                    None => view! { <ActionForm offer story close /> }.into_any(),
                }
            };
            view! { <Dialog title close>{body()}</Dialog> }.into_any()
        }))
    }
}

#[component]
fn ActionForm(offer: Offer, story: Signal<Story>, close: String) -> impl IntoView {
    let opened_on = story.get_untracked();
    let pauses_first = super::pauses_first(offer, &opened_on);
    let cancels = offer == Offer::Compensate && !pauses_first && super::is_moving(&opened_on);
    let action = if pauses_first { Action::Pause } else { offer.action() };
    let (seen, refusal) = (RwSignal::new(opened_on.clone()), RwSignal::new(None::<Problem>));
    let is_stale =
        Memo::new(move |_| refusal.read().as_ref().is_some_and(|problem| problem.kind == ProblemKind::Stale));
    // Only once the person has been told of a conflict does the form take up the newer revision, and only once.
    let may_catch_up = StoredValue::new(false);
    Effect::watch(move || refusal.track(), move |_, _, _| may_catch_up.set_value(is_stale.get_untracked()), false);
    Effect::new(move || {
        refusal.track();
        if story.read().workflow.revision != seen.read_untracked().workflow.revision && may_catch_up.get_value() {
            may_catch_up.set_value(false);
            seen.set(story.get_untracked());
        }
    });
    let in_doubt = Memo::new(move |_| story.read().current().is_some_and(|call| call.in_doubt));
    let may_state = Memo::new(move |_| {
        story.with(|story| story.workflow.status == Status::Stuck || story.situation.watch.is_some())
    });
    let asks_of_doubt = !pauses_first && matches!(offer, Offer::Fix | Offer::Compensate | Offer::Move);
    let must_state = offer == Offer::Compensate && may_have_no_way_back(&opened_on);
    let is_past_keys = action == Action::Retry && opened_on.situation.stop == Some(Stop::KeysForgotten);
    let needed = match (&opened_on.situation.stop, action) {
        (Some(Stop::Needs(paths) | Stop::ReplyLacks(paths) | Stop::UndoNeeds(paths)), Action::Retry) => paths.clone(),
        (Some(Stop::PayloadFull(_) | Stop::ReplyTooLarge), Action::Retry) => {
            opened_on.situation.values_to_supply.clone()
        }
        (Some(Stop::Condition(path)), Action::Retry) => vec![path.clone()],
        (_, Action::MarkDone) => opened_on.situation.values_to_supply.clone(),
        _ => Vec::new(),
    };
    let to_fix = (offer == Offer::Fix && !pauses_first).then(|| opened_on.to_fix.clone());
    let (used, guarded) = (opened_on.situation.used.clone(), opened_on.situation.guarded.clone());
    let needs_approval = opened_on.situation.needs_approval.contains(&action);
    let (reason_label, confirm) = match action {
        Action::MarkDone => (t!("field-reference"), t!(key("confirm", offer))),
        _ if pauses_first && super::is_moving(&opened_on) => (t!("field-reason"), t!("confirm-pause")),
        _ if pauses_first => (t!("field-reason"), t!("confirm-stop-retries")),
        _ => (t!("field-reason"), t!(key("confirm", offer))),
    };
    view! {
        <Form name="act" class="stack" refusal>
            <Hidden name="id" value=opened_on.workflow.id.to_string() />
            <Hidden name="action" value=action.to_string() />
            {opened_on.situation.movable_to.filter(|_| offer == Offer::Move).map(|version| view! { <Hidden name="version" value=version.to_string() /> })}
            <Hidden name="offer" value={<&str>::from(offer)} />
            {cancels.then(|| view! { <Hidden name="cancel" value="yes" /> })}
            <input type="hidden" name="revision" value=move || seen.read().workflow.revision />
            {move || is_stale.get().then(|| moved_on(&seen.read()))}
            {move || consequences(offer, pauses_first, &seen.read())}
            {move || others_work(action, &seen.read())}
            {needs_approval.then(|| view! { <p class="note busy"><Icon glyph=Glyph::Hand />{t!("approval-needed")}</p> })}
            {to_fix.map(|document| view! { <FixFields document except=needed.clone() used guarded /> })}
            <NewValues paths=needed />
            {move || (asks_of_doubt && in_doubt.get()).then(|| not_applied(may_state.get(), must_state))}
            {is_past_keys.then(|| statement("past_keys", t!("past-keys-statement"), false))}
            <label>
                {reason_label}
                <input name="reason" value=typed("reason") required maxlength="2000" autocomplete="off" autofocus={offer != Offer::Fix} />
            </label>
            <footer>
                <a class="button" href=close data-noscroll>{t!("go-back")}</a>
                <button class="button primary" class:danger=matches!(offer, Offer::Compensate | Offer::Resolve)>
                    {if needs_approval { t!("approval-ask") } else { confirm }}
                </button>
            </footer>
        </Form>
    }
}

/// Where the workflow stands after someone or something else moved it.
fn moved_on(story: &Story) -> impl IntoView + use<> {
    let last_action = story.workflow.timeline.iter().rfind(|entry| entry.detail.reason.is_some());
    let who = last_action.map(|entry| {
        t!(
            "last-action",
            actor = entry.actor.clone().unwrap_or_default(),
            reason = entry.detail.reason.clone().unwrap_or_default()
        )
    });
    view! { <p><StatusPill status=story.workflow.status /> " " {who}</p> }
}

fn consequences(offer: Offer, pauses_first: bool, story: &Story) -> AnyView {
    let situation = &story.situation;
    let step = story.current().map(call_title).unwrap_or_default();
    let is_finished = story.current().is_some_and(|call| call.state == CallState::Done);
    let is_theirs = story.on_temporal().is_some();
    let text = match offer {
        Offer::Retry | Offer::Fix | Offer::Compensate if is_theirs => t!(key("will-temporal", offer), step = step),
        Offer::MarkDone if is_theirs && !pauses_first => t!("will-temporal-mark-done", step = step),
        Offer::Fix | Offer::Compensate if pauses_first && super::is_moving(story) => t!("will-pause-for-approval"),
        Offer::Fix | Offer::Compensate if pauses_first => t!("will-pause-to-check", step = step),
        Offer::Compensate if may_have_no_way_back(story) => t!("will-compensate-if-not-applied", step = step),
        Offer::Compensate if story.workflow.parent.is_some() => t!("will-compensate-whole"),
        Offer::Compensate if super::is_moving(story) => t!("will-cancel"),
        Offer::Retry if situation.is_cancelling => t!("will-go-on-cancelling"),
        Offer::Retry if story.is_at_fork() => t!("will-retry-branches", step = step),
        Offer::MarkDone if story.is_at_fork() => t!("will-go-without-branches", step = step),
        Offer::Skip if story.workflow.parent.is_some() => t!("will-skip-in-branch", step = step),
        Offer::Retry | Offer::Fix | Offer::MarkDone if is_finished => t!("will-go-on", step = step),
        Offer::Retry | Offer::Fix if situation.stop == Some(Stop::KeysForgotten) => t!("will-confirm", step = step),
        Offer::Retry | Offer::Fix if situation.watch.is_some() => t!("will-retry-row", step = step),
        Offer::Retry | Offer::Fix if story.current().is_some_and(|call| call.kind == model::flow::Kind::Wait) => {
            t!("will-wait", step = step)
        }
        Offer::Retry if story.current().is_some_and(|call| call.is_pending) => t!("will-wait-for-answer", step = step),
        Offer::Move => t!("will-move", from = story.workflow.version, to = situation.movable_to.unwrap_or_default()),
        Offer::MarkDone if pauses_first => t!("will-stop-retries", step = step),
        Offer::Compensate if situation.undo_plan.is_empty() => t!("will-undo-nothing"),
        Offer::Resolve if !situation.facts.iter().any(|fact| fact.outstanding) => t!("will-resolve-clean"),
        _ => t!(key("will", offer), step = step),
    };
    let undo = |plan: &UndoPlan| {
        let title = viewer().language.op_title(plan.kind, Op::Undo, &plan.step_title, plan.title.as_ref());
        if plan.by_hand { t!("undo-by-hand", step = title) } else { title }
    };
    let items: Vec<String> = match offer {
        Offer::Compensate if !is_theirs && !pauses_first => situation.undo_plan.iter().map(undo).collect(),
        Offer::Resolve => situation.facts.iter().filter(|fact| fact.outstanding).map(sentence).collect(),
        _ => Vec::new(),
    };
    let list = (!items.is_empty())
        .then(|| view! { <ol>{items.into_iter().map(|item| view! { <li>{item}</li> }).collect_view()}</ol> });
    let is_pause = offer == Offer::Pause || pauses_first;
    let holds = (is_pause && situation.facts.iter().any(|fact| fact.held_until.is_some()))
        .then(|| view! { <p>{t!("will-pause-holds")}</p> });
    view! { <div class="will"><p>{text}</p>{list}{holds}</div> }.into_any()
}

fn may_have_no_way_back(story: &Story) -> bool {
    story.situation.unavailable.iter().any(|it| it.why == WhyNot::MaybeNoWayBack)
}

/// Warns of a colleague's pause that the action would end, or of a request for approval that it would make void.
fn others_work(action: Action, Story { situation, .. }: &Story) -> AnyView {
    let me = viewer().user.as_ref().map(|user| user.name.clone()).unwrap_or_default();
    let ends_pause = !matches!(action, Action::Pause | Action::Move);
    let pause = situation.pause.as_ref().filter(|pause| ends_pause && pause.author != me).map(|pause| {
        let (actor, text) = (pause.author.as_str(), pause.text.as_str());
        view! {
            <div class="note warn stack">
                <p><Icon glyph=Glyph::Pause /> " " {t!("ends-pause", actor = actor, text = text)}</p>
                {statement("ends_pause", t!("ends-pause-statement", actor = actor), true)}
            </div>
        }
    });
    let request = situation.approval.as_ref().filter(|approval| !approval.has_lapsed).map(|approval| {
        view! { <p class="note warn"><Icon glyph=Glyph::Hand />{t!("voids-request", actor = approval.asked_by.as_str())}</p> }
    });
    view! { {pause} {request} }.into_any()
}

/// While tries still go out, nobody can know that none was applied.
fn not_applied(may_state: bool, must_state: bool) -> impl IntoView {
    view! {
        <div class="note warn stack">
            <p><Icon glyph=Glyph::Question /> " " {if must_state { t!("doubt-warning-no-undo") } else { t!("doubt-warning") }}</p>
            {may_state.then(|| statement("not_applied", t!("doubt-statement"), must_state))}
        </div>
    }
}

fn statement(name: &'static str, text: String, is_required: bool) -> AnyView {
    view! { <label class="check"><input type="checkbox" name=name value="yes" required=is_required checked=typed(name).is_some() />{text}</label> }.into_any()
}
