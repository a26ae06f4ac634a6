//! A cause's marks, links and endings, the same on every page.

use leptos::prelude::*;
use model::{
    time::Time,
    view::{Ending, Endings, Episode, Novelty},
};

use crate::{clock::date, components::number, viewer::href, words::key};

pub fn cause_href(id: &str) -> String {
    href(&format!("/causes/{id}"))
}

pub fn novelty_pill(novelty: Option<Novelty>) -> AnyView {
    novelty.map(|novelty| view! { <span class="pill busy">{t!(key("novelty", novelty))}</span> }).into_any()
}

pub fn runbook_link(address: Option<&str>) -> AnyView {
    let link = |address: &str| {
        view! { <a href=address.to_owned() target="_blank" rel="external noopener noreferrer">{t!("runbook")} " ↗"</a> }
    };
    address.map(link).into_any()
}

/// The commonest way in which these cases ended, such as "14 of 15 ended after a retry".
pub fn commonest(endings: &Endings) -> Option<String> {
    let (ending, count) = endings.ranked().into_iter().find(|(ending, _)| *ending != Ending::Unknown)?;
    Some(t!("ended-how", count = number(count), all = number(endings.total()), how = t!(key("ending", ending))))
}

/// What ended the cases of an episode. It is still going on if it reaches the oldest case that is open.
pub fn last_time(episode: &Episode, oldest_open: Option<Time>) -> String {
    let is_current =
        episode.endings.total() < episode.cases || oldest_open.is_some_and(|oldest| oldest <= episode.last_at);
    let ended = commonest(&episode.endings).unwrap_or_default();
    if is_current {
        t!("ended-so-far", ended = ended)
    } else {
        t!("ended-last-time", date = date(episode.last_at), ended = ended)
    }
}
