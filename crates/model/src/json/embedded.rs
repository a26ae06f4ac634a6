//! JSON as errors and excerpts hold it: among other words, or cut short.

use super::Json;

/// A text taken apart around the JSON object or list in it.
pub struct Embedded<'a> {
    pub before: &'a str,
    pub json: Json,
    pub after: &'a str,
}

impl<'a> Embedded<'a> {
    /// The first JSON object in a text, or the list that begins it, with the text around it.
    /// JSON that ends in `…` is closed where it was cut, and `after` is then that ellipsis.
    pub fn find(text: &'a str) -> Option<Self> {
        let start = if text.starts_with("[{") || text.starts_with("[\"") { 0 } else { text.find('{')? };
        let (before, rest) = text.split_at(start);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
        let found = match values.next()? {
            Ok(json) => Self { before, json, after: &rest[values.byte_offset()..] },
            Err(_) => Self { before, json: closed(rest.strip_suffix('…')?)?, after: "…" },
        };
        Some(found).filter(|found| !found.json.is_too_deep())
    }
}

/// Keeps a string that was cut, ending in `…`. Any other value that was cut is left out.
fn closed(beginning: &str) -> Option<Json> {
    let (mut open, mut is_quoted, mut is_escaped) = (Vec::new(), false, false);
    // Where the last whole member or item ends, and how many brackets are open there.
    let mut whole = (0, 0);
    for (at, character) in beginning.char_indices() {
        match character {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '{' | '[' if !is_quoted => {
                open.push(if character == '{' { '}' } else { ']' });
                whole = (at + 1, open.len());
            }
            '}' | ']' if !is_quoted => {
                open.pop();
                whole = (at + 1, open.len());
            }
            ',' if !is_quoted => whole = (at, open.len()),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    let close = |text: &str, depth: usize| {
        Json::parse(&format!("{text}{}", open.iter().take(depth).rev().collect::<String>())).ok()
    };
    let with_string = || close(&format!("{beginning}…\""), open.len()).filter(|_| is_quoted);
    with_string().or_else(|| close(&beginning[..whole.0], whole.1))
}
