//! Who did what, and why.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::view::{AuditRecord, Page};

use crate::{
    clock::Moment,
    components::{Empty, Table},
    door::Failed,
    filters::Filters,
    live::{Steady, live_page},
    viewer::{href, viewer},
};

/// What the page offers to filter by.
const ACTIONS: [&str; 18] = [
    "retry",
    "compensate",
    "cancel",
    "signal",
    "mark_done",
    "resolve",
    "pause",
    "begin_bulk",
    "approve",
    "pause_service",
    "resume_all",
    "reveal",
    "erase",
    "replay",
    "discard",
    "set_role",
    "create_token",
    "sign_in",
];

#[server(prefix = "/console", endpoint = "audit", input = Json)]
async fn read_audit(filters: Filters) -> Result<(Filters, Page<AuditRecord>), Failed> {
    crate::door::through(|engine, caller| async move {
        let filter = filters.read(engine.now())?;
        Ok((filters, engine.audit(&caller, &filter).await?))
    })
    .await
}

#[component]
pub fn AuditPage() -> impl IntoView {
    let filters =
        Filters::of_address(|| "/audit".to_owned(), &["q", "action", "workflow", "within", "since", "until", "after"]);
    live_page(filters, read_audit, |data| {
        let filters = data.read_untracked().0.clone();
        view! {
            <Title text=t!("nav-audit") />
            <header class="heading">
                <h1>{t!("nav-audit")}</h1>
                <form class="filters" action=href("/audit")>
                    {filters.hidden(&["q", "action", "within"])}
                    <input name="q" value=filters.get("q").to_owned() placeholder=t!("audit-search") aria-label=t!("audit-search") />
                    {filters.select("action", t!("audit-any-action"), ACTIONS.map(|action| (action.to_owned(), label(action))).into())}
                    {filters.select_period()}
                    <button class="button">{t!("filter-apply")}</button>
                    {filters.export()}
                </form>
            </header>
            <Steady>{move || data.with(|(filters, page)| rows(filters, page))}</Steady>
        }
        .into_any()
    })
}

/// A record that a later release wrote keeps its own name.
fn label(action: &str) -> String {
    let key = format!("audit-{}", action.replace('_', "-"));
    if viewer().language.has(&key) { t!(key) } else { action.to_owned() }
}

fn rows(filters: &Filters, page: &Page<AuditRecord>) -> AnyView {
    if page.items.is_empty() {
        return view! { <Empty title=t!("list-no-match") advice=t!("audit-none-advice") /> }.into_any();
    }
    let rows = page.items.iter().cloned().map(row).collect_view();
    view! {
        <section class="card">
            <Table columns=&["when", "who", "action", "subject", "reason"]>{rows}</Table>
            {filters.paging(page.next.as_deref())}
        </section>
    }
    .into_any()
}

fn row(AuditRecord { at, actor, action, subject, workflow, reason, detail, .. }: AuditRecord) -> impl IntoView {
    let subject = match workflow {
        Some(id) => view! { <a href=href(&format!("/workflows/{id}"))>{subject}</a> }.into_any(),
        None => subject.into_any(),
    };
    let detail = Some(detail.as_str().to_owned()).filter(|json| json != "{}");
    view! {
        <tr>
            <td><Moment at /></td>
            <td class="name">{actor}</td>
            <td><b>{label(&action)}</b></td>
            <td>{subject}</td>
            <td class="wide">
                <span class="typed">{reason}</span>
                {detail.map(|json| view! { <details class="more"><summary>{t!("column-detail")}</summary><code>{json}</code></details> })}
            </td>
        </tr>
    }
}
