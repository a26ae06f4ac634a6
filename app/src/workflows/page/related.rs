//! The messages and idempotency keys that the workflow left in every source.

use leptos::{prelude::*, server_fn::codec::Json};
use model::view::{Key, Message};

use super::Story;
use crate::{
    clock::{date, length, moment},
    components::{Table, live_part},
    idempotency::{KeyPill, unanswered},
    outbox::{MessagePill, message_href},
    viewer::href_with,
    visit::Failed,
};

#[server(prefix = "/console", endpoint = "related", input = Json)]
async fn read_related(id: String) -> Result<model::view::Related, Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let id = id.parse().map_err(|_| model::problem::Problem::not_found("such workflow"))?;
        desk.workflows.related(&caller, id).await
    })
    .await
}

/// A workflow's id, and the revision in its page's address.
type PageKey = (String, String);

#[derive(Clone, Copy)]
struct FirstRead(Resource<Result<model::view::Related, Failed>>, Memo<PageKey>);

/// Begins the read that [`Related`] shows.
pub fn read_ahead(page: Memo<PageKey>) {
    provide_context(FirstRead(Resource::new(move || page.get(), |(id, _)| read_related(id)), page));
}

/// Read apart from the rest of the page, so that a slow source does not hold its updates up.
#[component]
pub fn Related(story: Signal<Story>) -> impl IntoView {
    let FirstRead(first, page) = expect_context();
    provide_context(story);
    live_part(
        first,
        page,
        |(id, _)| read_related(id),
        |related| {
            let story = expect_context::<Signal<Story>>();
            let card = move || {
                let (related, story) = (related.read(), story.read_untracked());
                (*related != model::view::Related::default()).then(|| {
                let rows = (
                    related.messages.iter().map(message).collect_view(),
                    related.keys.iter().map(|held| key(held, &story)).collect_view(),
                );
                view! {
                    <section class="card stack related">
                        <h2>{t!(if story.workflow.parent.is_some() { "related-of-branch" } else { "related" }, flow = crate::words::own(&story.situation.title).to_lowercase())}</h2>
                        {unanswered(&related.unanswered)}
                        <Table columns=&["what", "source", "status", "when"]>
                            {rows}
                        </Table>
                    </section>
                }
            })
            };
            card.into_any()
        },
    )
}

fn message(message: &Message) -> impl IntoView + use<> {
    let (created_at, delivered_at) = (message.created_at, message.delivered_at);
    let when = move || match (created_at, delivered_at) {
        (Some(from), Some(to)) => Some(t!("delivered-after", time = moment(from), length = length(to - from))),
        _ => created_at.or(delivered_at).map(moment),
    };
    view! {
        <tr>
            <td class="name"><a href=message_href(message, "")>{message.topic.clone()}</a></td>
            <td>{t!("outbox-of", source = message.source.as_str())}</td>
            <td><MessagePill state=message.state /></td>
            <td>{when}</td>
        </tr>
    }
}

fn key(held: &Key, story: &Story) -> impl IntoView + use<> {
    let calls = || story.situation.calls.iter();
    let by_key = calls().find(|call| call.key.is_some_and(|key| key.to_string() == held.key));
    let call = by_key.or_else(|| calls().find(|call| Some(&call.step) == held.step.as_ref()));
    let (title, expires_at) = (call.map_or_else(|| held.key.clone(), crate::wording::call_title), held.expires_at);
    view! {
        <tr>
            <td class="name"><a href=href_with("/idempotency", &[("key", &held.key)])>{title}</a></td>
            <td>{t!("keys-of", source = held.source.as_str())}</td>
            <td><KeyPill state=held.state /> " " <span class="quiet">{held.status}</span></td>
            <td>{move || expires_at.map(|at| t!("kept-until", date = date(at)))}</td>
        </tr>
    }
}
