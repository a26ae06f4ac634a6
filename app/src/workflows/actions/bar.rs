//! The buttons for the actions that apply, and why the others do not.

use leptos::prelude::*;
use model::{
    action::{Action, WhyNot},
    status::Status,
};
use strum::VariantArray;

use super::{Offer, pauses_first};
use crate::{
    components::Disclosure,
    viewer::{href_with, parameter},
    words::key,
    workflows::page::Story,
};

#[component]
pub fn ActionBar(story: Signal<Story>) -> impl IntoView {
    let revision = parameter("revision");
    move || {
        let story = story.read();
        let is_stuck = story.workflow.status == Status::Stuck;
        let why_not = |offer: Offer| -> Option<WhyNot> {
            if offer == Offer::Compensate && story.situation.is_cancelling && !is_stuck {
                return Some(WhyNot::AlreadyUndoing);
            }
            if offer == Offer::Fix && story.is_at_fork() {
                return Some(WhyNot::InBranch);
            }
            let action = match offer {
                Offer::MarkDone if pauses_first(offer, &story) => Action::Retry,
                _ => offer.action(),
            };
            let why = story.situation.unavailable.iter().find(|entry| entry.action == action).map(|entry| entry.why);
            let why = match (story.on_temporal().filter(|_| offer == Offer::Fix), why) {
                (Some(run), None | Some(WhyNot::NoActivity | WhyNot::ServerCannot | WhyNot::PastTimeLimit)) => {
                    run.why_no_fix?
                }
                _ => why?,
            };
            // The dialog lets the person state that the step was not applied.
            (why != WhyNot::MaybeNoWayBack || story.is_at_fork()).then_some(why)
        };
        let offers = Offer::VARIANTS.iter().copied().filter(|offer| match offer {
            Offer::Pause => !is_stuck,
            Offer::Skip => story.situation.is_optional,
            _ => true,
        });
        let button = |(index, offer): (usize, Offer)| {
            let address = href_with(&story.path(), &[("action", offer.into()), ("revision", &revision.read())]);
            view! { <a class="button" class:primary={index == 0 && offer != Offer::Compensate} href=address data-noscroll>{t!(key("offer", offer))}</a> }
        };
        let excuse = |offer: Offer| {
            let why = why_not(offer)?;
            Some(view! { <dt>{t!(key("dialog", offer))}</dt><dd>{t!(key("why-not", why))}</dd> })
        };
        let excuses: Vec<_> = offers.clone().filter_map(excuse).collect();
        (crate::viewer::viewer().may(model::access::Right::Act) && !story.workflow.status.has_ended()).then(|| {
            view! {
                <div class="actions" role="group" aria-label=t!("actions-label")>
                    {offers.filter(|offer| why_not(*offer).is_none()).enumerate().map(button).collect_view()}
                    {(!excuses.is_empty()).then(|| view! {
                        <Disclosure name=format!("{} excuses", story.workflow.id) class="menu">
                            <summary>{t!("actions-unavailable")}</summary>
                            <dl class="card excuses">{excuses}</dl>
                        </Disclosure>
                    })}
                </div>
            }
        })
    }
}
