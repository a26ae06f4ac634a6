//! The button that changes the console's language.

use leptos::prelude::*;

use super::PlainForm;
use crate::{Language, viewer::viewer};

#[component]
pub fn LanguageSwitch() -> impl IntoView {
    let other = if viewer().language == Language::English { Language::Korean } else { Language::English };
    view! {
        <PlainForm name="language">
            <button class="plain" name="language" value=other.code() lang=other.code()>{other.say("language-name", None)}</button>
        </PlainForm>
    }
}
