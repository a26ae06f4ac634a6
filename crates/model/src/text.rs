//! Words for people.

use serde::{Deserialize, Deserializer, Serialize, de};
use std::{collections::BTreeMap, fmt, marker::PhantomData};
use utoipa::ToSchema;

/// The mark that is shown in place of a hidden value.
pub const HIDDEN: &str = "••••";

/// A title or sentence by language code. A plain string in a file serves every language.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Text(BTreeMap<String, String>);

impl Text {
    /// The text in this language, or else in English, or else in any language that it has.
    pub fn in_language(&self, language: &str) -> &str {
        let text = self.0.get(language).or_else(|| self.0.get("en")).or_else(|| self.0.values().next());
        text.map_or("", String::as_str)
    }

    /// Whether it holds this in any language.
    pub fn contains(&self, part: &str) -> bool {
        self.0.values().any(|text| text.contains(part))
    }

    /// The text with each `{name}` replaced, or `None` if a name has no value.
    pub fn filled(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let fill = |template: &str| {
            let mut filled = String::new();
            let mut rest = template;
            while let Some((before, (name, after))) =
                rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
            {
                filled.push_str(before);
                filled.push_str(&value_of(name)?);
                rest = after;
            }
            Some(filled + rest)
        };
        self.0.iter().map(|(language, text)| Some((language.clone(), fill(text)?))).collect::<Option<_>>().map(Self)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(BTreeMap::from([("en".to_owned(), text.to_owned())]))
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map(
            deserializer,
            "a text, or one per language such as { en: Order, ko: 주문 }",
            |text| Ok(text.into()),
            Self,
        )
    }
}

/// Reads a value that has a short form, a string, and a long form, a map. Unlike an untagged enum it keeps the
/// errors from inside either form.
pub fn text_or_map<'de, D: Deserializer<'de>, Long: Deserialize<'de>, T>(
    deserializer: D,
    expecting: &'static str,
    from_text: fn(&str) -> Result<T, String>,
    from_map: fn(Long) -> T,
) -> Result<T, D::Error> {
    struct Either<Long, T>(&'static str, fn(&str) -> Result<T, String>, fn(Long) -> T, PhantomData<Long>);

    impl<'de, Long: Deserialize<'de>, T> de::Visitor<'de> for Either<Long, T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.1(text).map_err(E::custom)
        }

        fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            Long::deserialize(de::value::MapAccessDeserializer::new(map)).map(self.2)
        }
    }

    deserializer.deserialize_any(Either(expecting, from_text, from_map, PhantomData))
}

/// The first `most` characters, with an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The text as PostgreSQL can store it, which is without NUL.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A number such as `-1890000.5` as `-1,890,000.5`. Any other text is left as it is.
pub fn with_thousands(number: &str) -> String {
    let unsigned = number.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    if !whole.bytes().chain(fraction.bytes().skip(1)).all(|byte| byte.is_ascii_digit()) {
        return number.to_owned();
    }
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}{fraction}", &number[..number.len() - unsigned.len()], groups.join(","))
}
