//! The sign-in page.

use leptos::prelude::*;
use leptos_meta::Title;
use model::access::Role;

use crate::{
    forms::{PlainForm, typed},
    shell::LanguageSwitch,
    viewer::viewer,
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

#[component]
fn Password() -> impl IntoView {
    view! {
        <PlainForm name="sign_in" class="stack">
            <label>{t!("field-name")}<input name="name" value=typed("name") required autofocus autocomplete="username" /></label>
            <label>{t!("field-password")}<input name="password" type="password" required autocomplete="current-password" /></label>
            <button class="button primary">{t!("sign-in")}</button>
        </PlainForm>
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
        </PlainForm>
    }
}
