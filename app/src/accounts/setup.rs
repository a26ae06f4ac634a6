//! The page behind the one-time link that creates the first admin.

use leptos::prelude::*;
use leptos_meta::Title;
use model::problem::ProblemKind;

use crate::{
    components::{Hidden, LanguageSwitch, PlainForm, ProblemPage, refusal_of, typed},
    viewer::parameter,
};

#[component]
pub fn Setup() -> impl IntoView {
    let secret = parameter("secret").get_untracked();
    if let Some(problem) = refusal_of("setup").filter(|problem| problem.kind == ProblemKind::SpentLink) {
        return view! { <ProblemPage problem /> }.into_any();
    }
    view! {
        <Title text=t!("setup-title") />
        <section class="card stack">
            <header class="spread"><h1>{t!("setup-title")}</h1><LanguageSwitch /></header>
            <p>{t!("setup-about")}</p>
            <PlainForm name="setup" class="stack">
                <Hidden name="secret" value=secret />
                <label>{t!("field-name")}<input name="name" value=typed("name") required autofocus autocomplete="username" /></label>
                <super::NewPassword is_repeated=true />
                <button class="button primary">{t!("setup-submit")}</button>
            </PlainForm>
        </section>
    }
    .into_any()
}
