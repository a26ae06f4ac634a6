//! A list's filters. They live in its address, so a narrowed list can be bookmarked, linked to and exported.

use std::collections::BTreeMap;

use leptos::prelude::*;
use model::time::Time;
use serde::{Deserialize, Serialize};

use crate::{
    clock::moment,
    components::Hidden,
    viewer::{href_with, parameters, path_with},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filters {
    /// The console path of the list.
    path: String,
    /// Those that have a value.
    given: BTreeMap<String, String>,
}

impl Filters {
    /// These filters as the queue applies them: snoozed cases are out of sight unless asked for.
    pub fn for_queue(&self) -> Self {
        if self.get("snoozed").is_empty() { self.with(&[("snoozed", "false")]) } else { self.clone() }
    }

    pub fn of_address(path: impl Fn() -> String + Send + Sync + 'static, names: &'static [&str]) -> Memo<Self> {
        let query = parameters();
        let given = move |name: &&str| {
            Some((name.to_string(), query.read().find(name).filter(|text| !text.is_empty())?.to_owned()))
        };
        Memo::new(move |_| Self { path: path(), given: names.iter().filter_map(given).collect() })
    }

    pub fn of_query(query: &str) -> Self {
        let given = form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty());
        Self { path: String::new(), given: given.collect() }
    }

    pub fn get(&self, name: &str) -> &str {
        self.given.get(name).map_or("", String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// A change goes back to the first page, unless it names another.
    pub fn with(&self, changes: &[(&str, &str)]) -> Self {
        let mut changed = self.clone();
        changed.given.remove("after");
        changed.given.extend(changes.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        changed.given.retain(|_, value| !value.is_empty());
        changed
    }

    fn pairs(&self) -> Vec<(&str, &str)> {
        self.given.iter().map(|(name, value)| (&**name, &**value)).collect()
    }

    pub fn query(&self) -> String {
        path_with("", &self.pairs()).trim_start_matches('?').to_owned()
    }

    /// The list's address with these filters changed.
    pub fn link(&self, changes: &[(&str, &str)]) -> String {
        href_with(&self.path, &self.with(changes).pairs())
    }

    /// As one of the desk's filters. `within` is a `since` that moves with the clock, and `snoozed=any` is how an
    /// address says that the queue's default does not apply.
    #[cfg(feature = "ssr")]
    pub fn read<T: serde::de::DeserializeOwned>(&self, now: Time) -> Result<T, model::problem::Problem> {
        let wrong = |why: String| model::problem::Problem::invalid(format!("The address has a wrong filter: {why}."));
        let mut exact = self.clone();
        if let Some(within) = exact.given.remove("within") {
            let span: model::time::Span =
                within.parse().map_err(|_| wrong("`within` is not a length of time".to_owned()))?;
            exact.given.insert("since".to_owned(), span.before(now).to_rfc3339());
        }
        exact.given.retain(|name, value| (&**name, &**value) != ("snoozed", "any"));
        serde_urlencoded::from_str(&exact.query()).map_err(|error| wrong(error.to_string()))
    }

    /// Keeps the filters that a form has no field for.
    pub fn hidden(&self, except: &[&str]) -> impl IntoView + use<> {
        let kept = self.with(&[]).given.into_iter().filter(|(name, _)| !except.contains(&&**name));
        kept.map(|(name, value)| view! { <Hidden name value /> }).collect_view()
    }

    /// `options` are values with their labels, and `any` is the label for no value.
    pub fn select(&self, name: &'static str, any: String, options: Vec<(String, String)>) -> impl IntoView + use<> {
        let option = |(value, label): (String, String)| {
            let is_selected = self.get(name) == value;
            view! { <option value=value selected=is_selected>{label}</option> }
        };
        let options = [(String::new(), any.clone())].into_iter().chain(options).map(option).collect_view();
        view! { <select name=name aria-label=any>{options}</select> }
    }

    pub fn select_period(&self) -> impl IntoView + use<> {
        let periods = ["1h", "24h", "7d", "30d"].map(|span| (span.to_owned(), t!(format!("period-{span}"))));
        self.select("within", t!("filter-any-time"), periods.into())
    }

    /// The period that a link from the dashboard has set, which no control of the list shows.
    pub fn period(&self) -> impl IntoView + use<> {
        let edges = ["since", "until"].map(|edge| self.get(edge).parse::<Time>().ok());
        let edge = |at: Option<Time>| at.map(moment).unwrap_or_default();
        (edges != [None, None]).then(|| view! { <span class="quiet">{move || edges.map(edge).join(" – ")}</span> })
    }

    pub fn chip(&self, name: &str, value: &str, label: String, count: Option<String>) -> impl IntoView + use<> {
        let (address, is_current) = (self.link(&[(name, value)]), (self.get(name) == value).then_some("true"));
        view! { <a class="chip" href=address aria-current=is_current>{label} " " <b>{count}</b></a> }
    }

    pub fn paging(&self, next: Option<&str>) -> impl IntoView + use<> {
        let first = (!self.get("after").is_empty()).then(|| self.link(&[]));
        let next = next.map(|next| self.link(&[("after", next)]));
        view! {
            <p class="paging">
                {first.map(|address| view! { <a href=address>{t!("page-first")}</a> })}
                {next.map(|address| view! { <a href=address>{t!("page-next")}</a> })}
            </p>
        }
    }

    /// The whole list as a file.
    pub fn export(&self) -> impl IntoView + use<> {
        let address = href_with(&format!("/exports{}.csv", self.path), &self.with(&[]).pairs());
        view! { <a class="button" href=address rel="external">{t!("export")}</a> }
    }
}
