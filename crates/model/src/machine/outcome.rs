//! What the end of a try means.

use std::time::Duration;

use base64_serde::base64_serde_type;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::Rules;
use crate::{
    flow::Ruling,
    json::Json,
    text::{clip, storable},
    time::Time,
};

base64_serde_type!(AsBase64, base64::engine::general_purpose::STANDARD);

const ERROR_CHARS: usize = 2000;
const SUMMARY_CHARS: usize = 120;
/// Where services usually put the short name of an error, best first.
const SUMMARY_FIELDS: [&str; 9] =
    ["code", "error.code", "error.message", "error", "title", "message", "reason", "detail", "type"];

/// How a try ended: with a reply, or with a fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Reply(Reply),
    /// No reply, with the client's words for why.
    Fault(Fault, String),
}

/// A service's HTTP reply: its status, its body, and the headers that the machine acts on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub status: u16,
    #[serde(with = "AsBase64")]
    pub body: Vec<u8>,
    /// `body` is only the beginning.
    pub over_limit: bool,
    pub retry_after: Option<Duration>,
    /// `Sagadesk-Final: true`: the service has stored this answer for the key.
    pub is_final: bool,
    /// `Sagadesk-Nothing-To-Undo: true`: the service knows of no effect under the forward key.
    #[serde(default)]
    pub nothing_to_undo: bool,
    /// Those that a rule looks at, with their names in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
}

// Why a try got no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    NoConnection,
    TimedOut,
    BrokenConnection,
}

// What a failed try says about the call's effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A business answer.
    Refused,
    /// The try certainly had no effect.
    NotApplied,
    /// The try, or an earlier one that is still running, may have an effect.
    Unknown,
}

// A failed try: when it failed, its verdict and its error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub verdict: Verdict,
    pub status: Option<u16>,
    pub fault: Option<Fault>,
    /// The error's code or first line.
    pub summary: String,
    /// The beginning of the reply, or the client's words for the fault.
    pub text: String,
    /// The rule that judged the reply, unless its status alone did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Ruling>,
}

impl Response {
    /// What the status alone says. `None` for a success.
    pub(super) fn verdict(&self, refused: &[u16], in_doubt: bool, rules: Rules) -> Option<Verdict> {
        Some(match self {
            Self::Fault(Fault::NoConnection, _) => Verdict::NotApplied,
            Self::Fault(..) => Verdict::Unknown,
            Self::Reply(reply) => match reply.status {
                200..=299 => return None,
                // The first try is still running.
                409 if reply.retry_after.is_some() || (in_doubt && !reply.is_final) => Verdict::Unknown,
                status if refused.contains(&status) => Verdict::Refused,
                // These are how a form's handler says that it has done the work, and where to see the result.
                302 | 303 if rules >= Rules::V2 => Verdict::Unknown,
                407 if rules >= Rules::V2 => Verdict::NotApplied,
                300..=399 | 401 | 403 | 404 | 425 | 429 => Verdict::NotApplied,
                _ => Verdict::Unknown,
            },
        })
    }

    pub(super) fn reply(&self) -> Option<&Reply> {
        if let Self::Reply(reply) = self { Some(reply) } else { None }
    }

    pub(super) fn failure(&self, verdict: Verdict, at: Time) -> Failure {
        match self {
            Self::Fault(fault, text) => {
                let text = storable(&clip(text, ERROR_CHARS));
                Failure { at, verdict, status: None, fault: Some(*fault), summary: String::new(), text, rule: None }
            }
            Self::Reply(reply) => {
                let text = reply.excerpt(ERROR_CHARS);
                let named = reply.json().map(|json| {
                    SUMMARY_FIELDS
                        .iter()
                        .find_map(|field| json.at(&field.parse().ok()?)?.scalar_text())
                        .unwrap_or_default()
                });
                // A proxy's HTML error page says nothing that the status does not.
                let summary = named.unwrap_or_else(|| if text.starts_with('<') { String::new() } else { text.clone() });
                let summary = storable(&clip(summary.lines().next().unwrap_or_default(), SUMMARY_CHARS));
                Failure { at, verdict, status: Some(reply.status), fault: None, summary, text, rule: None }
            }
        }
    }
}

impl Reply {
    pub(super) fn json(&self) -> Option<Json> {
        serde_json::from_slice(self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body)).ok()
    }

    pub(super) fn excerpt(&self, chars: usize) -> String {
        storable(&clip(String::from_utf8_lossy(&self.body).trim(), chars))
    }
}

impl Failure {
    /// The failure as one line, for logs and the API.
    pub fn line(&self) -> String {
        match (self.status, self.fault) {
            (Some(status), _) => format!("{status} {}", self.text).trim_end().to_owned(),
            (_, Some(Fault::TimedOut)) => "timed out".to_owned(),
            (_, Some(Fault::NoConnection)) => format!("no connection: {}", self.text),
            (None, None) => self.text.clone(),
            _ => format!("broken connection: {}", self.text),
        }
    }
}
