//! Turns the YAML parser's errors into a line, a cause and a remedy.

use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::Finding;

/// The parser's error as a finding: its line, its cause and a remedy.
pub fn finding(text: &str, error: &Error) -> Finding {
    let line = error.location().map_or(1, |location| location.line());
    let cause = UserMessageFormatter.format_message(error.without_snippet());
    if let Some(line) = cause.contains("tab").then(|| line_indented_by_tab(text, line)).flatten() {
        return Finding { line, message: "the line is indented with a tab.\nIndent with spaces.".to_owned() };
    }
    let remedy = match error.without_snippet() {
        Error::DuplicateMappingKey { .. } => "Keep one of the two.",
        Error::MultipleDocuments { .. } => "Put each in a file of its own.",
        Error::UnsupportedTag { .. } | Error::UnknownAnchor { .. } => "Quote a value that begins with ! or *.",
        // An alias wraps the limit that it met in errors of its own, so only the wording is common to them.
        _ if cause.contains("too large or too complex") || cause.contains("recursion limit") => {
            let message = "the file is nested over 64 levels deep, or its aliases repeat too much.\nMake it simpler.";
            return Finding { line, message: message.to_owned() };
        }
        _ if let Some(line) = line_with_false_space(text, line) => {
            let message = "the line has a no-break or wide space, as pasted text may.\nType an ordinary space.";
            return Finding { line, message: message.to_owned() };
        }
        _ => "Check the indentation, and quote a value that holds { } [ ] , # or \": \".",
    };
    Finding { line, message: format!("{}.\n{remedy}", cause.trim_end_matches('.')) }
}

/// The parser points at the value before the tab, which is on an earlier line.
fn line_indented_by_tab(text: &str, from: u64) -> Option<u64> {
    let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t') && !line.trim().is_empty();
    (1..).zip(text.lines()).find(|&(number, line)| number >= from && has_tab(line)).map(|(number, _)| number)
}

/// One that stands where YAML needs a space: in the indentation, or after a key or a dash. The parser takes it for part
/// of a value, and fails on that line or a later one.
fn line_with_false_space(text: &str, near: u64) -> Option<u64> {
    let has_one = |line: &str| {
        let after_key = line.split_once(':').map_or("", |(_, value)| value);
        [line.trim_start_matches([' ', '-']), after_key].iter().any(|rest| rest.starts_with(['\u{a0}', '\u{3000}']))
    };
    (1..)
        .zip(text.lines())
        .take_while(|&(number, _)| number <= near)
        .find(|(_, line)| has_one(line))
        .map(|(number, _)| number)
}
