//! Reading the YAML or JSON that people write, with errors that name the line and the remedy.

mod lines;
mod syntax;
mod wording;

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_saphyr::Options;
pub use wording::{nearest, reword};

use crate::{
    json::{Path, Segment},
    limits,
};

/// Something wrong with a file, or worth a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub line: u64,
    /// The cause on one line, and the remedy on the next.
    pub message: String,
}

impl Finding {
    /// The finding as `file:line: message`.
    pub fn in_file(&self, file: impl fmt::Display) -> String {
        format!("{file}:{}: {}", self.line, self.message)
    }
}

/// A parsed YAML or JSON file. It keeps its text, so that a finding can name a line.
pub struct Document<'a> {
    text: &'a str,
    pub value: Value,
}

impl<'a> Document<'a> {
    /// Parses a file, or says why it is too large, not UTF-8 or not valid YAML or JSON.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Finding> {
        if bytes.len() > limits::DOCUMENT_BYTES {
            return Err(Finding {
                line: 1,
                message: "the file is over the limit of 256 KiB.\nMake it shorter.".into(),
            });
        }
        let text = std::str::from_utf8(bytes).map_err(|error| Finding {
            line: bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count() as u64,
            message: "the text is not UTF-8.\nSave the file in the UTF-8 encoding.".into(),
        })?;
        let value =
            serde_saphyr::from_str_with_options(text, options()).map_err(|error| syntax::finding(text, &error))?;
        Ok(Self { text, value })
    }

    /// The document as a `T`, or a finding at the first value that does not fit.
    pub fn read<T: de::DeserializeOwned>(&self) -> Result<T, Finding> {
        // A file of nothing but comments has no keys, rather than the wrong type.
        let no_keys = Value::Object(serde_json::Map::new());
        serde_path_to_error::deserialize(if self.value.is_null() { &no_keys } else { &self.value }).map_err(|error| {
            let path = error.path().iter().fold(Path::default(), |path, segment| match segment {
                serde_path_to_error::Segment::Seq { index } => path.then(Segment::Index(*index)),
                serde_path_to_error::Segment::Map { key } => path.then(Segment::Name(key.clone())),
                _ => path,
            });
            let place = if path.segments().is_empty() { String::new() } else { format!("{path}: ") };
            self.finding(&path, format!("{place}{}", reword(&error.inner().to_string())))
        })
    }

    /// A finding on the line where the value at `path`, or the nearest thing that holds it, is written.
    pub fn finding(&self, path: &Path, message: String) -> Finding {
        Finding { line: lines::line_of(self.text, path), message }
    }
}

fn options() -> Options {
    let mut options = Options::default();
    // `no` and `01234` are a word and a postcode.
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    // Otherwise `!env TOKEN` is quietly the word TOKEN.
    options.reject_unsupported_tags = true;
    if let Some(budget) = &mut options.budget {
        budget.max_total_scalar_bytes = 4 * limits::DOCUMENT_BYTES;
    }
    options.alias_limits.max_total_replayed_events = 50_000;
    options
}

/// Reads a list that may be written as its only item.
pub fn one_or_more<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        one => vec![one],
    };
    items.into_iter().map(T::deserialize).collect::<Result<_, _>>().map_err(de::Error::custom)
}
