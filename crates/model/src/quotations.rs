//! Finds known values in text that somebody else wrote, whatever its case, accents, separators and escapes.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A number this long is a phone or an account, and is known by its ending whatever prefix it is given.
const ENDING_DIGITS: usize = 8;
/// The words of a value count one by one only while it is as short as a name or an address.
const MOST_WORDS: usize = 8;
/// Each may be a name too, but only where it has a capital inside a sentence.
const SHORT_WORDS: [&str; 23] = [
    "an", "as", "at", "be", "by", "do", "id", "if", "in", "is", "it", "me", "my", "no", "of", "ok", "on", "or", "so",
    "to", "up", "us", "we",
];

/// A set of values to look for in text, however the text spells them.
pub struct Quotations {
    /// Folded, and in order.
    values: Vec<String>,
    searcher: Option<AhoCorasick>,
}

/// How little of a value counts as a quotation of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Only a whole value that is too long to be met by chance.
    Distinctive,
    /// Short values too, and single words, as in "Dear Mina".
    Words,
}

impl Quotations {
    /// A search for these values. `reach` says how little of one counts as a quotation.
    pub fn of(values: &[String], reach: Reach) -> Self {
        Self::of_folded(values.iter().flat_map(|value| forms(value, reach)).collect())
    }

    /// A search for only those values that may be in this text.
    /// It is for one short text, however many values there are.
    pub fn of_those_in(text: &str, values: &[String]) -> Self {
        let (letters, is_cut) = (fold(text), text.ends_with('…'));
        let may_be_there = |form: &String| {
            let beginning: String = form.chars().take(3).collect();
            letters.contains(if is_cut { &beginning } else { form })
        };
        Self::of_folded(values.iter().flat_map(|value| forms(value, Reach::Words)).filter(may_be_there).collect())
    }

    fn of_folded(mut values: Vec<String>) -> Self {
        values.sort();
        values.dedup();
        let searcher = if values.is_empty() { None } else { AhoCorasick::new(&values).ok() };
        Self { values, searcher }
    }

    /// The text with `mark` in place of each quotation.
    pub fn replace(&self, text: &str, mark: &str) -> String {
        let Some(searcher) = &self.searcher else { return text.to_owned() };
        let folded = Folded::of(text);
        let found = searcher.find_overlapping_iter(&folded.letters).filter_map(|found| folded.quotation(found.range()));
        let mut spans: Vec<Range<usize>> = found.chain(self.cut_quotation(&folded)).collect();
        spans.sort_by_key(|span| span.start);

        let (mut replaced, mut copied) = (String::new(), 0);
        for span in spans {
            let gap = text.get(copied..span.start).unwrap_or_default();
            // Neighbours, such as a given name and a family name, become one mark.
            if replaced.is_empty() || !gap.chars().all(|character| character == ' ') {
                replaced.push_str(gap);
                replaced.push_str(mark);
            }
            copied = copied.max(span.end);
        }
        replaced + &text[copied..]
    }

    /// A text that was cut short may end in the beginning of a value.
    fn cut_quotation(&self, folded: &Folded) -> Option<Range<usize>> {
        let end = folded.text.strip_suffix('…')?.len();
        let begins_a_value = |&at: &usize| {
            let tail = &folded.letters[at..];
            let next = self.values.get(self.values.partition_point(|value| value.as_str() < tail));
            next.is_some_and(|value| value.starts_with(tail)) && (tail.len() > 3 || folded.is_edge(at))
        };
        let start = folded.letters.char_indices().map(|(at, _)| at).find(begins_a_value)?;
        Some(folded.sources[start].start..end)
    }
}

/// The letters and digits of a text, in lower case and without accents.
pub fn fold(text: &str) -> String {
    Folded::of(text).letters
}

/// The folded forms by which a value is recognised.
fn forms(value: &str, reach: Reach) -> Vec<String> {
    let whole = fold(value);
    let mut forms = Vec::new();
    if whole.len() > ENDING_DIGITS && is_number(&whole) {
        forms.push(whole[whole.len() - ENDING_DIGITS..].to_owned());
    }
    let words: Vec<&str> = value.split([' ', ',']).filter(|word| !word.is_empty()).take(MOST_WORDS + 1).collect();
    if reach == Reach::Words && (2..=MOST_WORDS).contains(&words.len()) {
        forms.extend(words.into_iter().map(fold).filter(|word| !is_number(word) && is_long(word, 2)));
    }
    // Such as mina.park. A plain word before the @, such as "orders", is met by chance.
    let mailbox =
        value.split_once('@').map(|(mailbox, _)| mailbox).filter(|it| it.contains(|c: char| !c.is_alphabetic()));
    forms.extend(mailbox.map(fold).filter(|mailbox| is_long(mailbox, 5)));
    let least = match reach {
        Reach::Words if is_number(&whole) => 3,
        Reach::Words => 2,
        Reach::Distinctive if is_number(&whole) => 7,
        Reach::Distinctive => 5,
    };
    forms.extend(Some(whole).filter(|whole| is_long(whole, least)));
    forms
}

/// Two characters of Korean, Chinese or Japanese are a name.
fn is_long(folded: &str, least: usize) -> bool {
    if folded.is_ascii() {
        return folded.len() >= least;
    }
    unicode_normalization::UnicodeNormalization::nfc(folded).nth(1).is_some()
}

fn is_number(folded: &str) -> bool {
    folded.bytes().all(|byte| byte.is_ascii_digit())
}

/// A folded text that knows where each of its letters came from.
struct Folded<'a> {
    text: &'a str,
    letters: String,
    /// For each byte of `letters`, its bytes in `text`.
    sources: Vec<Range<usize>>,
}

impl<'a> Folded<'a> {
    fn of(text: &'a str) -> Self {
        let (mut letters, mut sources, mut at) = (String::new(), Vec::new(), 0);
        while let Some((character, bytes)) = next_character(&text[at..]) {
            decompose_compatible(character, |part| {
                if part.is_alphanumeric() && !is_combining_mark(part) {
                    // Through upper case, so that ß is ss.
                    letters.extend(part.to_uppercase().flat_map(char::to_lowercase));
                }
            });
            sources.resize(letters.len(), at..at + bytes);
            at += bytes;
        }
        Self { text, letters, sources }
    }

    /// Where a match stands in the text, unless it is only part of another word or number.
    fn quotation(&self, Range { mut start, end }: Range<usize>) -> Option<Range<usize>> {
        let found = &self.letters[start..end];
        if is_number(found) && found.len() >= ENDING_DIGITS {
            while self.continues_number(start) {
                start -= 1;
            }
        } else if (is_number(found) || found.len() < 6) && !(self.is_edge(start) && self.is_edge(end)) {
            return None;
        }
        if SHORT_WORDS.contains(&found) && !self.is_capital_in_sentence(start) {
            return None;
        }
        // A Korean syllable folds to several letters.
        let splits = |at: usize| at > 0 && self.sources.get(at) == Some(&self.sources[at - 1]);
        (!splits(start) && !splits(end)).then(|| self.sources[start].start..self.sources[end - 1].end)
    }

    /// What stands in the text between the letter at `at` and the one before.
    fn gap(&self, at: usize) -> Option<&str> {
        self.text.get(self.sources.get(at.checked_sub(1)?)?.end..self.sources.get(at)?.start)
    }

    fn is_capital_in_sentence(&self, at: usize) -> bool {
        let is_capital = self.text[self.sources[at].start..].starts_with(char::is_uppercase);
        is_capital && self.gap(at).is_some_and(|gap| !gap.contains(['.', ':', '!', '?']))
    }

    fn continues_number(&self, at: usize) -> bool {
        let is_joined = |gap: &str| gap.len() <= 3 && !gap.contains([',', ':', ';', '/']);
        self.gap(at).is_some_and(is_joined) && self.letters.as_bytes()[at - 1].is_ascii_digit()
    }

    /// Whether a word or a number begins or ends here. Korean joins its particles to a name, so its letters are edges.
    fn is_edge(&self, at: usize) -> bool {
        let Some(gap) = self.gap(at) else { return true };
        let (before, after) = (self.letters.as_bytes()[at - 1], self.letters.as_bytes()[at]);
        if before.is_ascii_digit() && after.is_ascii_digit() {
            return !matches!(gap, "" | "," | ".");
        }
        !(gap.is_empty() && before.is_ascii_alphabetic() && after.is_ascii_alphabetic())
    }
}

/// The first character that a text spells, plainly or by an escape of JSON, a URL or HTML, and its length in bytes.
fn next_character(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let escaped = match first {
        '\\' => json_escape(text),
        '%' => percent_escape(text),
        '&' => html_escape(text),
        _ => None,
    };
    escaped.or(Some((first, first.len_utf8())))
}

fn json_escape(text: &str) -> Option<(char, usize)> {
    let read = |bytes: usize| {
        let character = serde_json::from_str(&format!("\"{}\"", text.get(..bytes)?)).ok()?;
        Some((character, bytes))
    };
    [2, 6, 12].into_iter().find_map(read).or_else(|| cut_escape(text))
}

fn percent_escape(text: &str) -> Option<(char, usize)> {
    let read = |bytes: usize| {
        let decoded = percent_encoding::percent_decode_str(text.get(..bytes)?).decode_utf8().ok()?;
        Some((decoded.parse().ok()?, bytes))
    };
    [3, 6, 9, 12].into_iter().find_map(read).or_else(|| cut_escape(text))
}

fn html_escape(text: &str) -> Option<(char, usize)> {
    let bytes = text.bytes().take(10).position(|byte| byte == b';')? + 1;
    Some((html_escape::decode_html_entities(&text[..bytes]).parse().ok()?, bytes))
}

/// Half an escape, where a text was cut short, spells nothing.
fn cut_escape(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_suffix('…').filter(|rest| rest.len() < 12)?;
    rest.bytes().all(|byte| byte.is_ascii_hexdigit() || b"\\u%".contains(&byte)).then_some((' ', rest.len()))
}
