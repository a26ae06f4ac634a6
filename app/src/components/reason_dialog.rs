//! A dialog that says what will happen and asks why.

use leptos::prelude::*;

use super::{Dialog, Form, Hidden, typed};

#[component]
pub fn ReasonDialog(
    /// The form's name, and the fields that say what it acts on.
    form: &'static str,
    fields: Vec<(&'static str, String)>,
    title: String,
    close: String,
    confirm: String,
    /// What to call the reason, if not that.
    #[prop(optional)]
    asks: Option<String>,
    #[prop(optional)] is_grave: bool,
    children: Children,
) -> impl IntoView {
    let cancel = close.clone();
    view! {
        <Dialog title close>
            <Form name=form class="stack">
                {fields.into_iter().map(|(name, value)| view! { <Hidden name value /> }).collect_view()}
                {children()}
                <label>
                    {asks.unwrap_or_else(|| t!("field-reason"))}
                    <input name="reason" value=typed("reason") required maxlength="2000" autocomplete="off" autofocus />
                </label>
                <footer>
                    <a class="button" href=cancel data-noscroll>{t!("go-back")}</a>
                    <button class="button primary" class:danger=is_grave>{confirm}</button>
                </footer>
            </Form>
        </Dialog>
    }
}
