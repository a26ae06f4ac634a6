//! Who is looking, and how they want things shown. The server hands it to the browser with the page, so that both
//! render the same.

use std::sync::Arc;

use leptos::prelude::*;
use model::access::{Caller, Right};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::{Answer, Fields, Language, Pulse};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Viewer {
    pub user: Option<Caller>,
    pub language: Language,
    pub theme: Theme,
    /// Minutes east of UTC, as the browser last told us.
    pub offset_minutes: i32,
    /// The path under which the console is served: empty, or such as `/sagas`.
    pub prefix: String,
    pub is_demo: bool,
    pub pulse: Pulse,
    /// People can sign in through an OpenID Connect provider.
    pub has_provider: bool,
    pub takes_passwords: bool,
    pub answer: Option<Answer>,
}

impl Viewer {
    pub fn may(&self, right: Right) -> bool {
        self.user.as_ref().is_some_and(|user| user.may(right))
    }
}

pub fn viewer() -> Arc<Viewer> {
    use_context().unwrap_or_default()
}

/// The address of one of the console's own paths.
pub fn href(path: &str) -> String {
    format!("{}{path}", viewer().prefix)
}

/// The same, with those of the parameters that have a value.
pub fn href_with(path: &str, parameters: &[(&str, &str)]) -> String {
    href(&path_with(path, parameters))
}

pub fn path_with(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

/// The parameters of the current address. The router's own map decodes each twice, which turns `%2540` into `@`.
pub fn parameters() -> Memo<Fields> {
    let query = leptos_router::hooks::use_location().search;
    Memo::new(move |_| Fields(form_urlencoded::parse(query.read().as_bytes()).into_owned().collect()))
}

/// A parameter of the current address; empty when absent.
pub fn parameter(name: &'static str) -> Memo<String> {
    let all = parameters();
    Memo::new(move |_| all.read().text(name).to_owned())
}
