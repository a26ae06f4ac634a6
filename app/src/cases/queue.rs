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
    bulk::BulkDialog,
    components::{Glyph, Icon, Outcome, number},
    filters::Filters,
    live::{Steady, live_page},
    viewer::{href, href_with, viewer},
    visit::Failed,
    workflows::wording::name_of,
};

const FILTERS: &[&str] = &["cause", "owner", "team", "flow", "source", "late", "snoozed", "approval"];

/// The ticked workflows. Kept by id, so that a tick stays with its workflow when rows move.
pub type Selection = RwSignal<BTreeSet<WorkflowId>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Board {
    filters: Filters,
    queue: Queue,
    assignees: Vec<String>,
}

#[server(prefix = "/console", endpoint = "queue", input = Json)]
async fn read_queue(filters: Filters) -> Result<Board, Failed> {
    let is_refresh = expect_context::<crate::Visit>().is_refresh;
    crate::visit::as_caller(|desk, caller| async move {
        let filter = in_effect(&filters).read(desk.clock.now())?;
        let queue = if is_refresh {
            desk.cases.shared_queue(&caller, &filter, &desk.cache).await?
        } else {
            desk.cases.queue(&caller, &filter).await?
        };
        Ok(Board { queue, assignees: desk.cases.assignees(&caller).await?, filters })
    })
    .await
}

/// Snoozed cases are out of sight unless asked for.
pub fn in_effect(filters: &Filters) -> Filters {
    if filters.get("snoozed").is_empty() { filters.with(&[("snoozed", "false")]) } else { filters.clone() }
}

#[component]
pub fn QueuePage() -> impl IntoView {
    let filters = Filters::of_address(|| "/queue".to_owned(), FILTERS);
    let page = live_page(filters, read_queue, |board| {
        let (selection, filters) = (Selection::default(), board.read_untracked().filters.clone());
        let export = in_effect(&filters).export();
        view! {
            <Title text=t!("nav-queue") />
            <header class="heading">
                <div class="title"><h1>{t!("nav-queue")}</h1>{move || tabs(&board.read())}</div>
                <div class="actions">
                    {viewer().may(Right::Act).then(|| view! { <SelectionActions selection filters /> })}
                    {export}
                </div>
            </header>
            <Outcome />
            <Steady>{move || groups(&board.read(), selection)}</Steady>
            {viewer().may(Right::Act).then(|| view! { <p><a href=href("/bulk")>{t!("bulk-recent")}</a></p> })}
            <CaseDialog assignees=Signal::derive(move || board.read().assignees.clone())
                name_of_case=Callback::new(move |id| name_of_case(&board.read_untracked().queue, id)) />
        }
        .into_any()
    });
    view! { {page} <BulkDialog filters /> }
}

fn tabs(Board { filters, queue, .. }: &Board) -> impl IntoView + use<> {
    let me = viewer().user.as_ref().map(|user| user.name.clone()).unwrap_or_default();
    let tab = |label: String, count: i64, filter: (&str, &str)| {
        let address = href_with("/queue", &[filter]);
        let is_current = (address == filters.link(&[])).then_some("true");
        view! { <a class="chip" href=address aria-current=is_current>{label} " " <b>{number(count)}</b></a> }
    };
    view! {
        <nav class="chips" aria-label=t!("queue-tabs")>
            {tab(t!("filter-all"), queue.open_cases + queue.not_yet_late - queue.snoozed, ("", ""))}
            {viewer().may(Right::Act).then(|| tab(t!("queue-mine"), queue.mine, ("owner", &me)))}
            {tab(t!("queue-nobodys"), queue.nobodys, ("owner", CaseFilter::NOBODY))}
            {tab(t!("queue-snoozed"), queue.snoozed, ("snoozed", "true"))}
            {(queue.to_approve > 0).then(|| tab(t!("queue-to-approve"), queue.to_approve, ("approval", "true")))}
            {narrowing(filters, &me).map(|words| view! { <span class="chip" aria-current="true">{words} " " <b>{number(queue.matching)}</b></span> })}
        </nav>
    }
}

/// What the queue is narrowed to, unless that is one of its tabs.
fn narrowing(filters: &Filters, me: &str) -> Option<String> {
    let is_tab = |(name, value): (&str, &str)| filters.with(&[(name, "")]).is_empty() && filters.get(name) == value;
    let tabs = [("", ""), ("owner", me), ("owner", CaseFilter::NOBODY), ("snoozed", "true"), ("approval", "true")];
    if tabs.into_iter().any(is_tab) {
        return None;
    }
    let named = |name: &str| match filters.get(name) {
        "" => None,
        CaseFilter::NOBODY => Some(format!("{}: {}", t!(format!("column-{name}")), t!("case-nobody"))),
        value => Some(format!("{}: {value}", t!(format!("column-{name}")))),
    };
    let switches = [
        (filters.get("late") == "true").then(|| t!("figure-open")),
        (filters.get("approval") == "true").then(|| t!("queue-to-approve")),
        (!filters.get("cause").is_empty()).then(|| t!("queue-one-cause")),
    ];
    let words: Vec<String> =
        switches.into_iter().chain(["team", "owner", "flow", "source"].map(named)).flatten().collect();
    Some(if words.is_empty() { t!("queue-shown") } else { words.join(" · ") })
}

fn name_of_case(queue: &Queue, id: i64) -> Option<String> {
    let mut rows = queue.groups.iter().flat_map(|group| &group.rows);
    let row = rows.find(|row| row.case.as_ref().is_some_and(|case| case.id == id))?;
    let message = || row.message.as_ref().map(|message| format!("{} {}", message.topic, message.key));
    row.workflow.as_ref().map(name_of).or_else(message).or_else(|| Some(row.transaction.as_ref()?.gid.clone()))
}

/// The rows' boxes belong to this form, so a selection works without scripts too.
#[component]
fn SelectionActions(selection: Selection, filters: Filters) -> impl IntoView {
    let is_idle = move || crate::live::live().is_hydrated.get() && selection.read().is_empty();
    view! {
        <form id="selection" class="actions" action=href("/queue")>
            {filters.hidden(&[])}
            <button class="button" name="ticked" value="retry" disabled=is_idle>{t!("queue-retry-ticked")}</button>
            <button class="button" name="ticked" value="compensate" disabled=is_idle>{t!("queue-compensate-ticked")}</button>
        </form>
    }
}

fn groups(Board { filters, queue, .. }: &Board, selection: Selection) -> AnyView {
    if !queue.groups.is_empty() {
        return queue.groups.iter().map(|each| group(each, filters, selection)).collect_view().into_any();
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
