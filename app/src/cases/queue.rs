//! The queue: what needs a person, most urgent first, grouped by cause.

use std::collections::BTreeSet;

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Right,
    ids::WorkflowId,
    view::{CaseFilter, Queue},
};
use serde::{Deserialize, Serialize};

use super::{CaseDialog, group::group};
use crate::{
    components::{Glyph, Icon, Outcome, number},
    door::Failed,
    live::{Steady, live_page},
    viewer::{href, href_with, parameter, viewer},
};

/// The ticked workflows. Kept by id, so that a tick stays with its workflow when rows move.
pub type Selection = RwSignal<BTreeSet<WorkflowId>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Board {
    filter: CaseFilter,
    queue: Queue,
    assignees: Vec<String>,
}

#[server(prefix = "/console", endpoint = "queue", input = Json)]
async fn read_queue(filter: CaseFilter) -> Result<Board, Failed> {
    crate::door::through(|engine, caller| async move {
        Ok(Board { queue: engine.queue(&caller, &filter).await?, assignees: engine.assignees(&caller).await?, filter })
    })
    .await
}

#[component]
pub fn QueuePage() -> impl IntoView {
    let [cause, owner, team, flow, late, snoozed] =
        ["cause", "owner", "team", "flow", "late", "snoozed"].map(parameter);
    let given = |parameter: Memo<String>| Some(parameter.get()).filter(|text| !text.is_empty());
    let filter = Memo::new(move |_| CaseFilter {
        cause: given(cause),
        owner: given(owner),
        team: given(team),
        flow: given(flow),
        late: late.read().parse().ok(),
        // Snoozed cases are out of sight unless asked for; `any` shows both kinds.
        snoozed: given(snoozed).map_or(Some(false), |text| text.parse().ok()),
        after: None,
    });
    live_page(filter, read_queue, |board| {
        let selection = Selection::default();
        view! {
            <Title text=t!("nav-queue") />
            <header class="heading">
                <div class="title"><h1>{t!("nav-queue")}</h1>{move || tabs(&board.read())}</div>
                {viewer().may(Right::Act).then(|| view! { <SelectionActions selection /> })}
            </header>
            <Outcome />
            <Steady>{move || groups(&board.read(), selection)}</Steady>
            <CaseDialog assignees=Signal::derive(move || board.read().assignees.clone()) />
        }
        .into_any()
    })
}

fn tabs(Board { filter, queue, .. }: &Board) -> impl IntoView + use<> {
    let me = viewer().user.as_ref().map(|user| user.name.clone()).unwrap_or_default();
    let tab = |label: String, count: i64, owner: &str, snoozed: bool| {
        let shown = CaseFilter {
            owner: Some(owner.to_owned()).filter(|owner| !owner.is_empty()),
            snoozed: Some(snoozed),
            ..CaseFilter::default()
        };
        let address = href_with("/queue", &[("owner", owner), ("snoozed", if snoozed { "true" } else { "" })]);
        view! { <a class="chip" href=address aria-current=(shown == *filter).then_some("true")>{label} " " <b>{number(count)}</b></a> }
    };
    let other_owner = filter.owner.clone().filter(|owner| ![&*me, CaseFilter::NOBODY].contains(&&**owner));
    let narrowed = [other_owner, filter.team.clone(), filter.flow.clone()].into_iter().flatten();
    view! {
        <nav class="chips" aria-label=t!("queue-tabs")>
            {tab(t!("filter-all"), queue.open_cases + queue.not_yet_late - queue.snoozed, "", false)}
            {viewer().may(Right::Act).then(|| tab(t!("queue-mine"), queue.mine, &me, false))}
            {tab(t!("queue-nobodys"), queue.nobodys, CaseFilter::NOBODY, false)}
            {tab(t!("queue-snoozed"), queue.snoozed, "", true)}
            {narrowed.map(|name| view! { <span class="chip" aria-current="true">{name}</span> }).collect_view()}
        </nav>
    }
}

/// The rows' boxes belong to this form, so a selection works without scripts too.
#[component]
fn SelectionActions(selection: Selection) -> impl IntoView {
    let is_idle = move || crate::live::live().is_hydrated.get() && selection.read().is_empty();
    view! {
        <form id="selection" class="actions" action=href("/bulk/new")>
            <button class="button" name="action" value="retry" disabled=is_idle>{t!("queue-retry-ticked")}</button>
            <button class="button" name="action" value="compensate" disabled=is_idle>{t!("queue-compensate-ticked")}</button>
        </form>
    }
}

fn groups(Board { filter, queue, .. }: &Board, selection: Selection) -> AnyView {
    if !queue.groups.is_empty() {
        return queue.groups.iter().map(|each| group(each, filter, selection)).collect_view().into_any();
    }
    let is_all_clear = queue.open_cases + queue.not_yet_late == 0;
    view! {
        <section class="card empty">
            <h2 class="good"><Icon glyph=Glyph::Check /> " " {if is_all_clear { t!("queue-empty") } else { t!("queue-none-here") }}</h2>
            <p>{t!("queue-empty-advice")}</p>
            <a href=href("/workflows")>{t!("list-show-all")}</a>
        </section>
    }
    .into_any()
}
