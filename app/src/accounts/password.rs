//! Changing one's own password.

use leptos::prelude::*;
use leptos_meta::Title;

use crate::components::{Hidden, Outcome, PlainForm};

#[component]
pub fn PasswordPage() -> impl IntoView {
    view! {
        <Title text=t!("password-change") />
        <header class="heading"><h1>{t!("password-change")}</h1></header>
        <Outcome />
        <PlainForm name="password" class="card stack narrow">
            <Hidden name="back" value="/password?done=password" />
            <p>{t!("password-about")}</p>
            <label>
                {t!("field-old-password")}
                <input name="old_password" type="password" required autocomplete="current-password" />
            </label>
            <NewPassword is_repeated=true />
            <button class="button primary">{t!("password-change")}</button>
        </PlainForm>
    }
}

#[component]
pub fn NewPassword(
    /// For one's own password, which nobody else could set right after a slip of the finger.
    #[prop(optional)]
    is_repeated: bool,
) -> impl IntoView {
    view! {
        <label>
            {t!("field-new-password")}
            <input name="password" type="password" required minlength="8" autocomplete="new-password" />
        </label>
        {is_repeated.then(|| view! {
            <label>{t!("field-password-again")}<input name="password_again" type="password" required autocomplete="new-password" /></label>
        })}
    }
}
