//! The manager's page: what is late, how much money waits, why workflows are lost, and what needs approval.

mod headline;
mod history;
mod stakes;
mod tables;

pub use history::CaseHistoryPage;
use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    time::Time,
    view::{Bucket, CaseEvent, Dashboard, Period},
};
use strum::VariantArray;

use crate::{
    alerts::Alerts,
    clock::local,
    components::{Bar, Column, Disclosure, Series, Steady, chart, live_page},
    filters::Filters,
    viewer::{href, href_with},
    visit::Failed,
    words::key,
};

#[server(prefix = "/console", endpoint = "dashboard", input = Json)]
async fn read_dashboard(filters: Filters) -> Result<(Filters, Dashboard), Failed> {
    let visit = expect_context::<crate::Visit>();
    crate::visit::as_caller(|desk, caller| async move {
        let mut filters = filters;
        if filters.is_empty() {
            filters = filters.with(&[("period", desk.dashboard.first_period(&caller).await?.into())]);
        }
        let zoned = filters.with(&[("zone", &visit.zone().await)]);
        let filter = zoned.read(desk.clock.now())?;
        Ok((filters, visit.shared(zoned, desk.dashboard.figures(&caller, &filter)).await?))
    })
    .await
}

#[component]
pub fn DashboardPage() -> impl IntoView {
    let filters = Filters::of_address(|| "/dashboard".to_owned(), &["period", "until", "from", "to"]);
    live_page(filters, read_dashboard, |data| {
        let (filters, first) = data.get_untracked();
        let shown = Memo::new(move |_| data.read().1.period);
        let chip = |&period: &Period| {
            let address = filters.link(&[("period", period.into()), ("from", ""), ("to", "")]);
            let is_current = move || (shown.get() == Some(period)).then_some("true");
            view! { <a class="chip" href=address aria-current=is_current>{t!(key("period", period))}</a> }
        };
        let figures = move || {
            let board = &data.read().1;
            view! {
                {headline::now_figures(board)}
                {stakes::approvals(board)}
                <h2>{t!("dashboard-in-period")}</h2>
                {headline::period_figures(board)}
                <div class="columns board">
                    {cases_chart(board)}
                    {stakes::losses(board)}
                </div>
                {tables::flows(board)}
                <div class="columns board">
                    {tables::holders(board)}
                    {tables::causes(board)}
                </div>
            }
        };
        view! {
            <Title text=t!("nav-dashboard") />
            <header class="heading">
                <h1>{t!("nav-dashboard")}</h1>
                <nav class="chips" aria-label=t!("dashboard-period")>
                    {Period::VARIANTS.iter().map(chip).collect_view()}
                    {custom_period(&filters, &first)}
                    {move || data.read().0.export()}
                </nav>
            </header>
            <Alerts />
            <Steady>{figures}</Steady>
        }
        .into_any()
    })
}

/// The form for a period of any days. It starts from the period that is shown.
fn custom_period(filters: &Filters, board: &Dashboard) -> impl IntoView + use<> {
    let day = |name: &str, at: Time| match filters.get(name) {
        "" => untrack(|| local(at)).date().to_string(),
        given => given.to_owned(),
    };
    let (from, to) = (day("from", board.since), day("to", board.until - chrono::TimeDelta::hours(2)));
    let is_current = board.period.is_none().then_some("true");
    let (name, label) = (
        format!("period {}", filters.query()),
        is_current.map_or_else(|| t!("period-custom"), |_| format!("{from} – {to}")),
    );
    view! {
        <Disclosure name class="menu period">
            <summary class="chip" aria-current=is_current>{label}</summary>
            <form class="card stack" action=href("/dashboard")>
                <label>{t!("period-from")}<input type="date" name="from" value=from.clone().min(to.clone()) required /></label>
                <label>{t!("period-to")}<input type="date" name="to" value=from.max(to) required /></label>
                <button class="button primary">{t!("period-show")}</button>
            </form>
        </Disclosure>
    }
}

fn cases_chart(board: &Dashboard) -> AnyView {
    let series = [
        Series { name: t!("cases-opened"), tone: "warn", counted: "chart-opened" },
        Series { name: t!("cases-closed"), tone: "busy", counted: "chart-closed" },
    ];
    let column = |&Bucket { since, until, opened, closed }: &Bucket| {
        let bar = |(event, count)| Bar { count, list: case_list(event, since, until, "") };
        Column { since, until, bars: [(CaseEvent::Opened, opened), (CaseEvent::Closed, closed)].map(bar) }
    };
    chart(t!("column-cases"), &board.zone, series, board.buckets.iter().map(column).collect())
}

fn stamp(at: Time) -> String {
    at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// The open cases, snoozed ones too.
fn late_list(filters: &[(&str, &str)]) -> String {
    href_with("/queue", &[&[("late", "true"), ("snoozed", "any")], filters].concat())
}

/// The workflows that started between these times, and that this cause compensated.
pub fn compensated_list(since: Time, until: Time, cause: &str) -> String {
    href_with("/workflows", &[("compensated_by", cause), ("since", &stamp(since)), ("until", &stamp(until))])
}

pub fn case_list(event: CaseEvent, since: Time, until: Time, cause: &str) -> String {
    href_with(
        "/cases",
        &[("event", event.into()), ("since", &stamp(since)), ("until", &stamp(until)), ("cause", cause)],
    )
}
