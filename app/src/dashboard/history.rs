//! The cases behind a figure of the dashboard, open or closed.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    time::Time,
    view::{CaseEvent, Page, PastCase},
};

use crate::{
    clock::{Moment, length},
    components::{Empty, Steady, Table, live_page, number},
    filters::Filters,
    viewer::viewer,
    visit::Failed,
    wording::{cause_href, link_to},
    words::key,
};

#[server(prefix = "/console", endpoint = "case_history", input = Json)]
async fn read_history(filters: Filters) -> Result<(Filters, Page<PastCase>, i64), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let filter = filters.read(desk.clock.now())?;
        Ok((
            filters,
            desk.dashboard.case_history(&caller, &filter).await?,
            desk.dashboard.count_past_cases(&caller, &filter).await?,
        ))
    })
    .await
}

#[component]
pub fn CaseHistoryPage() -> impl IntoView {
    let filters = Filters::of_address(|| "/cases".to_owned(), &["event", "since", "until", "cause", "after"]);
    live_page(filters, read_history, |data| {
        let filters = data.read_untracked().0.clone();
        let title = t!(key("cases", filters.get("event").parse::<CaseEvent>().unwrap_or_default()));
        let cause = move || {
            let (filters, page, _) = &*data.read();
            let case = page.items.first().filter(|_| !filters.get("cause").is_empty())?;
            Some(viewer().language.group_line(&case.cause_id, case.cause.as_ref(), case.step_title.as_ref()))
        };
        view! {
            <Title text=title.clone() />
            <header class="heading">
                <div class="title">
                    <h1>{title}</h1>
                    <span class="pill quiet">{move || number(data.read().2)}</span>
                    {filters.period()}
                    {move || cause().map(|words| view! { <a href=cause_href(data.read().0.get("cause"))>{words}</a> })}
                </div>
                {filters.export()}
            </header>
            <Steady>{move || data.with(|(filters, page, _)| rows(filters, page))}</Steady>
        }
        .into_any()
    })
}

fn rows(filters: &Filters, page: &Page<PastCase>) -> AnyView {
    if page.items.is_empty() {
        return view! { <Empty title=t!("figure-none") advice=t!("cases-none-advice") /> }.into_any();
    }
    let rows = page.items.iter().map(row).collect_view();
    view! {
        <section class="card">
            <Table columns=&["workflow", "cause", "owner", "opened", "taken-after", "closed-after"]>{rows}</Table>
            {filters.paging(page.next.as_deref())}
        </section>
    }
    .into_any()
}

fn row(case: &PastCase) -> impl IntoView + use<> {
    let (title, detail) = viewer().language.group_words(&case.cause_id, case.cause.as_ref(), case.step_title.as_ref());
    let after = |at: Option<Time>| at.map_or("—".to_owned(), |at| length(at - case.opened_at));
    view! {
        <tr>
            <td class="name">{case.workflow.as_ref().map_or_else(|| case.message_id.as_deref().map(|id| t!("message-numbered", id = id)).into_any(), link_to)}</td>
            <td><a class="plainly" href=cause_href(&case.cause_id)>{title}</a> " " <small class="quiet">{detail}</small></td>
            <td>{case.owner.clone()}</td>
            <td data-label=t!("column-opened")><Moment at=case.opened_at /></td>
            <td class="figure" data-label=t!("column-taken-after")>{after(case.taken_at)}</td>
            <td class="figure" data-label=t!("column-closed-after")>{after(case.closed_at)}</td>
        </tr>
    }
}
