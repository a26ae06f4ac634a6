//! Says what the viewer's last action did.

use leptos::prelude::*;

use super::{Glyph, Icon, ProblemNote, answer};
use crate::{
    fields::{Answer, LastForm},
    live::live,
    viewer::{parameter, parameters, path_with, viewer},
};

/// An action leads to an address whose `done` names it. That is said once: not beside a later form's answer, and not
/// after a reload.
#[component]
pub fn Outcome() -> impl IntoView {
    let (done, all, last_form) = (parameter("done"), parameters(), live().last_form);
    let path = leptos_router::hooks::use_location().pathname;
    Effect::new(move || {
        if !done.read().is_empty() {
            let all = all.read();
            let kept: Vec<(&str, &str)> =
                all.0.iter().filter(|(name, _)| name != "done").map(|(name, value)| (&**name, &**value)).collect();
            let address = path_with(&path.read(), &kept);
            let history = window().history();
            let _ = history.and_then(|it| it.replace_state_with_url(&it.state()?, "", Some(&address)));
        }
    });
    move || {
        let last_form = match answer() {
            Some(Answer::Rejected(rejected)) if rejected.fields.find("is_button").is_some() => {
                LastForm::Refused(rejected.problem)
            }
            Some(_) => LastForm::Nothing,
            None => last_form.get(),
        };
        let key = Some(format!("done-{}", done.read().replace('_', "-"))).filter(|key| viewer().language.has(key));
        match last_form {
            LastForm::Refused(problem) => Some(view! { <ProblemNote problem /> }.into_any()),
            LastForm::Nothing => None,
            LastForm::AsAddressSays => key.map(|key| {
                view! { <p class="note good" role="status"><Icon glyph=Glyph::Check />{t!(key)}</p> }.into_any()
            }),
        }
    }
}
