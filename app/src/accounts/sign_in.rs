//! The sign-in page.

use leptos::prelude::*;
use leptos_meta::Title;
use model::access::Role;

use crate::{
    components::{LanguageSwitch, PlainForm, ProblemNote, refusal_of, typed},
    viewer::{href, href_with, parameter, viewer},
    words::key,
};

#[component]
pub fn SignIn() -> impl IntoView {
    view! {
        <Title text=t!("sign-in") />
        <section class="card stack">
            <header class="spread"><h1>"sagadesk"</h1><LanguageSwitch /></header>
            {if viewer().is_demo { DemoRoles().into_any() } else { Password().into_any() }}
        </section>
    }
}

/// Seen only when the way to the provider, or back from it, has failed.
#[component]
pub fn ProviderRefusal() -> impl IntoView {
    view! {
        <Title text=t!("sign-in") />
        <section class="card stack">
            <h1>{t!("sign-in")}</h1>
            {refusal_of("provider").map(|problem| view! { <ProblemNote problem /> })}
            <a href=href("/sign-in") rel="external">{t!("sign-in-again")}</a>
        </section>
    }
}

#[component]
fn Password() -> impl IntoView {
    let provider =
        viewer().has_provider.then(|| href_with("/sign-in/oidc", &[("next", &parameter("next").read_untracked())]));
    let form = || {
        view! {
            {viewer().has_provider.then(|| view! { <p class="quiet">{t!("sign-in-or")}</p> })}
            <PlainForm name="sign_in" class="stack">
                <label>{t!("field-name")}<input name="name" value=typed("name") required autofocus autocomplete="username" /></label>
                <label>{t!("field-password")}<input name="password" type="password" required autocomplete="current-password" /></label>
                <button class="button primary">{t!("sign-in")}</button>
            </PlainForm>
        }
    };
    view! {
        {provider.map(|address| view! { <a class="button primary" href=address rel="external">{t!("sign-in-with-provider")}</a> })}
        {viewer().takes_passwords.then(form)}
    }
}

#[component]
fn DemoRoles() -> impl IntoView {
    let choice = |role: Role, job: String| {
        view! {
            <button class="choice" name="role" value=role.to_string()>
                <strong>{t!(key("role", role))}</strong>
                <span>{job}</span>
            </button>
        }
    };
    view! {
        <p>{t!("demo-welcome")}</p>
        <PlainForm name="demo" class="stack">
            {choice(Role::Support, t!("demo-support"))}
            {choice(Role::Operator, t!("demo-operator"))}
            {choice(Role::Manager, t!("demo-manager"))}
            {choice(Role::Admin, t!("demo-admin"))}
        </PlainForm>
    }
}
