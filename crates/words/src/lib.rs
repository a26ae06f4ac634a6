//! What sagadesk says to people, from the files in `locales/`. Pages, exports and notices all take their words from
//! here, so one thing is called the same everywhere.

mod causes;
mod conditions;
mod customer;
mod money;

use std::sync::LazyLock;

use fluent_bundle::{FluentArgs, FluentResource, concurrent::FluentBundle};
use model::{
    access::Caller,
    problem::{Problem, ProblemKind},
    text::Text,
};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// A language that sagadesk speaks.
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
    /// The language's code, such as `en`.
    pub fn code(self) -> &'static str {
        self.into()
    }

    /// All of its text, as Fluent source.
    pub fn file(self) -> &'static str {
        match self {
            Self::English => include_str!(concat!(env!("OUT_DIR"), "/en.ftl")),
            Self::Korean => include_str!(concat!(env!("OUT_DIR"), "/ko.ftl")),
        }
    }

    /// Whether the language has a message with this key.
    pub fn has(self, key: &str) -> bool {
        BUNDLES[self as usize].has_message(key)
    }

    /// A problem, worded in this language.
    pub fn problem(self, problem: &Problem) -> String {
        let subject = match problem.kind {
            ProblemKind::PastKeys if problem.subject == "call" => return self.say("problem-past-keys-call", None),
            ProblemKind::NotOpen if !problem.subject.is_empty() => {
                return self.fill("problem-taken", &[("owner", &problem.subject)]);
            }
            ProblemKind::NameTaken if problem.subject == "form" => return self.say("problem-token-made", None),
            ProblemKind::InvalidValue if problem.subject == "password" => {
                return self.say("problem-passwords-differ", None);
            }
            ProblemKind::NotApplicable | ProblemKind::TooLate => {
                self.say(&format!("why-not-{}", problem.subject), None)
            }
            _ => problem.subject.clone(),
        };
        let arguments = FluentArgs::from_iter([("subject", subject), ("detail", problem.detail.clone())]);
        self.say(&key("problem", problem.kind), Some(&arguments))
    }

    /// What an audit record's action is called. One that a later release wrote keeps its own name.
    pub fn audit_label(self, action: &str) -> String {
        let key = format!("audit-{}", action.replace('_', "-"));
        if self.has(&key) { self.say(&key, None) } else { action.to_owned() }
    }

    /// An actor's name as it is shown. A token's is marked as one, with who made it.
    pub fn actor_name(self, actor: &str, made_by: Option<&str>) -> String {
        let name = actor.trim_end_matches(Caller::TOKEN_MARK);
        made_by.map_or(actor.to_owned(), |maker| self.fill("actor-token", &[("name", name), ("maker", maker)]))
    }

    /// A flow's own words in this language, or else in English, or else in any language that they have.
    pub fn own(self, text: &Text) -> String {
        text.in_language(self.code()).to_owned()
    }

    fn fill(self, key: &str, values: &[(&str, &str)]) -> String {
        self.say(key, Some(&values.iter().copied().collect()))
    }

    /// The message with this key, with its arguments filled in. A key that has no message is returned as it is.
    pub fn say(self, key: &str, arguments: Option<&FluentArgs>) -> String {
        let bundle = &BUNDLES[self as usize];
        let pattern = bundle.get_message(key).and_then(|message| message.value());
        pattern
            .map_or(key.to_owned(), |pattern| bundle.format_pattern(pattern, arguments, &mut Vec::new()).into_owned())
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

/// The key for one value of an enum: `key("status", Status::Stuck)` is `status-stuck`.
pub fn key(family: &str, value: impl Into<&'static str>) -> String {
    format!("{family}-{}", value.into().replace('_', "-"))
}

/// Every action that the audit has a label for.
pub fn audit_actions() -> Vec<String> {
    let keys = Language::English.file().lines().filter_map(|line| line.strip_prefix("audit-")?.split_once(' '));
    keys.map(|(key, _)| key.replace('-', "_")).collect()
}
