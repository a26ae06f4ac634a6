//! The console's text, from the files in `locales/`.

use std::sync::LazyLock;

use fluent_bundle::{FluentArgs, FluentResource, concurrent::FluentBundle};
use model::{
    problem::{Problem, ProblemKind},
    text::Text,
};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::viewer::viewer;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(ascii_case_insensitive)]
pub enum Language {
    #[default]
    #[strum(serialize = "en")]
    English,
    #[strum(serialize = "ko")]
    Korean,
}

impl Language {
    pub fn code(self) -> &'static str {
        self.into()
    }

    fn file(self) -> &'static str {
        match self {
            Self::English => include_str!(concat!(env!("OUT_DIR"), "/en.ftl")),
            Self::Korean => include_str!(concat!(env!("OUT_DIR"), "/ko.ftl")),
        }
    }

    pub fn has(self, key: &str) -> bool {
        BUNDLES[self as usize].has_message(key)
    }

    pub fn problem(self, problem: &Problem) -> String {
        let subject = match problem.kind {
            ProblemKind::PastKeys if problem.subject == "call" => return self.say("problem-past-keys-call", None),
            ProblemKind::NotApplicable | ProblemKind::TooLate => {
                self.say(&format!("why-not-{}", problem.subject), None)
            }
            _ => problem.subject.clone(),
        };
        let arguments = FluentArgs::from_iter([("subject", subject), ("detail", problem.detail.clone())]);
        self.say(&key("problem", problem.kind), Some(&arguments))
    }

    pub fn say(self, key: &str, arguments: Option<&FluentArgs>) -> String {
        let bundle = &BUNDLES[self as usize];
        match bundle.get_message(key).and_then(|message| message.value()) {
            Some(pattern) => bundle.format_pattern(pattern, arguments, &mut Vec::new()).into_owned(),
            None => {
                leptos::logging::error!("no text for {key} in {}", self.code());
                key.to_owned()
            }
        }
    }
}

static BUNDLES: LazyLock<Vec<FluentBundle<FluentResource>>> = LazyLock::new(|| {
    let bundle = |language: &Language| {
        let mut bundle = FluentBundle::new_concurrent(language.code().parse().into_iter().collect());
        // Neither language runs right to left, and the marks would be copied along with the text.
        bundle.set_use_isolating(false);
        bundle.add_resource_overriding(
            FluentResource::try_new(language.file().to_owned()).unwrap_or_else(|(parsed, _)| parsed),
        );
        bundle
    };
    Language::VARIANTS.iter().map(bundle).collect()
});

/// The text for a key in the viewer's language: `t!("queue-more", count = 6)`.
macro_rules! t {
    ($key:expr) => {
        $crate::viewer::viewer().language.say(&$key, None)
    };
    ($key:expr, $($name:ident = $value:expr),+ $(,)?) => {{
        let mut arguments = fluent_bundle::FluentArgs::new();
        $(arguments.set(stringify!($name), $value);)+
        $crate::viewer::viewer().language.say(&$key, Some(&arguments))
    }};
}

/// The key for one value of an enum: `key("status", Status::Stuck)` is `status-stuck`.
pub fn key(family: &str, value: impl Into<&'static str>) -> String {
    format!("{family}-{}", value.into().replace('_', "-"))
}

/// A flow's own words, in the viewer's language.
pub fn own(text: &Text) -> String {
    text.in_language(viewer().language.code()).to_owned()
}

#[cfg(test)]
mod tests;
