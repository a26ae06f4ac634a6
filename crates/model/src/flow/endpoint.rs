//! `METHOD service/path`, with `{field}` where a payload value goes.

use std::{fmt, str::FromStr};

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

use crate::json::{Path, Values};

pub(crate) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const METHODS: [Method; 5] = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// A call's method, service and path, written `METHOD service/path` with `{field}` where a payload value goes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint {
    pub method: Method,
    pub service: String,
    /// The path and query after the service's address: literal text, each followed by a value to put in.
    parts: Vec<(String, Path)>,
    tail: String,
}

impl Endpoint {
    /// The payload values that the path and query name.
    pub fn reads(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|(_, path)| path)
    }

    /// The path and query for this payload, or the values that are missing or could not stay in their segment.
    pub fn fill(&self, payload: &impl Values) -> Result<String, Vec<Path>> {
        let (mut target, mut unusable) = (String::new(), Vec::new());
        for (literal, path) in &self.parts {
            target.push_str(literal);
            let in_query = target.contains('?');
            // Encoding does not protect `.` and `..`, which URLs resolve even as %2E; an empty value drops a segment.
            let usable = |text: &String| in_query || !matches!(text.as_str(), "" | "." | "..");
            match payload.at(path).and_then(|value| value.scalar_text()).filter(usable) {
                Some(text) => target.extend(utf8_percent_encode(&text, RESERVED)),
                None => unusable.push(path.clone()),
            }
        }
        if unusable.is_empty() { Ok(target + &self.tail) } else { Err(unusable) }
    }
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = |cause: &str, remedy: &str| Err(format!("{text:?} {cause}.\n{remedy}."));
        let form = "Write METHOD service/path, such as POST payments/charges";
        let Some((method, target)) = text.trim().split_once(char::is_whitespace) else {
            return wrong("is not a call", form);
        };
        let Some(method) = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method)) else {
            return wrong("has an unknown method", "Use GET, POST, PUT, PATCH or DELETE");
        };
        let target = target.trim_start();
        if target.split('?').next().is_some_and(|path| path.contains("://")) {
            return wrong(
                "holds an address",
                "Declare the address under `services` in sagadesk.yaml, and write its name here",
            );
        }
        let (service, mut rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
        if !super::is_name(service) {
            return wrong("does not begin with the name of a service", form);
        }
        let mut parts = Vec::new();
        while let Some((literal, after)) = rest.split_once('{') {
            let Some((path, after)) = after.split_once('}') else { return wrong("has a { with no }", "Close it") };
            parts.push((literal.to_owned(), path.parse()?));
            rest = after;
        }
        let literals: Vec<&str> = parts.iter().map(|(literal, _)| literal.as_str()).chain([rest]).collect();
        let shape = literals.join("x");
        if shape.contains(|c: char| c.is_whitespace() || c.is_control() || matches!(c, '#' | '\\' | '}')) {
            return wrong("has a space, #, \\ or } in its path", "Remove it, or percent-encode it");
        }
        let mut segments = shape.split('?').take(1).flat_map(|path| path.split('/'));
        if segments.any(|segment| matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..")) {
            return wrong("has . or .. in its path", "Write the path from the service's address down");
        }
        Ok(Self { method, service: service.to_owned(), tail: rest.to_owned(), parts })
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.service)?;
        self.parts.iter().try_for_each(|(literal, path)| write!(f, "{literal}{{{path}}}"))?;
        f.write_str(&self.tail)
    }
}
