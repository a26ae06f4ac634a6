//! What staff can look a workflow up by.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use crate::{flow::Flow, json::Json};

const TERM_CHARS: usize = 200;
const TERMS_PER_FIELD: usize = 50;

/// The form in which values are stored and typed queries are compared: without case, width, stray spaces or a
/// leading `#`.
pub fn term(text: &str) -> String {
    let is_kept = |c: &char| !matches!(c, '\0' | '\u{1}' | '\u{200b}' | '\u{feff}');
    let folded: String =
        if text.is_ascii() { text.chars().filter(is_kept).collect() } else { text.nfkc().filter(is_kept).collect() };
    let words: Vec<&str> = folded.trim().trim_start_matches('#').split_whitespace().collect();
    words.join(" ").to_lowercase().chars().take(TERM_CHARS).collect()
}

/// How a private field's term is stored, so that only the whole of it matches. Matching its beginning would let
/// support spell it out, a character at a time, with no reveal in the audit record.
pub fn whole_only(term: &str) -> String {
    format!("\u{1}{term}")
}

/// The terms in the payload's `search` fields. A list gives one for each of its values.
pub fn terms(flow: &Flow, payload: &Json) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for (path, value) in flow.search.iter().filter_map(|path| Some((path, payload.at(path)?))) {
        let is_private = flow.private.iter().any(|private| private.overlaps(path));
        let values = value.items().unwrap_or_else(|| vec![value]).into_iter().take(TERMS_PER_FIELD);
        let found =
            values.filter_map(|value| value.scalar_text()).map(|text| term(&text)).filter(|term| !term.is_empty());
        terms.extend(found.map(|term| if is_private { whole_only(&term) } else { term }));
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::term;

    #[test]
    fn a_value_is_found_however_it_is_typed() {
        assert_eq!(term("  # ORD-１０４２ "), "ord-1042");
        assert_eq!(term("\u{1112}\u{1161}\u{11ab}  글"), "한 글");
        assert_eq!(term("2026/12#7"), "2026/12#7");
    }
}
