//! What staff can look a workflow up by.

use std::collections::BTreeSet;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{
    flow::Flow,
    json::{Json, Pattern},
};

const TERM_CHARS: usize = 200;
const TERMS_PER_FIELD: usize = 50;
/// People leave these out, or swap them. Stored terms lack them, so a change to the list needs a migration.
const SEPARATORS: &str = " -‐‒–—−_./\\()+#,:'’";
/// The fewest characters by which a value's ending is searched. A shorter ending would match too much to be of use.
pub const ENDING_CHARS: usize = 4;
/// How many workflows are found by a value's beginning, and as many by its ending. Whole values have no limit.
pub const PARTIAL_MATCHES: usize = 2000;

/// What the versions of a flow say together about its payload's fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fields {
    /// The `search` and `related` of the current version. They reach workflows on earlier versions too.
    pub search: Vec<Pattern>,
    /// Private in any version is private in all.
    pub private: Vec<Pattern>,
    /// The `amount` of some version reads a private field, so lists and sums leave the flow's amounts out.
    #[serde(skip)]
    pub is_amount_private: bool,
}

/// The form in which values are stored and typed queries are compared: without case, width or separators.
pub fn term(text: &str) -> String {
    let is_kept = |c: &char| {
        !matches!(c, '\0' | '\u{1}' | '\u{200b}' | '\u{feff}') && !c.is_whitespace() && !SEPARATORS.contains(*c)
    };
    let folded: String =
        if text.is_ascii() { text.chars().filter(is_kept).collect() } else { text.nfkc().filter(is_kept).collect() };
    folded.to_lowercase().chars().take(TERM_CHARS).collect()
}

/// The stored form of a private field's term, which only the whole of it matches.
/// Matching a part would let support spell it out, a character at a time, with no reveal in the audit record.
pub fn whole_only(term: &str) -> String {
    format!("\u{1}{term}")
}

impl Fields {
    /// The terms in a payload of a workflow on this version of the flow. A list gives one for each of its values.
    pub fn terms(&self, flow: &Flow, payload: &Json) -> BTreeSet<String> {
        let added = self.search.iter().filter(|pattern| !flow.search.contains(pattern));
        let mut terms = BTreeSet::new();
        for pattern in flow.search.iter().chain(added) {
            let is_private = self.private.iter().chain(&flow.private).any(|private| private.meets(pattern));
            let values = pattern.find(payload).into_iter().flat_map(|(_, value)| value.items().unwrap_or(vec![value]));
            let texts = values.take(TERMS_PER_FIELD).filter_map(|value| value.scalar_text());
            let found = texts.map(|text| term(&text)).filter(|term| !term.is_empty());
            terms.extend(found.map(|term| if is_private { whole_only(&term) } else { term }));
        }
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::term;

    #[test]
    fn a_value_is_found_however_it_is_typed() {
        assert_eq!(term("  # ORD-１０４２ "), "ord1042");
        assert_eq!(term("\u{1112}\u{1161}\u{11ab}  글"), "한글");
        assert_eq!(term("(010) 0000–0041"), term("010.0000.0041"));
    }
}
