//! The rules that retry a cause, and what each has done about it.

use leptos::prelude::*;
use model::view::{CauseDetail, CauseRule};

use crate::{clock::moment, components::number};

/// Nothing for a cause that no rule could apply to.
pub fn rules(CauseDetail { summary, rules, .. }: &CauseDetail) -> Option<AnyView> {
    let cause = summary.cause.as_ref().filter(|cause| cause.stop.is_none())?;
    let lines = rules.iter().map(|it| rule(it, &cause.service)).collect_view();
    let about = if rules.is_empty() { t!("rules-none") } else { t!("rules-about") };
    let about = format!("{about} {}", t!("rules-name", id = summary.id.as_str()));
    let title = t!("rules");
    Some(view! { <section class="card stack" aria-label=title.clone()><h2>{title.clone()}</h2>{lines}<p class="quiet said">{about}</p></section> }.into_any())
}

fn rule(rule: &CauseRule, service: &str) -> impl IntoView + use<> {
    let (tone, state) = match rule.service_answers {
        Some(false) => ("warn", t!("rule-waits", service = service)),
        Some(true) => ("good", t!("rule-answers", service = service)),
        None => ("good", t!("rule-on")),
    };
    let (retries, last_at) = (rule.retries, rule.last_at);
    let done = move || match last_at {
        Some(at) => t!("rule-retries", count = number(retries), when = moment(at)),
        None => t!("rule-no-retries"),
    };
    view! {
        <div>
            <p><b>{rule.name.clone()}</b> " " <span class=format!("pill {tone}")>{state}</span></p>
            <p>{t!("rule-limits", times = number(rule.at_most.into()), pace = number(rule.per_second.into()))}</p>
            <p>{done}</p>
            {(rule.given_up > 0).then(|| view! { <p><b>{t!("rule-given-up", count = number(rule.given_up))}</b></p> })}
        </div>
    }
}
