//! What staff can look a workflow up by.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use crate::{flow::Flow, json::Json};

const TERM_CHARS: usize = 200;
const TERMS_PER_FIELD: usize = 50;

/// The form in which values are stored and typed queries are compared: without case, width, stray spaces or a
/// leading `#`.
pub fn term(text: &str) -> String {
    let folded: String = text.nfkc().filter(|c| !matches!(c, '\0' | '\u{200b}' | '\u{feff}')).collect();
    let words: Vec<&str> = folded.trim().trim_start_matches('#').split_whitespace().collect();
    words.join(" ").to_lowercase().chars().take(TERM_CHARS).collect()
}

/// The terms in the payload's `search` fields. A list gives one for each of its values.
pub fn terms(flow: &Flow, payload: &Json) -> BTreeSet<String> {
    let fields = flow.search.iter().filter_map(|path| payload.at(path));
    let values =
        fields.flat_map(|value| value.items().unwrap_or_else(|| vec![value]).into_iter().take(TERMS_PER_FIELD));
    values.filter_map(|value| value.scalar_text()).map(|text| term(&text)).filter(|term| !term.is_empty()).collect()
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
