//! The queue: what needs a person, most urgent first, grouped by cause.

use std::collections::BTreeSet;

use leptos::{ev, prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Right,
    ids::WorkflowId,
    view::{CaseFilter, Queue},
};
use serde::{Deserialize, Serialize};

use super::{CaseDialog, group::group, keyboard, row::name_of_row};
use crate::{
    bulk::BulkDialog,
    components::{Glyph, Icon, Outcome, Steady, live_page, number},
    filters::Filters,
    viewer::{href, href_with, viewer},
    visit::Failed,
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
        let filter = filters.for_queue().read(desk.clock.now())?;
        let queue = if is_refresh {
            desk.cases.shared_queue(&caller, &filter, &desk.cache).await?
        } else {
            desk.cases.queue(&caller, &filter).await?
        };
        Ok(Board { queue, assignees: desk.cases.assignees(&caller).await?, filters })
    })
    .await
}

#[component]
pub fn QueuePage() -> impl IntoView {
    let filters = Filters::of_address(|| "/queue".to_owned(), FILTERS);
    let page = live_page(filters, read_queue, |board| {
        let (selection, filters) = (Selection::default(), board.read_untracked().filters.clone());
        let export = filters.for_queue().export();
        let is_empty = Memo::new(move |_| board.read().queue.groups.is_empty());
        Effect::new(|| {
            let listeners = [
                window_event_listener(ev::keydown, keyboard::on_key),
                window_event_listener(ev::click, keyboard::on_click),
            ];
            on_cleanup(|| listeners.into_iter().for_each(WindowListenerHandle::remove));
        });
        view! {
            <Title text=t!("nav-queue") />
            <header class="heading">
                <div class="title"><h1>{t!("nav-queue")}</h1>{move || tabs(&board.read())}</div>
                {export}
            </header>
            <Outcome />
            <Steady>{move || if is_empty.get() { empty(&board.read().queue) } else { untrack(|| table(board, selection)) }}</Steady>
            {viewer().may(Right::Act).then(|| view! { <SelectionActions filters /> })}
            <div class="spread">
                {move || (!is_empty.get()).then(keyboard::legend)}
                {viewer().may(Right::Act).then(|| view! { <a href=href("/bulk")>{t!("bulk-recent")}</a> })}
            </div>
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
    name_of_row(rows.find(|row| row.case.as_ref().is_some_and(|case| case.id == id))?)
}

/// The rows' boxes belong to this form, so a selection works without scripts too. It shows once one is ticked.
#[component]
fn SelectionActions(filters: Filters) -> impl IntoView {
    view! {
        <form id="selection" class="actions card" action=href("/queue")>
            {filters.hidden(&[])}
            <button class="button" name="ticked" value="retry">{t!("queue-retry-ticked")}</button>
            <button class="button" name="ticked" value="compensate">{t!("queue-compensate-ticked")}</button>
        </form>
    }
}

/// How much waits, and who has the worst of it.
fn summary(queue: &Queue) -> impl IntoView + use<> {
    let (causes, shown) = (queue.causes, number(queue.causes));
    let waiting = match viewer().language.totals(&queue.at_stake) {
        Some(amount) => t!("queue-at-stake", amount = amount, causes = causes, shown = shown),
        None => t!("queue-waiting", count = number(queue.matching), causes = causes, shown = shown),
    };
    let highest = queue
        .highest
        .as_ref()
        .map(|(team, count)| t!("queue-highest", team = team.as_str(), count = *count, shown = number(*count)));
    let is_partial = !queue.at_stake.sums.is_empty() && queue.at_stake.without_amount > 0;
    let uncounted = is_partial.then(|| t!("queue-uncounted", count = number(queue.at_stake.without_amount)));
    view! { <p class="at-stake"><b>{waiting}</b> " " {highest} " " <span class="quiet">{uncounted}</span></p> }
}

/// Causes are folded, unless the queue is narrowed or has only one.
fn table(board: Signal<Board>, selection: Selection) -> AnyView {
    let ids = move || board.read().queue.groups.iter().map(|group| group.id.clone()).collect::<Vec<_>>();
    let each = move |id: String| {
        let (filters, causes) = board.with_untracked(|board| (board.filters.clone(), board.queue.causes));
        let (wanted, is_open) = (id.clone(), causes == 1 || !filters.is_empty());
        let found = Memo::new(move |_| board.read().queue.groups.iter().find(|group| group.id == wanted).cloned());
        group(id, found, filters, is_open, selection)
    };
    let unshown = move || {
        let more = board.with(|board| board.queue.causes - board.queue.groups.len() as i64);
        (more > 0).then(|| view! { <p class="quiet">{t!("queue-more-causes", count = number(more))}</p> })
    };
    view! {
        {move || summary(&board.read().queue)}
        <section class="card queue">
            <table class="rows">
                <thead>
                    <tr>
                        <th>{t!("column-cause")}</th>
                        <th>{t!("column-status")}</th>
                        <th class="end">{t!("column-count")}</th>
                        <th class="end">{t!("column-amount")}</th>
                        <th>{t!("column-oldest-case")}</th>
                        <th>{t!("column-escalation")}</th>
                        <th>{t!("case-owner")}</th>
                        <th><span class="unseen">{t!("actions-label")}</span></th>
                    </tr>
                </thead>
                <For each=ids key=String::clone children=each />
            </table>
        </section>
        {unshown}
    }
    .into_any()
}

fn empty(queue: &Queue) -> AnyView {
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
