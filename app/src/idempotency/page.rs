//! Looking a key up, and the health of each source's table.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::view::{AlertSubject, Found, IdempotencyHealth, Key};

use super::keys::{card, release_dialog, unanswered};
use crate::{
    alerts::Alerts,
    components::{Beat, Empty, Glyph, Icon, Outcome, Table, live_page, number, size},
    viewer::{href, parameter},
    visit::Failed,
};

#[server(prefix = "/console", endpoint = "idempotency", input = Json)]
async fn read_keys(key: String) -> Result<(Vec<IdempotencyHealth>, Option<Found<Key>>), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let found = if key.is_empty() { None } else { Some(desk.keys.look_up(&caller, &key).await?) };
        Ok((desk.keys.tables(&caller).await?, found))
    })
    .await
}

#[component]
pub fn IdempotencyPage() -> impl IntoView {
    live_page(parameter("key"), read_keys, |data| {
        let (key, release) = (parameter("key").get_untracked(), parameter("release"));
        let typed = key.clone();
        view! {
            <Title text=t!("nav-idempotency") />
            <header class="heading">
                <h1>{t!("nav-idempotency")}</h1>
                <form class="filters" action=href("/idempotency")>
                    <input name="key" value=typed size="38" required placeholder=t!("exchange-key") aria-label=t!("exchange-key") />
                    <button class="button">{t!("key-look-up")}</button>
                </form>
            </header>
            <Outcome />
            <Alerts about=AlertSubject::Idempotency />
            {move || data.read().1.as_ref().map(found)}
            {move || sources(&data.read().0)}
            {move || data.with(|(sources, found)| found.is_none().then(|| hung(sources)))}
            {move || Some(release.get()).filter(|source| !source.is_empty()).map(|source| untrack(|| release_dialog(source, key.clone())))}
        }
        .into_any()
    })
}

fn found(found: &Found<Key>) -> impl IntoView + use<> {
    view! {
        {unanswered(&found.unanswered)}
        {found.items.is_empty().then(|| view! { <p class="note quiet">{if found.unanswered.is_empty() { t!("key-not-found") } else { t!("key-not-known") }}</p> })}
        {found.items.iter().map(card).collect_view()}
    }
}

fn hung(sources: &[IdempotencyHealth]) -> impl IntoView + use<> {
    let cards: Vec<_> = sources.iter().flat_map(|health| &health.hung).map(card).collect();
    (!cards.is_empty()).then(|| view! { <h2>{t!("keys-hung")}</h2>{cards} })
}

fn sources(sources: &[IdempotencyHealth]) -> AnyView {
    if sources.is_empty() {
        return view! {
            <Empty title=t!("keys-none") advice=t!("keys-none-advice")>
                <pre>"sources:\n  shop:\n    postgres: ${SHOP_DATABASE_URL}\n    idempotency: { table: sagadesk.idempotency }"</pre>
            </Empty>
        }
        .into_any();
    }
    let rows = sources.iter().map(row).collect_view();
    view! {
        <section class="card">
            <Table columns=&["source", "status", "keys", "size", "growth", "expired", "expiry"]>
                {rows}
            </Table>
        </section>
    }
    .into_any()
}

fn row(health: &IdempotencyHealth) -> impl IntoView + use<> {
    let (tone, glyph, text) = match (&health.down, health.measured_at, health.hung.len()) {
        (Some(_), ..) => ("bad", Glyph::Cross, t!("source-down")),
        (_, None, _) => ("quiet", Glyph::Pending, t!("source-unmeasured")),
        _ if health.unfit.is_some() => ("bad", Glyph::Warning, t!("source-unfit")),
        (_, _, 0) => ("good", Glyph::Check, t!("source-up")),
        (_, _, count) => ("warn", Glyph::Stop, t!("keys-hung-count", count = count)),
    };
    view! {
        <tr>
            <td class="name"><b>{health.source.clone()}</b></td>
            <td><span class=format!("pill {tone}")><Icon glyph />{text}</span> " " <span class="quiet">{health.down.clone()}</span></td>
            <td class="figure" data-label=t!("column-keys")>{number(health.keys)}</td>
            <td class="figure" data-label=t!("column-size")>{size(health.bytes)}</td>
            <td class="figure" data-label=t!("column-growth")>{health.growth_bytes_per_day.map_or("—".to_owned(), size)}</td>
            <td class="figure" data-label=t!("column-expired")>{number(health.expired)}</td>
            <td data-label=t!("column-expiry")><Beat heartbeat=health.expiry.clone() /></td>
        </tr>
    }
}
