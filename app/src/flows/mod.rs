//! Flows: what each does, and which versions workflows are still on.

mod diagram;

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::{
    access::Right,
    view::{FlowView, VersionView},
};

use crate::{
    bulk::BulkDialog,
    clock::Moment,
    components::{Empty, Steady, Table, live_page, number},
    filters::Filters,
    viewer::{href, href_with, viewer},
    visit::Failed,
    words::own,
    workflows::change,
};

#[server(prefix = "/console", endpoint = "flows", input = Json)]
async fn read_flows() -> Result<Vec<FlowView>, Failed> {
    crate::visit::as_caller(|desk, caller| async move { desk.flows.list(&caller).await }).await
}

#[server(prefix = "/console", endpoint = "flow", input = Json)]
async fn read_flow(name: String, version: Option<i32>) -> Result<FlowView, Failed> {
    crate::visit::as_caller(|desk, caller| async move { desk.flows.show_with_figures(&caller, &name, version).await })
        .await
}

#[component]
pub fn FlowsPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_flows(),
        |flows| {
            let cards = move || match flows.get() {
                none if none.is_empty() => {
                    view! { <Empty title=t!("flows-none") advice=t!("flows-none-advice") /> }.into_any()
                }
                all => view! { <div class="flows">{all.iter().map(card).collect_view()}</div> }.into_any(),
            };
            view! { <Title text=t!("nav-flows") /><header class="heading"><h1>{t!("nav-flows")}</h1></header>{cards} }
                .into_any()
        },
    )
}

fn card(flow: &FlowView) -> impl IntoView + use<> {
    let open = |is_old: bool| {
        flow.versions.iter().filter(|it| !is_old || it.version != flow.current).map(|it| it.open).sum::<i64>()
    };
    view! {
        <section class="card stack">
            <header class="title">
                <h2><a href=href(&format!("/flows/{}", flow.name))>{own(&flow.title)}</a></h2>
                <span class="quiet">{facts(flow)} " · " {t!("flow-open", count = number(open(false)))}</span>
                {(open(true) > 0).then(|| view! { <span class="pill warn">{t!("flow-on-older", count = number(open(true)))}</span> })}
            </header>
            {diagram::diagram(flow, false)}
        </section>
    }
}

fn facts(flow: &FlowView) -> String {
    let facts = t!("flow-facts", name = flow.name.as_str(), version = flow.version, paths = flow.failure_paths);
    if flow.is_retired { format!("{} · {facts}", t!("flow-retired")) } else { facts }
}

#[component]
pub fn FlowPage() -> impl IntoView {
    let path = use_params_map();
    let name = move || path.read().get("name").unwrap_or_default();
    let filters = Filters::of_address(move || format!("/flows/{}", name()), &["version"]);
    let key = Memo::new(move |_| (name(), filters.read().get("version").parse().ok()));
    let page = live_page(
        key,
        |(name, version)| read_flow(name, version),
        |flow| {
            let title = own(&flow.read_untracked().title);
            view! {
                <Title text=title.clone() />
                <header class="title"><h1>{title}</h1><span class="quiet">{move || facts(&flow.read())}</span></header>
                <section class="card"><Steady>{move || diagram::diagram(&flow.read(), true)}</Steady></section>
                <Steady>{move || versions(&flow.read())}</Steady>
            }
            .into_any()
        },
    );
    view! { {page} <BulkDialog filters /> }
}

fn versions(flow: &FlowView) -> impl IntoView + use<> {
    let path = format!("/flows/{}", flow.name);
    let row = |VersionView { version, created_at, open, is_movable, changes }| {
        let is_left_behind = open > 0 && version != flow.current;
        let mover = (is_left_behind && is_movable && viewer().may(Right::Act)).then(|| {
            let address = href_with(&path, &[("all", "move"), ("on", &format!("{} {version}", flow.name))]);
            view! { <a class="button small" href=address data-noscroll>{t!("flow-move", version = flow.current)}</a> }
        });
        let address = href_with(&path, &[("version", &format!("{version}"))]);
        view! {
            <tr>
                <td class="name">
                    <a href=address aria-current=(version == flow.version).then_some("true")>{format!("v{version}")}</a> " "
                    {(version == flow.current).then(|| view! { <span class="pill good">{t!("flow-current")}</span> })}
                </td>
                <td><Moment at=created_at /></td>
                <td data-label=t!("column-open-workflows")>
                    {number(open)} " " {mover}
                    {(is_left_behind && !is_movable).then(|| view! { <span class="quiet">{t!("flow-other-steps")}</span> })}
                </td>
                <td class="wide">{changes.into_iter().map(change).collect_view()}</td>
            </tr>
        }
    };
    let rows = flow.versions.iter().cloned().map(row).collect_view();
    view! {
        <section class="card">
            <h2>{t!("flow-versions")}</h2>
            <Table columns=&["version", "added", "open-workflows", "changes"]>{rows}</Table>
        </section>
    }
}
