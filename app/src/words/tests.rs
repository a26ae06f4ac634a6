use std::{collections::BTreeSet, fs, path::Path};

use fluent_syntax::ast::Entry;
use model::{
    access::Role,
    action::{Action, WhyNot},
    machine::{EntryKind, Fault},
    problem::ProblemKind,
    status::Status,
    view::{
        AlertKind, ApprovalAction, BulkResult, CallState, CaseAction, CaseEvent, KeyState, MessageAction, MessageState,
        Period, ServiceAction, UserAction,
    },
};
use strum::VariantArray;

use super::key;
use crate::Language;

fn keys(language: Language) -> BTreeSet<String> {
    let resource = fluent_syntax::parser::parse(language.file()).unwrap_or_else(|(_, errors)| panic!("{errors:?}"));
    let id =
        |entry: &Entry<&str>| if let Entry::Message(message) = entry { Some(message.id.name.to_owned()) } else { None };
    let mut keys = BTreeSet::new();
    resource.body.iter().filter_map(id).for_each(|key| assert!(keys.insert(key.clone()), "{key} is there twice"));
    keys
}

fn family<T: VariantArray + Copy + Into<&'static str>>(name: &str) -> Vec<String> {
    T::VARIANTS.iter().map(|value| key(name, *value)).collect()
}

fn keys_in_source(folder: &Path) -> Vec<String> {
    let in_entry = |path: &Path| match path.is_dir() {
        true => keys_in_source(path),
        false => {
            let source = fs::read_to_string(path).unwrap();
            let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let calls = code.match_indices("t!(").filter(|(at, _)| !code[..*at].ends_with(char::is_alphabetic));
            let literal =
                |at: usize| Some(code[at + 3..].trim_start().strip_prefix('"')?.split('"').next()?.to_owned());
            calls.filter_map(|(at, _)| literal(at)).collect()
        }
    };
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with("tests.rs")).flat_map(|path| in_entry(&path)).collect()
}

#[test]
fn every_language_has_the_same_keys() {
    let (english, korean) = (keys(Language::English), keys(Language::Korean));
    assert_eq!(english.symmetric_difference(&korean).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn every_key_that_the_console_uses_has_text() {
    let written = keys_in_source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(written.contains(&"nav-queue".to_owned()), "the scan finds keys");
    let used = [
        written,
        family::<Status>("status"),
        family::<Role>("role"),
        family::<model::machine::Untold>("untold"),
        family::<Action>("done"),
        family::<WhyNot>("why-not"),
        family::<ProblemKind>("problem"),
        family::<EntryKind>("entry"),
        family::<CallState>("call"),
        family::<Fault>("fault"),
        family::<model::flow::Kind>("kind"),
        family::<model::flow::Outcome>("reply"),
        family::<CaseAction>("case-action"),
        family::<AlertKind>("alert"),
        family::<KeyState>("key"),
        family::<MessageState>("message"),
        family::<MessageAction>("message-action"),
        family::<MessageAction>("message-will"),
        family::<MessageAction>("done"),
        family::<ApprovalAction>("approval"),
        family::<ApprovalAction>("approval-will"),
        family::<ApprovalAction>("done"),
        family::<BulkResult>("result"),
        family::<model::view::BulkOutcome>("outcome"),
        family::<model::view::ApprovalEvent>("request"),
        family::<model::view::ApprovalEvent>("audit"),
        family::<model::view::Standing>("customer"),
        family::<CaseEvent>("cases"),
        family::<Period>("period"),
        family::<model::view::Ending>("ending"),
        family::<model::view::Novelty>("novelty"),
        family::<model::view::CancelOffer>("support"),
        family::<model::view::CancelOffer>("support-will"),
        family::<ServiceAction>("service-action"),
        family::<ServiceAction>("service-will"),
        family::<ServiceAction>("all-action"),
        family::<ServiceAction>("all-will"),
        family::<UserAction>("user-action"),
        family::<UserAction>("user-will"),
        family::<Action>("dialog"),
        family::<Action>("audit"),
    ];
    let known = keys(Language::English);
    assert_eq!(used.concat().into_iter().filter(|key| !known.contains(key)).collect::<Vec<_>>(), Vec::<String>::new());
}
