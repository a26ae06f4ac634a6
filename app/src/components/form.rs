//! Forms. With scripts a form is sent in the background, so a refusal leaves it as it was typed. Without, it is posted
//! to the page's own address, and a refusal renders the page again with the message and what was typed.

use std::pin::Pin;

use leptos::{ev::SubmitEvent, prelude::*};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use model::problem::Problem;

use super::ProblemNote;
use crate::{
    fields::{Answer, Fields, LastForm, Rejected},
    live::live,
    viewer::viewer,
    visit::Failed,
};

/// Sends a form to the server. The shell provides it, since carrying a form out takes every page.
#[derive(Clone, Copy)]
pub struct FormSender(pub fn(Fields) -> Sending);

/// Gives the console path to go to, which is empty to stay on the page.
type Sending = Pin<Box<dyn Future<Output = Result<String, Failed>>>>;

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
    let FormSender(submit) = expect_context();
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
