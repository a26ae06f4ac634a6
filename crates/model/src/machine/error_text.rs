//! What an error says, whatever its shape, and what is left of that without the values of one order.

use crate::{
    json::{Embedded, Json},
    machine::{Failure, Payload},
    quotations::{Quotations, fold},
    text::clip,
};

const GIST_CHARS: usize = 160;
const ANY_VALUE: &str = "#";
/// Members that name the fault, besides those whose names end in "code".
const CODE_NAMES: [&str; 7] = ["error", "err", "errno", "reason", "exception", "errortype", "refusalreason"];
/// Members that describe it, best first, besides those whose names end in "message" or "msg".
const SENTENCE_NAMES: [&str; 8] =
    ["message", "msg", "errordescription", "title", "detail", "description", "errors", "type"];
/// Members that end in "code" and belong to the order or to the request.
const OTHER_CODES: [&str; 12] =
    ["post", "postal", "zip", "bar", "country", "currency", "coupon", "product", "item", "auth", "status", "http"];
/// Members that differ from one request to the next.
const NOISE: [&str; 7] = ["id", "time", "timestamp", "trace", "path", "instance", "url"];
/// A short number after one of these words is a code.
const BEFORE_A_CODE: [&str; 9] = ["code", "error", "err", "errno", "status", "http", "코드", "오류", "에러"];

impl Failure {
    /// The error's codes and its message, on one line.
    pub fn gist(&self) -> String {
        clip(&self.parts().join(": "), GIST_CHARS)
    }

    /// The same without ids, numbers, names or any value of the payload, so that other orders share it.
    pub(super) fn general_gist(&self, payload: &Payload) -> String {
        let parts = self.parts();
        if parts.is_empty() {
            return String::new();
        }
        let values: Vec<String> = payload.history().flat_map(Json::texts).collect();
        let general = |part: &String| if is_code(part) { part.clone() } else { generalise(part, &values) };
        clip(&parts.iter().map(general).collect::<Vec<_>>().join(": "), GIST_CHARS)
    }

    fn parts(&self) -> Vec<String> {
        // A proxy's HTML page, or the client's words for a fault, say nothing that the status or the fault does not.
        if self.fault.is_some() || self.text.starts_with('<') {
            return Vec::new();
        }
        let parts = match Embedded::find(&self.text).filter(|found| !found.before.contains('\n')) {
            Some(Embedded { before, json, .. }) => {
                [before.trim_end_matches([' ', ':', '-']).to_owned()].into_iter().chain(said_in(&json)).collect()
            }
            None => vec![self.text.clone()],
        };
        let lines = parts.iter().filter_map(|part| part.trim().lines().next()).map(|line| clip(line, 2 * GIST_CHARS));
        lines.collect::<indexmap::IndexSet<String>>().into_iter().collect()
    }
}

/// Every code and the best message. An error with neither, such as one whose members are named in Korean, gives its
/// first texts.
fn said_in(json: &Json) -> Vec<String> {
    let mut leaves = Vec::new();
    collect_leaves(json, "", &mut leaves);
    let names_the_fault = |name: &str| match name.strip_suffix("code") {
        Some(kind) => !OTHER_CODES.iter().any(|other| kind.ends_with(other)),
        None => CODE_NAMES.contains(&name),
    };
    let rank = |name: &str| {
        let is_message = name.ends_with("message") || name.ends_with("msg");
        SENTENCE_NAMES.iter().position(|known| *known == name).or(is_message.then_some(1))
    };
    let codes = leaves.iter().filter(|(name, _)| names_the_fault(name)).take(3);
    let message = leaves.iter().filter_map(|leaf| Some((rank(&leaf.0)?, leaf))).min_by_key(|(rank, _)| *rank);
    let said: Vec<String> = codes.chain(message.map(|(_, leaf)| leaf)).map(|(_, text)| text.clone()).collect();
    if !said.is_empty() {
        return said;
    }
    let is_telling = |(name, text): &(String, String)| {
        !NOISE.iter().any(|noise| name.ends_with(noise)) && text.contains(char::is_alphabetic)
    };
    leaves.into_iter().filter(is_telling).take(2).map(|(_, text)| text).collect()
}

/// Each string and number with the folded name of its member. Of a list of errors, the first stands for all.
fn collect_leaves(json: &Json, name: &str, leaves: &mut Vec<(String, String)>) {
    if let Some(members) = json.object() {
        members.iter().for_each(|(name, value)| collect_leaves(value, &fold(name), leaves));
    } else if let Some(items) = json.items() {
        items.iter().take(1).for_each(|item| collect_leaves(item, name, leaves));
    } else {
        leaves.extend(json.texts().into_iter().filter(|text| !text.is_empty()).map(|text| (name.to_owned(), text)));
    }
}

/// Such as `4011`, `E4011` or `card_stolen`.
fn is_code(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_one_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let is_snake_case = text.contains('_') && digits <= 1;
    is_one_word && (is_snake_case || (1..=5).contains(&digits) && text.len() <= 9)
}

/// The text with `#` for each quotation of these values.
pub(super) fn without_values(text: &str, values: &[String]) -> String {
    Quotations::of_those_in(text, values).replace(text, ANY_VALUE)
}

fn generalise(text: &str, values: &[String]) -> String {
    let text = without_values(text, values);
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let follows_a_label =
            words.last().is_some_and(|last| BEFORE_A_CODE.iter().any(|label| fold(label) == fold(last)));
        let is_a_label = words.is_empty() && word.ends_with([':', ']']);
        let is_kept = (follows_a_label || is_a_label) && is_code(word.trim_matches(|c: char| !c.is_alphanumeric()));
        words.push(if is_kept { word.to_owned() } else { without_ids(word) });
    }
    without_names(words).join(" ")
}

/// Looks inside the word, since Korean, Chinese and Japanese write a number with no space around it.
fn without_ids(word: &str) -> String {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || "-_@.+/,".contains(c);
    let characters: Vec<char> = word.chars().collect();
    let general = |run: &[char]| -> String {
        let run: String = run.iter().collect();
        let token = run.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_id = token.contains(|c: char| c.is_ascii_digit() || c == '@') && token.matches('_').count() < 2;
        let is_long_id = token.bytes().filter(u8::is_ascii_digit).count() > 1;
        if is_id || is_long_id { run.replace(token, ANY_VALUE) } else { run }
    };
    characters.chunk_by(|a, b| is_in_token(*a) == is_in_token(*b)).map(general).collect()
}

/// Names that the payload does not hold: a run of capitalised words in a sentence of lower-case ones, and whatever has
/// a Korean or Japanese honorific after it.
fn without_names(mut words: Vec<String>) -> Vec<String> {
    let core = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '#').to_owned();
    let may_be_name = |word: &str| {
        let core = core(word);
        core == ANY_VALUE || (core.starts_with(char::is_uppercase) && !core.contains('_'))
    };
    let is_sentence = words.iter().filter(|word| word.starts_with(char::is_lowercase)).count() >= 2;
    // The first word of a sentence has a capital anyway.
    let starts_sentence = |at: usize| at == 0 || words[at - 1].ends_with(['.', '!', '?']);
    let candidates: Vec<bool> = (0..words.len()).map(|at| !starts_sentence(at) && may_be_name(&words[at])).collect();
    for at in 0..words.len() {
        let has_neighbour = candidates.get(at + 1) == Some(&true) || (at > 0 && candidates[at - 1]);
        if is_sentence && candidates[at] && has_neighbour {
            words[at] = words[at].replace(&core(&words[at]), ANY_VALUE);
        }
        match ["고객님", "님", "様"].iter().find_map(|honorific| words[at].find(honorific)) {
            Some(0) if at > 0 && words[at - 1].chars().count() <= 4 => words[at - 1] = ANY_VALUE.to_owned(),
            Some(end @ 1..=12) => words[at].replace_range(..end, ANY_VALUE),
            _ => {}
        }
    }
    words.dedup_by(|word, before| word == ANY_VALUE && before == ANY_VALUE);
    words
}
