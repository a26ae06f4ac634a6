//! The manager's page: what is late, who has it, and whether things are getting better.

mod chart;
mod headline;
mod history;
mod tables;

pub use history::CaseHistoryPage;
use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    time::Time,
    view::{CaseEvent, Dashboard, Period},
};
use strum::VariantArray;

use crate::{
    alerts::Alerts,
    filters::Filters,
    live::{Steady, live_page},
    viewer::href_with,
    visit::Failed,
    words::key,
};

#[server(prefix = "/console", endpoint = "dashboard", input = Json)]
async fn read_dashboard(filters: Filters) -> Result<(Filters, Dashboard), Failed> {
    let visit = expect_context::<crate::Visit>();
    crate::visit::as_caller(|desk, caller| async move {
        let zoned = filters.with(&[("zone", &visit.zone().await)]);
        let filter = zoned.read(desk.clock.now())?;
        Ok((filters, visit.shared(zoned, desk.dashboard.figures(&caller, &filter)).await?))
    })
    .await
}

#[component]
pub fn DashboardPage() -> impl IntoView {
    live_page(Filters::of_address(|| "/dashboard".to_owned(), &["period", "until"]), read_dashboard, |data| {
        let (filters, Dashboard { period: shown, .. }) = data.get_untracked();
        let chip = |&period: &Period| {
            let (address, is_current) =
                (filters.link(&[("period", period.into())]), (period == shown).then_some("true"));
            view! { <a class="chip" href=address aria-current=is_current>{t!(key("period", period))}</a> }
        };
        let figures = move || {
            let board = &data.read().1;
            view! {
                {headline::headline(board)}
                <div class="columns board">
                    {chart::chart(board)}
                    {tables::causes(board)}
                    {tables::flows(board)}
                    {tables::holders(board)}
                </div>
            }
        };
        view! {
            <Title text=t!("nav-dashboard") />
            <header class="heading">
                <h1>{t!("nav-dashboard")}</h1>
                <nav class="chips" aria-label=t!("dashboard-period")>{Period::VARIANTS.iter().map(chip).collect_view()}{filters.export()}</nav>
            </header>
            <Alerts />
            <Steady>{figures}</Steady>
        }
        .into_any()
    })
}

fn stamp(at: Time) -> String {
    at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// The open cases, snoozed ones too.
fn late_list(filters: &[(&str, &str)]) -> String {
    href_with("/queue", &[&[("late", "true"), ("snoozed", "any")], filters].concat())
}

fn case_list(event: CaseEvent, since: Time, until: Time, cause: &str) -> String {
    href_with(
        "/cases",
        &[("event", event.into()), ("since", &stamp(since)), ("until", &stamp(until)), ("cause", cause)],
    )
}
