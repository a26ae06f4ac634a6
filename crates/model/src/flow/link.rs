//! Addresses of a team's own pages, for people to open.

use percent_encoding::utf8_percent_encode;
use serde::Deserialize;

use super::endpoint::RESERVED;
use crate::json::{Path, Values};

/// An address with `{field}` where a payload value goes. No value can change its scheme or its host.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Link {
    /// Literal text, each followed by a value to put in.
    parts: Vec<(String, Path)>,
    tail: String,
}

impl Link {
    /// The payload values that it names.
    pub fn reads(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|(_, path)| path)
    }

    /// The address with each value percent-encoded. `None` if one is missing, or would lead to another path.
    pub fn fill(&self, payload: &impl Values) -> Option<String> {
        let mut address = String::new();
        for (literal, path) in &self.parts {
            let value = payload.at(path)?.scalar_text().filter(|text| !matches!(text.as_str(), "" | "." | ".."))?;
            address.push_str(literal);
            address.extend(utf8_percent_encode(&value, RESERVED));
        }
        Some(address + &self.tail)
    }
}

impl TryFrom<String> for Link {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong = |cause: &str, remedy: &str| Err(format!("{text:?} {cause}.\n{remedy}."));
        let after_scheme = text.strip_prefix("https://").or(text.strip_prefix("http://"));
        let host = after_scheme.and_then(|rest| rest.split(['/', '?', '#']).next());
        let is_local = text.starts_with('/') && !text.starts_with("//");
        if host.is_none_or(str::is_empty) && !is_local {
            return wrong("is not the address of a page", "Begin it with https:// or http://");
        }
        if host.is_some_and(|host| host.contains('{')) {
            return wrong("has a value in its host", "Write the host out, and put values after it");
        }
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while let Some((literal, after)) = rest.split_once('{') {
            let Some((path, after)) = after.split_once('}') else { return wrong("has a { with no }", "Close it") };
            parts.push((literal.to_owned(), path.parse()?));
            rest = after;
        }
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\\' | '}');
        if parts.iter().map(|(literal, _)| literal.as_str()).chain([rest]).any(|literal| literal.contains(is_odd)) {
            return wrong("has a space, \\ or } in it", "Remove it, or percent-encode it");
        }
        Ok(Self { parts, tail: rest.to_owned() })
    }
}

/// The address of a step's runbook. Many workflows share it, so it holds no value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Link")]
pub struct Runbook(pub String);

impl TryFrom<Link> for Runbook {
    type Error = &'static str;

    fn try_from(link: Link) -> Result<Self, Self::Error> {
        let remedy = "a runbook is for every workflow, so it cannot hold a value.\nPut that address under `links`.";
        link.parts.is_empty().then_some(Self(link.tail)).ok_or(remedy)
    }
}

#[cfg(test)]
mod tests {
    use super::Link;
    use crate::json::Json;

    #[test]
    fn a_value_stays_in_its_place() {
        let link = Link::try_from("https://admin.example.com/orders/{id}?tab=1".to_owned()).unwrap();
        let fill = |payload| link.fill(&Json::parse(payload).unwrap());
        assert_eq!(
            fill(r#"{"id": "a/b?c#\"한"}"#).unwrap(),
            "https://admin.example.com/orders/a%2Fb%3Fc%23%22%ED%95%9C?tab=1"
        );
        assert_eq!([r#"{"id": ".."}"#, r#"{"id": {}}"#, "{}"].map(fill), [None, None, None]);
    }

    #[test]
    fn only_a_page_on_a_written_host_is_a_link() {
        for text in [
            "javascript:alert(1)",
            "{url}",
            "https://{host}/a",
            "https://a.example{x}",
            "//a.example",
            "/\\a",
            "https:///{a}",
        ] {
            assert!(Link::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
