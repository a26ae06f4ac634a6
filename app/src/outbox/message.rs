//! One message, and what can be done to it.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::view::{Message, MessageAction, MessageState};

use super::rows::{MessagePill, message_href};
use crate::{
    clock::Moment,
    components::{CopyButton, Outcome, ReasonDialog, live_page, number},
    viewer::{href, href_with, parameter},
    visit::Failed,
    words::key,
};

#[server(prefix = "/console", endpoint = "message", input = Json)]
async fn read_message(source: String, id: String) -> Result<Message, Failed> {
    crate::visit::as_caller(|desk, caller| async move { desk.messages.show(&caller, &source, &id).await }).await
}

#[cfg(feature = "ssr")]
pub async fn act(desk: &desk::Desk, caller: &model::access::Caller, fields: &crate::Fields) -> store::Result<String> {
    let (action, reason) = (fields.parsed("action")?, fields.text("reason").to_owned());
    let request = model::view::MessageRequest { action, reason, past_keys: fields.find("past_keys").is_some() };
    let message = desk.messages.act(caller, fields.text("source"), fields.text("id"), request).await?;
    Ok(crate::viewer::path_with(
        &format!("/outbox/{}/message", message.source),
        &[("id", &message.id), ("done", &action.to_string())],
    ))
}

#[component]
pub fn MessagePage() -> impl IntoView {
    let (path, id) = (use_params_map(), parameter("id"));
    let asked = Memo::new(move |_| (path.read().get("source").unwrap_or_default(), id.get()));
    live_page(
        asked,
        |(source, id)| read_message(source, id),
        |message| {
            let action = parameter("action");
            view! {
                <Title text=message.read_untracked().topic.clone() />
                {move || heading(&message.read())}
                <Outcome />
                {move || body(&message.read())}
                {move || action.read().parse().ok().map(|action| untrack(|| dialog(message.get(), action)))}
            }
            .into_any()
        },
    )
}

fn heading(message: &Message) -> impl IntoView + use<> {
    let button = |&action: &MessageAction| {
        let is_primary = action == MessageAction::Retry;
        view! { <a class="button" class:primary=is_primary href=message_href(message, action.into())>{t!(key("message-action", action))} "…"</a> }
    };
    view! {
        <header class="heading">
            <div class="title">
                <h1>{message.topic.clone()}</h1>
                <MessagePill state=message.state />
                <a href=href(&format!("/outbox/{}", message.source))>{t!("outbox-of", source = message.source.as_str())}</a>
            </div>
            <div class="actions">{message.actions.iter().map(button).collect_view()}</div>
        </header>
    }
}

fn body(message: &Message) -> impl IntoView + use<> {
    let is_held = matches!(message.state, MessageState::Failing | MessageState::Parked);
    let time =
        |label: String, at: Option<model::time::Time>| at.map(|at| view! { <dt>{label}</dt><dd><Moment at /></dd> });
    let text = |title: String, text: Option<String>| {
        text.map(|text| {
            view! {
                <section class="card stack">
                    <header class="spread"><h2>{title}</h2><CopyButton label=t!("copy") text=text.clone() /></header>
                    <pre tabindex="0">{text}</pre>
                </section>
            }
        })
    };
    view! {
        <div class="columns">
            <div class="stack">{text(t!("exchange-error"), message.last_error.clone())}{text(t!("payload"), message.payload.clone())}</div>
            <section class="card">
                <dl class="pairs">
                    <dt>{t!("column-key")}</dt>
                    <dd><a href=href_with("/workflows", &[("q", &message.key)]) rel="external">{message.key.clone()}</a></dd>
                    <dt>{t!("column-id")}</dt><dd>{message.id.clone()}</dd>
                    {time(t!("column-enqueued"), message.created_at)}
                    {time(t!("message-delivered"), message.delivered_at)}
                    {time(t!("message-parked"), message.parked_at)}
                    {time(t!("next-try"), message.next_try_at)}
                    {is_held.then(|| view! {
                        <dt>{t!("column-tries")}</dt><dd>{message.tries}</dd>
                        <dt>{t!("column-behind")}</dt><dd>{number(message.waiting_behind)}</dd>
                    })}
                </dl>
            </section>
        </div>
    }
}

fn dialog(message: Message, action: MessageAction) -> impl IntoView {
    let (confirm, close) = (t!(key("message-action", action)), message_href(&message, ""));
    let title = format!("{confirm} · {}", message.topic);
    let fields = vec![("source", message.source), ("id", message.id), ("action", action.to_string())];
    view! {
        <ReasonDialog form="message" fields title close confirm is_grave={action == MessageAction::Discard}>
            <p>{t!(key("message-will", action), key = message.key, behind = message.waiting_behind)}</p>
            {(action == MessageAction::Replay && message.is_past_keys).then(|| view! {
                <div class="note warn stack">
                    <p>{t!("message-past-keys")}</p>
                    <label class="check"><input type="checkbox" name="past_keys" value="yes" required />{t!("message-past-keys-anyway")}</label>
                </div>
            })}
        </ReasonDialog>
    }
}
