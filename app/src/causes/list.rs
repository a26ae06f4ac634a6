//! Every cause that has opened a case or compensated a workflow, the latest first.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::view::{AlertSubject, CauseSummary, Page};

use crate::{
    alerts::Alerts,
    clock::{age, now},
    components::{Empty, Steady, live_page, number, sums},
    filters::Filters,
    viewer::viewer,
    visit::Failed,
    wording::{cause_href, commonest, novelty_pill},
};

#[server(prefix = "/console", endpoint = "causes", input = Json)]
async fn read_causes(filters: Filters) -> Result<(Filters, Page<CauseSummary>), Failed> {
    let visit = expect_context::<crate::Visit>();
    crate::visit::as_caller(|desk, caller| async move {
        let filter = filters.read(desk.clock.now())?;
        let page = visit.shared(filters.clone(), desk.causes.list(&caller, &filter)).await?;
        Ok((filters, page))
    })
    .await
}

#[component]
pub fn CausesPage() -> impl IntoView {
    live_page(Filters::of_address(|| "/causes".to_owned(), &["after"]), read_causes, |data| {
        view! {
            <Title text=t!("nav-causes") />
            <header class="title"><h1>{t!("nav-causes")}</h1><span class="quiet">{t!("causes-about")}</span></header>
            <Alerts about=AlertSubject::Workflows />
            <Steady>{move || data.with(|(filters, page)| table(filters, page))}</Steady>
        }
        .into_any()
    })
}

fn table(filters: &Filters, page: &Page<CauseSummary>) -> AnyView {
    if page.items.is_empty() {
        return view! { <Empty title=t!("causes-none") advice=t!("causes-none-advice") /> }.into_any();
    }
    view! {
        <section class="card causes">
            <table class="rows">
                <thead>
                    <tr>
                        <th>{t!("column-cause")}</th>
                        <th>{t!("cause-last-seen")}</th>
                        <th class="end">{t!("cause-queued")}</th>
                        <th class="end">{t!("cause-cases")}</th>
                        <th class="end">{t!("status-compensated")}</th>
                        <th>{t!("cause-endings")}</th>
                    </tr>
                </thead>
                <tbody>{page.items.iter().map(row).collect_view()}</tbody>
            </table>
            {filters.paging(page.next.as_deref())}
        </section>
    }
    .into_any()
}

fn row(it: &CauseSummary) -> impl IntoView + use<> {
    let (title, detail) = viewer().language.group_words(&it.id, it.cause.as_ref(), it.step_title.as_ref());
    let history = it.history.clone().unwrap_or_default();
    let figure = |label: String, count: i64, amounts: Option<&model::money::Totals>| {
        let amounts =
            amounts.filter(|it| !it.sums.is_empty()).map(|it| view! { " " <small class="quiet">{sums(it)}</small> });
        view! { <td class="figure end" class:none={count == 0} data-label=label>{number(count)}{amounts}</td> }
    };
    let ended = commonest(&history.endings);
    view! {
        <tr>
            <td class="name"><a href=cause_href(&it.id)>{title}</a> " " {novelty_pill(it.novelty)}<small class="quiet">{detail}</small></td>
            <td class="figure" data-label=t!("cause-last-seen")>{move || t!("ago", length = age(now() - history.last_seen_at))}</td>
            {figure(t!("cause-queued"), it.queued, Some(&it.at_stake))}
            {figure(t!("cause-cases"), history.cases, None)}
            {figure(t!("status-compensated"), history.compensated, Some(&it.lost))}
            <td class:none=ended.is_none()>{ended.clone().unwrap_or("—".to_owned())}</td>
        </tr>
    }
}
