//! One outbox: how it is captured and what that costs, and its messages.

use chrono::TimeDelta;
use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::{
    problem::Problem,
    view::{AlertSubject, Capture, Message, MessageFilter, MessageState, OutboxHealth, Page},
};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    parked,
    rows::{MessagePill, condition, count, delay, message_href, oldest},
};
use crate::{
    alerts::Alerts,
    clock::{Moment, length},
    components::{Beat, Glyph, Icon, Outcome, ProblemNote, Stat, Steady, Table, live_page, number, size},
    viewer::{href, href_with, parameter},
    visit::Failed,
    words::key,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    health: OutboxHealth,
    filter: MessageFilter,
    /// A source that is down still shows its last figures.
    messages: Result<Page<Message>, Problem>,
}

#[server(prefix = "/console", endpoint = "outbox", input = Json)]
async fn read_outbox(source: String, filter: MessageFilter) -> Result<Outbox, Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let health = desk.messages.outboxes(&caller).await?.into_iter().find(|health| health.source == source);
        let health = health.ok_or_else(|| Problem::not_found("such outbox"))?;
        Ok(Outbox { health, messages: desk.messages.list(&caller, &source, &filter).await.map_err(Into::into), filter })
    })
    .await
}

#[component]
pub fn OutboxSourcePage() -> impl IntoView {
    let (path, state, key, after) = (use_params_map(), parameter("state"), parameter("key"), parameter("after"));
    let given = |parameter: Memo<String>| Some(parameter.get().trim().to_owned()).filter(|text| !text.is_empty());
    let asked = Memo::new(move |_| {
        let filter = MessageFilter { state: state.read().parse().ok(), key: given(key), after: given(after) };
        (path.read().get("source").unwrap_or_default(), filter)
    });
    live_page(
        asked,
        |(source, filter)| read_outbox(source, filter),
        |outbox| {
            let title = t!("outbox-of", source = outbox.read_untracked().health.source.clone());
            let all = parameter("all");
            view! {
                <Title text=title.clone() />
                <header class="heading">
                    <div class="title"><h1>{title}</h1>{move || condition(&outbox.read().health)}</div>
                    {move || parked::buttons(&outbox.read().health)}
                    <a href=href("/outbox")>{t!("outbox-all")}</a>
                </header>
                <Outcome />
                <Alerts about=AlertSubject::Outbox source=outbox.read_untracked().health.source.clone() />
                {move || figures(&outbox.read().health)}
                {filters(&outbox.read_untracked())}
                <Steady>{move || messages(&outbox.read())}</Steady>
                {move || all.read().parse().ok().and_then(|action| untrack(|| parked::dialog(&outbox.read().health, action)))}
            }
            .into_any()
        },
    )
}

fn figures(health: &OutboxHealth) -> impl IntoView + use<> {
    let fault = |text: String| view! { <p class="note bad"><Icon glyph=Glyph::Warning />{text}</p> };
    let ms = |ms: u64| length(TimeDelta::milliseconds(ms as i64));
    let sink = health.relay_to.as_deref().unwrap_or_default();
    let capture = match (&health.relay, health.capture) {
        (None, _) => t!("capture-watched"),
        (_, Capture::Poll) => {
            t!("capture-poll", sink = sink, every = ms(health.poll_ms), adds = ms(health.poll_ms / 2))
        }
        (_, Capture::Cdc) => t!("capture-cdc", sink = sink),
    };
    let slot = health.slot.clone().map(|slot| {
        view! {
            <dl class="stats">
                <Stat label=t!("slot") tone=if slot.active { "" } else { "bad" }>{if slot.active { t!("slot-active") } else { t!("slot-idle") }}</Stat>
                <Stat label=t!("column-slot-lag")>{size(slot.lag_bytes)}</Stat>
                <Stat label=t!("slot-retained")>{size(slot.retained_bytes)}</Stat>
            </dl>
            <p class="quiet">{t!("slot-advice", name = slot.name)} " " <code>"sagadesk slot drop " {health.source.clone()}</code></p>
        }
    });
    let (oldest, delay) = (oldest(health), delay(health));
    let OutboxHealth { pending, delivered_last_minute, bytes, parked, relay, clean_up, .. } = health.clone();
    view! {
        {health.down.clone().map(|error| fault(t!("source-down-because", error = error)))}
        {health.sink_error.clone().map(|error| fault(t!("outbox-sink-down-because", sink = sink, error = error)))}
        <section class="card stack">
            <dl class="stats">
                <Stat label=t!("column-pending")>{count(pending)}</Stat>
                <Stat label=t!("column-oldest")>{oldest}</Stat>
                <Stat label=t!("column-delay")>{delay}</Stat>
                <Stat label=t!("column-rate")>{count(delivered_last_minute)}</Stat>
                <Stat label=t!("column-size")>{size(bytes)}</Stat>
                <Stat label=t!("message-parked") tone={if parked > 0 { "bad" } else { "" }}>{number(parked)}</Stat>
            </dl>
            <p>{t!("column-relay")} ": " <Beat heartbeat=relay /> " · " {t!("column-clean-up")} ": " <Beat heartbeat=clean_up /></p>
            <p class="quiet">{capture}</p>
            {slot}
        </section>
    }
}

fn link(Outbox { health, filter, .. }: &Outbox, state: Option<MessageState>, after: &str) -> String {
    let parameters =
        [("state", state.map_or("", Into::into)), ("key", filter.key.as_deref().unwrap_or_default()), ("after", after)];
    href_with(&format!("/outbox/{}", health.source), &parameters)
}

fn filters(outbox: &Outbox) -> impl IntoView + use<> {
    let chip = |state: Option<MessageState>| {
        let label = state.map_or_else(|| t!("filter-all"), |state| t!(key("message", state)));
        view! { <a class="chip" href=link(outbox, state, "") aria-current=(outbox.filter.state == state).then_some("true")>{label}</a> }
    };
    let states = [None].into_iter().chain(MessageState::VARIANTS.iter().copied().map(Some));
    view! {
        <div class="spread">
            <nav class="chips" aria-label=t!("column-status")>{states.map(chip).collect_view()}</nav>
            <form class="filters">
                <input name="key" value=outbox.filter.key.clone() placeholder=t!("column-key") aria-label=t!("column-key") />
                <button class="button">{t!("filter-apply")}</button>
            </form>
        </div>
    }
}

fn messages(outbox: &Outbox) -> AnyView {
    let page = match &outbox.messages {
        Err(problem) => return view! { <ProblemNote problem=problem.clone() /> }.into_any(),
        Ok(page) if page.items.is_empty() => {
            return view! { <section class="card empty"><p>{t!("messages-none")}</p></section> }.into_any();
        }
        Ok(page) => page,
    };
    let row = |message: &Message| {
        view! {
            <tr>
                <td class="name"><a href=message_href(message, "")>{message.topic.clone()}</a></td>
                <td><MessagePill state=message.state /></td>
                <td data-label=t!("column-key")>{message.key.clone()}</td>
                <td data-label=t!("column-enqueued")>{message.created_at.map(|at| view! { <Moment at /> })}</td>
                <td class="figure" data-label=t!("column-delay")>{message.delivered_at.zip(message.created_at).map(|(to, from)| length(to - from))}</td>
            </tr>
        }
    };
    let rows = page.items.iter().map(row).collect_view();
    view! {
        <section class="card">
            <Table columns=&["topic", "status", "key", "enqueued", "delay"]>
                {rows}
            </Table>
            <p class="paging">{page.next.as_ref().map(|next| view! { <a href=link(outbox, outbox.filter.state, next)>{t!("page-next")}</a> })}</p>
        </section>
    }
    .into_any()
}
