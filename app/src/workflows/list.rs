//! The list of workflows, which is also where a search with several matches lands.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_query_map;
use model::{
    status::Status,
    view::{COUNT_CAP, Facets, Page, WorkflowSummary},
};
use serde::{Deserialize, Serialize};

use super::wording::{cause_detail, cause_title, name_of};
use crate::{
    clock::{Moment, age, length, now},
    components::StatusPill,
    door::Failed,
    forms::Hidden,
    live::{Steady, live_page},
    viewer::{href, href_with},
    words::{key, own},
};

const FILTERS: [&str; 8] = ["q", "status", "flow", "source", "within", "since", "until", "after"];
const PERIODS: [&str; 4] = ["1h", "24h", "7d", "30d"];

/// The filters as the address has them, in the order of [`FILTERS`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filters([String; 8]);

impl Filters {
    fn get(&self, name: &str) -> &str {
        FILTERS.iter().position(|filter| *filter == name).map_or("", |index| &self.0[index])
    }

    /// The address with one filter changed. Any other change goes back to the first page.
    fn link(&self, name: &str, value: &str) -> String {
        let value_of = |filter: &str| {
            if filter == name {
                value
            } else if filter == "after" {
                ""
            } else {
                self.get(filter)
            }
        };
        href_with("/workflows", &FILTERS.map(|filter| (filter, value_of(filter))))
    }

    #[cfg(feature = "ssr")]
    fn parsed<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, model::problem::Problem> {
        let wrong = |_| model::problem::Problem::invalid(format!("The address has a wrong `{name}`. Remove it."));
        Some(self.get(name)).filter(|text| !text.is_empty()).map(|text| text.parse().map_err(wrong)).transpose()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    filters: Filters,
    facets: Facets,
    page: Page<WorkflowSummary>,
}

#[server(prefix = "/console", endpoint = "workflows", input = Json)]
async fn read_workflows(filters: Filters) -> Result<Listing, Failed> {
    crate::door::through(|engine, caller| async move {
        let within: Option<model::time::Span> = filters.parsed("within")?;
        let filter = model::view::WorkflowFilter {
            q: filters.parsed("q")?,
            status: filters.parsed("status")?,
            flow: filters.parsed("flow")?,
            source: filters.parsed("source")?,
            since: within.map(|span| span.before(engine.now())).or(filters.parsed("since")?),
            until: filters.parsed("until")?,
            after: filters.parsed("after")?,
            limit: None,
        };
        Ok(Listing {
            facets: engine.facets(&caller, &filter).await?,
            page: engine.workflows(&caller, &filter).await?,
            filters,
        })
    })
    .await
}

#[component]
pub fn ListPage() -> impl IntoView {
    let query = use_query_map();
    let filters = Memo::new(move |_| Filters(FILTERS.map(|name| query.read().get(name).unwrap_or_default())));
    live_page(filters, read_workflows, |listing| {
        let Listing { filters, facets, .. } = listing.get_untracked();
        let title = match filters.get("q") {
            "" => t!("nav-workflows"),
            typed => t!("list-matching", typed = typed),
        };
        view! {
            <Title text=title.clone() />
            <header class="heading"><h1>{title}</h1><Narrowing filters facets /></header>
            <crate::alerts::Alerts about=model::view::AlertSubject::Workflows />
            {move || statuses(&listing.read())}
            <Steady>{move || rows(&listing.read())}</Steady>
        }
        .into_any()
    })
}

fn statuses(Listing { filters, facets, .. }: &Listing) -> impl IntoView + use<> {
    let chip = |status: Option<Status>, count: i64| {
        let value = status.map_or("", Into::into);
        let label = status.map_or_else(|| t!("filter-all"), |status| t!(key("status", status)));
        let count = if count >= COUNT_CAP { format!("{COUNT_CAP}+") } else { count.to_string() };
        let is_current = (filters.get("status") == value).then_some("true");
        view! { <a class="chip" href=filters.link("status", value) aria-current=is_current>{label} " " <b>{count}</b></a> }
    };
    let all = chip(None, facets.counts.iter().map(|(_, count)| count).sum());
    let each = facets.counts.iter().map(|&(status, count)| chip(Some(status), count)).collect_view();
    view! { <nav class="chips" aria-label=t!("column-status")>{all}{each}</nav> }
}

#[component]
fn Narrowing(filters: Filters, facets: Facets) -> impl IntoView {
    let select = |name: &'static str, any: String, options: Vec<(String, String)>| {
        let option = |(value, label): (String, String)| {
            let is_selected = filters.get(name) == value;
            view! { <option value=value selected=is_selected>{label}</option> }
        };
        let options = [(String::new(), any.clone())].into_iter().chain(options).map(option).collect_view();
        view! { <select name=name aria-label=any>{options}</select> }
    };
    let named = |names: Vec<String>| names.into_iter().map(|name| (name.clone(), name)).collect();
    let kept = ["q", "status", "since", "until"].into_iter().filter(|name| !filters.get(name).is_empty());
    view! {
        <form class="filters" action=href("/workflows")>
            {kept.map(|name| view! { <Hidden name value=filters.get(name) /> }).collect_view()}
            {select("flow", t!("filter-any-flow"), named(facets.flows))}
            {select("source", t!("filter-any-source"), named(facets.sources))}
            {select("within", t!("filter-any-time"), PERIODS.map(|span| (span.to_owned(), t!(format!("period-{span}")))).into())}
            <button class="button">{t!("filter-apply")}</button>
        </form>
    }
}

fn rows(Listing { filters, page, .. }: &Listing) -> AnyView {
    if page.items.is_empty() {
        return match filters.0.iter().all(String::is_empty) {
            true => view! { <NoWorkflows /> }.into_any(),
            false => view! {
                <section class="card empty">
                    <h2>{t!("list-no-match")}</h2>
                    <p>{t!("list-no-match-advice")}</p>
                    <a href=href("/workflows")>{t!("list-show-all")}</a>
                </section>
            }
            .into_any(),
        };
    }
    let newest =
        (!filters.get("after").is_empty()).then(|| view! { <a href=filters.link("after", "")>{t!("page-newest")}</a> });
    let older = page.next.as_ref().map(|next| view! { <a href=filters.link("after", next)>{t!("page-older")}</a> });
    view! {
        <section class="card">
            <table class="rows">
                <thead>
                    <tr>
                        <th>{t!("column-workflow")}</th>
                        <th>{t!("column-status")}</th>
                        <th class="wide">{t!("column-where")}</th>
                        <th>{t!("column-started")}</th>
                        <th>{t!("column-took")}</th>
                    </tr>
                </thead>
                <tbody>{page.items.iter().map(row).collect_view()}</tbody>
            </table>
            <p class="paging">{newest}{older}</p>
        </section>
    }
    .into_any()
}

fn row(workflow: &WorkflowSummary) -> impl IntoView + use<> {
    let (started_at, ended_at) = (workflow.started_at, workflow.ended_at);
    let (place, detail) = match &workflow.cause {
        Some(cause) => (Some(cause_title(cause, workflow.step_title.as_ref())), Some(cause_detail(cause))),
        None => (workflow.step_title.as_ref().map(own).or(workflow.step.clone()), None),
    };
    view! {
        <tr>
            <td class="name"><a href=href(&format!("/workflows/{}", workflow.id))>{name_of(workflow)}</a></td>
            <td><StatusPill status=workflow.status /></td>
            <td>{place} " " <span class="quiet">{detail}</span></td>
            <td class="figure" data-label=t!("column-started")><Moment at=started_at />{workflow.first_seen.then(|| view! { <span class="quiet">" " {t!("first-seen")}</span> })}</td>
            <td class="figure" data-label=t!("column-took")>
                {move || ended_at.map_or_else(|| t!("so-far", length = age(now() - started_at)), |end| length(end - started_at))}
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
        <section class="card empty">
            <h2>{t!("list-none")}</h2>
            <p>{t!("list-none-advice")}</p>
            <pre>{command}</pre>
        </section>
    }
}
