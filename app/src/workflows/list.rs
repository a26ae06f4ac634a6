//! The list of workflows, which is also where a search with several matches lands.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    search::PARTIAL_MATCHES,
    status::Status,
    view::{Facets, Page, WorkflowSummary},
};
use serde::{Deserialize, Serialize};

use crate::{
    clock::{Moment, age, length, now},
    components::{Empty, StatusPill, Steady, live_page, money, number},
    filters::Filters,
    viewer::{href, viewer},
    visit::Failed,
    wording::link_to,
    words::{key, own},
};

const FILTERS: &[&str] =
    &["q", "status", "flow", "source", "step", "ran", "failed", "compensated_by", "within", "since", "until", "after"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    filters: Filters,
    facets: Facets,
    page: Page<WorkflowSummary>,
}

#[server(prefix = "/console", endpoint = "workflows", input = Json)]
async fn read_workflows(filters: Filters) -> Result<Listing, Failed> {
    let visit = expect_context::<crate::Visit>();
    crate::visit::as_caller(|desk, caller| async move {
        let filter = filters.read(desk.clock.now())?;
        let (page, facets) = visit.shared(filters.clone(), desk.search.list_with_facets(&caller, &filter)).await?;
        Ok(Listing { facets, page, filters })
    })
    .await
}

#[component]
pub fn ListPage() -> impl IntoView {
    let filters = Filters::of_address(|| "/workflows".to_owned(), FILTERS);
    live_page(filters, read_workflows, |listing| {
        let Listing { filters, facets, .. } = listing.get_untracked();
        let title = match filters.get("q") {
            "" if !filters.get("step").is_empty() => t!("list-at-step", step = filters.get("step")),
            "" if !filters.get("failed").is_empty() => t!("list-failed-step", step = filters.get("failed")),
            "" if !filters.get("ran").is_empty() => t!("list-ran-step", step = filters.get("ran")),
            "" if !filters.get("compensated_by").is_empty() => t!("list-compensated-by"),
            "" => t!("nav-workflows"),
            typed => t!("list-matching", typed = typed),
        };
        let period = filters.period();
        let cause = Some(filters.get("compensated_by")).filter(|id| !id.is_empty());
        let cause = cause.map(|id| view! { <a href=crate::wording::cause_href(id)>{t!("cause-history")}</a> });
        let is_cut = Memo::new(move |_| listing.read().page.is_cut);
        view! {
            <Title text=title.clone() />
            <header class="heading"><div class="title"><h1>{title}</h1>{period}{cause}</div><Narrowing filters facets /></header>
            <crate::alerts::Alerts about=model::view::AlertSubject::Workflows />
            {move || is_cut.get().then(|| view! { <p class="note warn" role="status">{t!("list-is-cut", count = number(PARTIAL_MATCHES as i64))}</p> })}
            {move || statuses(&listing.read())}
            <Steady>{move || rows(&listing.read())}</Steady>
        }
        .into_any()
    })
}

fn statuses(Listing { filters, facets, .. }: &Listing) -> impl IntoView + use<> {
    let chip = |status: Option<Status>, count: i64, is_capped: bool| {
        let value = status.map_or("", Into::into);
        let label = status.map_or_else(|| t!("filter-all"), |status| t!(key("status", status)));
        let count = if is_capped { format!("{}+", number(count)) } else { number(count) };
        filters.chip("status", value, label, Some(count))
    };
    let all = chip(
        None,
        facets.counts.iter().map(|(_, count)| count).sum(),
        facets.counts.iter().any(|(_, count)| *count >= facets.cap),
    );
    let each =
        facets.counts.iter().map(|&(status, count)| chip(Some(status), count, count >= facets.cap)).collect_view();
    view! { <nav class="chips" aria-label=t!("column-status")>{all}{each}</nav> }
}

#[component]
fn Narrowing(filters: Filters, facets: Facets) -> impl IntoView {
    let named = |names: Vec<String>| names.into_iter().map(|name| (name.clone(), name)).collect();
    view! {
        <form class="filters" action=href("/workflows")>
            {filters.hidden(&["flow", "source", "within"])}
            {filters.select("flow", t!("filter-any-flow"), named(facets.flows))}
            {filters.select("source", t!("filter-any-source"), named(facets.sources))}
            {filters.select_period()}
            <button class="button">{t!("filter-apply")}</button>
            {filters.export()}
        </form>
    }
}

fn rows(Listing { filters, page, .. }: &Listing) -> AnyView {
    if page.items.is_empty() {
        return match filters.is_empty() {
            true => view! { <NoWorkflows /> }.into_any(),
            false => view! {
                <Empty title=t!("list-no-match") advice=t!("list-no-match-advice")>
                    <a href=href("/workflows")>{t!("list-show-all")}</a>
                </Empty>
            }
            .into_any(),
        };
    }
    view! {
        <section class="card">
            <table class="rows">
                <thead>
                    <tr>
                        <th>{t!("column-workflow")}</th>
                        <th>{t!("column-status")}</th>
                        <th class="wide">{t!("column-where")}</th>
                        <th class="end">{t!("column-amount")}</th>
                        <th>{t!("column-started")}</th>
                        <th>{t!("column-took")}</th>
                    </tr>
                </thead>
                <tbody>{page.items.iter().map(row).collect_view()}</tbody>
            </table>
            {filters.paging(page.next.as_deref())}
        </section>
    }
    .into_any()
}

fn row(workflow: &WorkflowSummary) -> impl IntoView + use<> {
    let (started_at, ended_at, has_ended) = (workflow.started_at, workflow.ended_at, workflow.status.has_ended());
    let (place, detail) = match &workflow.cause {
        Some(cause) => {
            let language = viewer().language;
            (Some(language.cause_title(cause, workflow.step_title.as_ref())), Some(language.cause_detail(cause)))
        }
        None => (workflow.step_title.as_ref().map(own).or(workflow.step.clone()), None),
    };
    view! {
        <tr>
            <td class="name numbered">{link_to(workflow)}</td>
            <td><StatusPill status=workflow.status /></td>
            <td>{place} " " <small class="quiet">{detail}</small></td>
            <td class="figure end" class:none=workflow.amount.is_none()>{money(workflow.amount.as_ref())}</td>
            <td class="figure" data-label=t!("column-started")><Moment at=started_at />{workflow.first_seen.then(|| view! { <span class="quiet">" " {t!("first-seen")}</span> })}</td>
            <td class="figure" data-label=t!("column-took")>
                {move || match ended_at {
                    Some(end) => length(end - started_at),
                    None if has_ended => "—".to_owned(),
                    None => t!("so-far", length = age(now() - started_at)),
                }}
            </td>
        </tr>
    }
}

#[component]
fn NoWorkflows() -> impl IntoView {
    let command = format!(
        "curl -H \"Authorization: Bearer $(sagadesk token create shop --role service)\" \\\n  \
         -d '{{\"flow\": \"order\", \"key\": \"1042\", \"payload\": {{\"order_id\": 1042}}}}' \\\n  $ADDRESS{}",
        href("/api/v1/workflows")
    );
    view! {
        <Empty title=t!("list-none") advice=t!("list-none-advice")>
            <pre>{command}</pre>
        </Empty>
    }
}
