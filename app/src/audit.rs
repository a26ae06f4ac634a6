//! Who did what, and why.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    json::Path,
    view::{AuditRecord, Page},
};

use crate::{
    clock::Moment,
    components::{Disclosure, Empty, Steady, Table, live_page},
    filters::Filters,
    viewer::{href, viewer},
    visit::Failed,
};

#[server(prefix = "/console", endpoint = "audit", input = Json)]
async fn read_audit(filters: Filters) -> Result<(Filters, Page<AuditRecord>), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let filter = filters.read(desk.clock.now())?;
        Ok((filters, desk.audit.list(&caller, &filter).await?))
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
                    <input name="q" value=filters.get("q").to_owned() placeholder=t!("records-search") aria-label=t!("records-search") />
                    {filters.select("action", t!("records-any-action"), actions())}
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

/// Every kind of record, in the order of its label.
fn actions() -> Vec<(String, String)> {
    let labelled = |action: String| (action.clone(), viewer().language.audit_label(&action));
    let mut actions: Vec<(String, String)> = ::words::audit_actions().into_iter().map(labelled).collect();
    actions.sort_by(|one, other| one.1.cmp(&other.1));
    actions
}

fn rows(filters: &Filters, page: &Page<AuditRecord>) -> AnyView {
    if page.items.is_empty() {
        return view! { <Empty title=t!("list-no-match") advice=t!("records-none-advice") /> }.into_any();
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

fn row(
    AuditRecord { id, at, actor, made_by, action, subject, workflow, reason, detail }: AuditRecord,
) -> impl IntoView {
    let subject = match workflow {
        Some(id) => view! { <a href=href(&format!("/workflows/{id}"))>{subject}</a> }.into_any(),
        None => subject.into_any(),
    };
    // A message's subject has only its number.
    let about = ["topic", "key"].map(|name| detail.at(&Path::member(name)).and_then(|value| value.scalar_text()));
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let detail = Some(detail.as_str().to_owned()).filter(|json| json != "{}");
    view! {
        <tr>
            <td><Moment at /></td>
            <td class="name">{viewer().language.actor_name(&actor, made_by.as_deref())}</td>
            <td><b>{viewer().language.audit_label(&action)}</b></td>
            <td>{subject} " " <span class="quiet">{about}</span></td>
            <td class="wide">
                <span class="typed">{reason}</span>
                {detail.map(|json| view! { <Disclosure name=format!("record {id}") class="more"><summary>{t!("column-detail")}</summary><code>{json}</code></Disclosure> })}
            </td>
        </tr>
    }
}
