//! Every outbox at a glance.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::view::{AlertSubject, Message, OutboxHealth};

use super::rows::{condition, count, delay, oldest, parked};
use crate::{
    alerts::Alerts,
    components::{Beat, Empty, Steady, Table, live_page, size},
    viewer::href,
    visit::Failed,
};

#[server(prefix = "/console", endpoint = "outboxes", input = Json)]
async fn read_outboxes() -> Result<(Vec<OutboxHealth>, Vec<Message>), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        Ok((desk.messages.outboxes(&caller).await?, desk.messages.parked(&caller).await?))
    })
    .await
}

#[component]
pub fn OutboxPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_outboxes(),
        |data| {
            view! {
                <Title text=t!("nav-outbox") />
                <header class="heading"><h1>{t!("nav-outbox")}</h1></header>
                <Alerts about=AlertSubject::Outbox />
                {move || sources(&data.read().0)}
                <Steady>{move || parked(&data.read().1)}</Steady>
            }
            .into_any()
        },
    )
}

fn sources(outboxes: &[OutboxHealth]) -> AnyView {
    if outboxes.is_empty() {
        return view! {
            <Empty title=t!("outbox-none") advice=t!("outbox-none-advice")>
                <pre>"sources:\n  shop:\n    postgres: ${SHOP_DATABASE_URL}\n    outbox: { table: sagadesk.outbox }"</pre>
            </Empty>
        }
        .into_any();
    }
    let rows = outboxes.iter().map(row).collect_view();
    view! {
        <section class="card">
            <Table columns=&["source", "status", "pending", "oldest", "delay", "rate", "size", "relay", "clean-up", "slot-lag"]>
                {rows}
            </Table>
        </section>
    }
    .into_any()
}

fn row(health: &OutboxHealth) -> impl IntoView + use<> {
    view! {
        <tr>
            <td class="name"><a href=href(&format!("/outbox/{}", health.source))>{health.source.clone()}</a></td>
            <td>{condition(health)}</td>
            <td class="figure" data-label=t!("column-pending")>{count(health.pending)}</td>
            <td class="figure" data-label=t!("column-oldest")>{oldest(health)}</td>
            <td class="figure" data-label=t!("column-delay")>{delay(health)}</td>
            <td class="figure" data-label=t!("column-rate")>{count(health.delivered_last_minute)}</td>
            <td class="figure" data-label=t!("column-size")>{size(health.bytes)}</td>
            <td data-label=t!("column-relay")><Beat heartbeat=health.relay.clone() /></td>
            <td data-label=t!("column-clean-up")><Beat heartbeat=health.clean_up.clone() /></td>
            <td class="figure" data-label=t!("column-slot-lag")>{health.slot.as_ref().map_or("—".to_owned(), |slot| size(slot.lag_bytes))}</td>
        </tr>
    }
}
