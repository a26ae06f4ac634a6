//! A long list in time order, shown a page at a time.

use std::ops::Range;

use leptos::prelude::*;

use super::number;
use crate::viewer::{parameters, path_with};

/// How many items a page has.
pub const PAGE_ITEMS: usize = 100;

/// The part of a list of `count` items to show, and the links to the parts before and after it. That is the latest, unless
/// the address has `name` with the number of the last to show. So an earlier page stays as it is while the list grows.
pub fn page_of(name: &'static str, count: usize) -> (Range<usize>, AnyView) {
    if count <= PAGE_ITEMS {
        return (0..count, ().into_any());
    }
    let (asked, path) = (parameters().get(), leptos_router::hooks::use_location().pathname.get());
    let end = asked.parsed(name).unwrap_or(count).clamp(1, count);
    let start = end.saturating_sub(PAGE_ITEMS);
    let link = |last: usize, label: String| {
        let last = if last < count { last.to_string() } else { String::new() };
        let others = asked.0.iter().filter(|(other, _)| other != name && other != "done");
        let kept: Vec<(&str, &str)> =
            others.map(|(other, value)| (&**other, &**value)).chain([(name, &*last)]).collect();
        view! { <a href=format!("{}#{name}", path_with(&path, &kept))>{label}</a> }
    };
    let links = view! {
        <p class="spread" id=name>
            {(start > 0).then(|| link(start, t!("page-earlier")))}
            <span class="quiet">{t!("page-place", first = number(start as i64 + 1), last = number(end as i64), all = number(count as i64))}</span>
            {(end < count).then(|| link(end + PAGE_ITEMS, t!("page-later")))}
        </p>
    };
    (start..end, links.into_any())
}
