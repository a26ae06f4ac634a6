//! Forms. With scripts a form is sent in the background, so a refusal leaves it as it was typed. Without, it is posted
//! to the page's own address, and a refusal renders the page again with the message and what was typed.

use leptos::{ev::SubmitEvent, prelude::*, server_fn::codec::Json};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use model::problem::Problem;
use serde::{Deserialize, Serialize};

use crate::{components::ProblemNote, live::live, viewer::viewer, visit::Failed};

/// What a form sent, in order. The field `form` names the form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn find(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> &str {
        self.find(name).unwrap_or_default()
    }

    /// A value that the page itself put in the form.
    pub fn parsed<T: std::str::FromStr>(&self, name: &str) -> Result<T, Problem> {
        self.text(name)
            .parse()
            .map_err(|_| Problem::invalid(format!("The form's {name} is missing or wrong. Load the page again.")))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub fields: Fields,
    pub problem: Problem,
}

/// What a page that answers a posted form has to show beside its own content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Rejected(Rejected),
    /// A new token, which is shown this once.
    Token(String),
}

/// What the top of the page should say of the form that was sent last.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LastForm {
    /// Whatever the address says was done.
    #[default]
    AsAddressSays,
    /// Nothing: what the address says is of an earlier form.
    Nothing,
    /// The refusal of a form that is only a button, and so has no room for it.
    Refused(Problem),
}

/// The forms that change something, other than a cookie.
#[cfg(feature = "ssr")]
#[derive(Clone, Copy, Debug, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FormName {
    Act,
    Case,
    Note,
    Cancel,
    CauseNote,
    Signal,
    Reveal,
    Message,
    ParkedMessages,
    ReleaseKey,
    Approval,
    Bulk,
    CancelBulk,
    Service,
    InboundMessage,
    AddUser,
    User,
    RevokeToken,
    TestSink,
    Erase,
}

/// Carries out a form, and returns the console path to go to, which is empty to stay on the page.
#[cfg(feature = "ssr")]
pub async fn carry_out(
    desk: std::sync::Arc<desk::Desk>,
    caller: model::access::Caller,
    fields: Fields,
) -> store::Result<String> {
    let result = match fields.text("form").parse().map_err(|_| Problem::not_found("such form"))? {
        FormName::Act => crate::workflows::act(&desk, &caller, &fields).await,
        FormName::Case => crate::cases::act(&desk, &caller, &fields).await,
        FormName::Note => crate::workflows::add_note(&desk, &caller, &fields).await,
        FormName::Cancel => crate::workflows::cancel(&desk, &caller, &fields).await,
        FormName::CauseNote => crate::causes::change_note(&desk, &caller, &fields).await,
        FormName::Signal => crate::workflows::send_signal(&desk, &caller, &fields).await,
        FormName::Reveal => crate::workflows::reveal(&desk, &caller, &fields).await,
        FormName::Message => crate::outbox::act(&desk, &caller, &fields).await,
        FormName::ParkedMessages => crate::outbox::act_on_parked(&desk, &caller, &fields).await,
        FormName::ReleaseKey => crate::idempotency::release(&desk, &caller, &fields).await,
        FormName::Approval => crate::workflows::decide(&desk, &caller, &fields).await,
        FormName::Bulk => crate::bulk::begin(&desk, &caller, &fields).await,
        FormName::CancelBulk => crate::bulk::cancel(&desk, &caller, &fields).await,
        FormName::Service => crate::services::act(&desk, &caller, &fields).await,
        FormName::InboundMessage => crate::inbound::act(&desk, &caller, &fields).await,
        FormName::AddUser => crate::settings::add_user(&desk, &caller, &fields).await,
        FormName::User => crate::settings::act_on_user(&desk, &caller, &fields).await,
        FormName::RevokeToken => crate::settings::revoke_token(&desk, &caller, &fields).await,
        FormName::TestSink => crate::settings::test_sink(&desk, &caller, &fields).await,
        FormName::Erase => crate::workflows::erase(&desk, &caller, &fields).await,
    };
    desk.cache.clear();
    result
}

#[server(prefix = "/console", endpoint = "submit", input = Json)]
async fn submit(fields: Fields) -> Result<String, Failed> {
    crate::visit::as_caller(|desk, caller| carry_out(desk, caller, fields)).await
}

/// The answer to the form that was posted to this page, until the viewer moves on.
#[derive(Clone, Copy)]
pub struct Answered(pub StoredValue<Option<Answer>>);

pub fn answer() -> Option<Answer> {
    use_context::<Answered>()?.0.get_value()
}

fn answered() -> Option<Rejected> {
    if let Answer::Rejected(rejected) = answer()? { Some(rejected) } else { None }
}

/// What was typed into this field before a refusal.
pub fn typed(name: &str) -> Option<String> {
    answered()?.fields.find(name).map(str::to_owned)
}

/// The refusal of the named form, if this page answers it.
pub fn refusal_of(form: &str) -> Option<Problem> {
    answered().filter(|rejected| rejected.fields.text("form") == form).map(|rejected| rejected.problem)
}

#[component]
pub fn Form(
    name: &'static str,
    #[prop(optional)] class: &'static str,
    /// Holds the last refusal, for a form that reacts to one.
    #[prop(optional)]
    refusal: Option<RwSignal<Option<Problem>>>,
    /// It is one button in a row that may be gone by the time that it is answered.
    #[prop(optional)]
    is_button: bool,
    children: Children,
) -> impl IntoView {
    let refusal = refusal.unwrap_or_default();
    refusal.set(refusal_of(name).filter(|_| !is_button));
    let (is_sending, live, navigate, prefix) = (RwSignal::new(false), live(), use_navigate(), viewer().prefix.clone());
    let send = move |event: SubmitEvent| {
        event.prevent_default();
        if is_sending.get_untracked() {
            return;
        }
        is_sending.set(true);
        let (fields, navigate, prefix) = (fields_of(&event), navigate.clone(), prefix.clone());
        let form: web_sys::HtmlFormElement = event_target(&event);
        leptos::task::spawn_local(async move {
            let result = submit(fields).await;
            is_sending.try_set(false);
            let problem = result.clone().err().map(|Failed(problem)| problem);
            live.last_form.set(match (&result, problem.clone().filter(|_| is_button)) {
                (_, Some(problem)) => LastForm::Refused(problem),
                (Ok(path), _) if !path.is_empty() => LastForm::AsAddressSays,
                _ => LastForm::Nothing,
            });
            refusal.try_set(problem.filter(|_| !is_button));
            if result.as_ref().is_ok_and(String::is_empty) {
                form.reset();
            } else if let Ok(path) = result {
                navigate(
                    &format!("{prefix}{path}"),
                    NavigateOptions { resolve: false, replace: true, ..Default::default() },
                );
            }
            live.refresh();
        });
    };
    view! {
        <form method="post" class=class aria-busy=move || is_sending.get().to_string() on:submit=send>
            <Hidden name="form" value=name />
            {is_button.then(|| view! { <Hidden name="is_button" value="yes" /> })}
            {move || refusal.get().map(|problem| view! { <ProblemNote problem /> })}
            {children()}
        </form>
    }
}

/// A form that always loads a new page, because it changes a cookie or is answered with a secret.
#[component]
pub fn PlainForm(name: &'static str, #[prop(optional)] class: &'static str, children: Children) -> impl IntoView {
    view! {
        <form method="post" class=class>
            <Hidden name="form" value=name />
            {refusal_of(name).map(|problem| view! { <ProblemNote problem /> })}
            {children()}
        </form>
    }
}

#[component]
pub fn Hidden(#[prop(into)] name: String, #[prop(into)] value: String) -> impl IntoView {
    view! { <input type="hidden" name=name value=value /> }
}

fn fields_of(event: &SubmitEvent) -> Fields {
    let entries = web_sys::FormData::new_with_form(&event_target(event))
        .map(|data| js_sys::Array::from(&data))
        .unwrap_or_default();
    let pair = |entry: wasm_bindgen::JsValue| {
        let entry = js_sys::Array::from(&entry);
        entry.get(0).as_string().zip(entry.get(1).as_string())
    };
    let pressed = event.submitter().and_then(|button| button.get_attribute("name").zip(button.get_attribute("value")));
    Fields(entries.iter().filter_map(pair).chain(pressed).collect())
}
