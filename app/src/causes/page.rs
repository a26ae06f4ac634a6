//! One cause: what it holds up now, what it has cost, and how it ended before.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::{
    money::Totals,
    time::Time,
    view::{CaseEvent, CauseBucket, CauseDetail, CauseSummary, Ending, Endings, Episode, Period},
};
use strum::VariantArray;

use super::notes::Notes;
use crate::{
    clock::{Moment, age, date, moment, now},
    components::{Bar, Column, Meter, Outcome, Series, Steady, Table, chart, live_page, number, uncounted},
    dashboard::{case_list, compensated_list},
    filters::Filters,
    viewer::{href_with, viewer},
    visit::Failed,
    wording::{novelty_pill, runbook_link},
    words::key,
};

#[server(prefix = "/console", endpoint = "cause", input = Json)]
async fn read_cause(id: String, filters: Filters) -> Result<CauseDetail, Failed> {
    let visit = expect_context::<crate::Visit>();
    crate::visit::as_caller(|desk, caller| async move {
        let filter = filters.with(&[("zone", &visit.zone().await)]).read(desk.clock.now())?;
        desk.causes.show(&caller, &id, &filter).await
    })
    .await
}

#[component]
pub fn CausePage() -> impl IntoView {
    let (path, filters) = (use_params_map(), Filters::of_address(String::new, &["period", "until"]));
    let key = Memo::new(move |_| (path.read().get("id").unwrap_or_default(), filters.get()));
    live_page(
        key,
        |(id, filters)| read_cause(id, filters),
        |cause| {
            view! {
                <Title text=words(&cause.read_untracked().summary).0 />
                {move || heading(&cause.read())}
                <Outcome />
                {move || figures(&cause.read().summary)}
                <div class="columns">
                    <Steady>
                        {move || over_time(&cause.read())}
                        {move || episodes(&cause.read().summary)}
                    </Steady>
                    <div class="stack">
                        {move || what_ended_it(&cause.read().summary)}
                        {move || super::rules::rules(&cause.read())}
                        <Notes cause />
                    </div>
                </div>
            }
            .into_any()
        },
    )
}

fn words(it: &CauseSummary) -> (String, String) {
    viewer().language.group_words(&it.id, it.cause.as_ref(), it.step_title.as_ref())
}

fn heading(CauseDetail { summary, period: shown, .. }: &CauseDetail) -> impl IntoView + use<> {
    let (title, detail) = words(summary);
    let chip = |&period: &Period| {
        let address = href_with(&format!("/causes/{}", summary.id), &[("period", period.into())]);
        view! { <a class="chip" href=address aria-current=(period == *shown).then_some("true")>{t!(key("period", period))}</a> }
    };
    view! {
        <header class="heading">
            <div>
                <div class="title"><h1>{title}</h1>{novelty_pill(summary.novelty)}{runbook_link(summary.runbook.as_deref())}</div>
                <p class="quiet">{detail}</p>
            </div>
            <nav class="chips" aria-label=t!("dashboard-period")>{Period::VARIANTS.iter().map(chip).collect_view()}</nav>
        </header>
    }
}

fn figures(it: &CauseSummary) -> impl IntoView + use<> {
    let count = |label: String, count: i64, amounts: &Totals, list: String| {
        let note: Vec<String> = viewer().language.totals(amounts).into_iter().chain(uncounted(amounts)).collect();
        view! { <a class="card" href=list><span>{label}</span><b>{number(count)}</b><span class="worth">{note.join(" · ")}</span></a> }
    };
    let seen = |label: String, at: Time| {
        view! { <div class="card"><span>{label}</span><b>{move || t!("ago", length = age(now() - at))}</b><span><Moment at /></span></div> }
    };
    let (cases, compensated) = it.history.as_ref().map_or((0, 0), |history| (history.cases, history.compensated));
    view! {
        <div class="headline">
            {count(t!("cause-queued"), it.queued, &it.at_stake, href_with("/queue", &[("cause", &it.id), ("snoozed", "any")]))}
            {count(t!("cause-cases"), cases, &Totals::default(), href_with("/cases", &[("cause", &it.id)]))}
            {count(t!("cause-compensated"), compensated, &it.lost, href_with("/workflows", &[("compensated_by", &it.id)]))}
            {it.history.as_ref().map(|history| (seen(t!("cause-first-seen"), history.first_seen_at), seen(t!("cause-last-seen"), history.last_seen_at)))}
        </div>
        {it.history.is_none().then(|| view! { <p class="note quiet">{t!("cause-no-history")}</p> })}
    }
}

fn over_time(CauseDetail { summary, zone, buckets, .. }: &CauseDetail) -> AnyView {
    let series = [
        Series { name: t!("cases-opened"), tone: "warn", counted: "chart-opened" },
        Series { name: t!("chart-compensated-by-start"), tone: "back", counted: "chart-compensated" },
    ];
    let column = |&CauseBucket { since, until, cases, compensated }: &CauseBucket| {
        let cases = Bar { count: cases, list: case_list(CaseEvent::Opened, since, until, &summary.id) };
        Column {
            since,
            until,
            bars: [cases, Bar { count: compensated, list: compensated_list(since, until, &summary.id) }],
        }
    };
    chart(t!("chart-times-seen"), zone, series, buckets.iter().map(column).collect())
}

fn what_ended_it(it: &CauseSummary) -> impl IntoView + use<> {
    let endings = it.history.as_ref().map(|history| history.endings.clone()).unwrap_or_default();
    let line = |(ending, count): (Ending, i64)| {
        view! {
            <div class="cause">
                <span class="sentence">{t!(key("ending", ending))}</span>
                <b class="figure">{number(count)}</b>
                <Meter tone="busy" part=count whole=endings.total() />
            </div>
        }
    };
    view! {
        <section class="card stack endings">
            <h2>{t!("cause-endings")}</h2>
            {endings.ranked().into_iter().map(line).collect_view()}
            <p class="quiet said">{if endings.total() == 0 { t!("cause-no-endings") } else { t!("cause-endings-about") }}</p>
        </section>
    }
}

fn episodes(it: &CauseSummary) -> Option<AnyView> {
    let row = |Episode { began_at, last_at, cases, compensated, endings }: Episode| {
        let span = move || match date(began_at) == date(last_at) {
            true if began_at.timestamp() == last_at.timestamp() => moment(began_at),
            true => format!("{} – {}", moment(began_at), crate::clock::time_of_day(last_at)),
            false => format!("{} – {}", moment(began_at), moment(last_at)),
        };
        view! {
            <tr>
                <td class="name">{span}</td>
                <td class="figure" data-label=t!("column-cases")>{number(cases)}</td>
                <td class="figure" data-label=t!("column-compensated")>{number(compensated)}</td>
                <td>{all_endings(&endings, cases)}</td>
            </tr>
        }
    };
    let rows = it.history.clone()?.episodes.into_iter().map(row).collect_view();
    let table = view! { <Table columns=&["when", "cases", "compensated", "how-they-ended"]>{rows}</Table> };
    Some(view! { <section class="card stack"><h2>{t!("cause-episodes")}</h2>{table}</section> }.into_any())
}

/// Such as "14 after a retry, 1 still open".
fn all_endings(endings: &Endings, cases: i64) -> String {
    let ended = endings.ranked().into_iter().map(|(ending, count)| (t!(key("ending", ending)), count));
    let all = ended.chain([(t!("ending-open"), cases - endings.total())]).filter(|(_, count)| *count > 0);
    all.map(|(how, count)| t!("ended-count", count = number(count), how = how)).collect::<Vec<_>>().join(", ")
}
