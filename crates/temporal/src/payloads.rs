//! Temporal's payloads and failures, as JSON and text.

use model::{json::Json, limits};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use sources::temporal::Unanswered;
use temporalio_common::{
    data_converters::{PayloadConversionError, SerializationContext, TemporalDeserializable, TemporalSerializable},
    protos::temporal::api::{
        common::v1::{Payload, Payloads},
        failure::v1::{Failure, failure::FailureInfo},
    },
};

const JSON: &[u8] = b"json/plain";

/// A message that keeps its bytes. The SDK's own JSON passes through a tree, which rounds numbers and sorts members.
pub struct Exact<T>(pub T);

impl<T: Serialize> TemporalSerializable for Exact<T> {
    fn to_payload(&self, _: &SerializationContext<'_>) -> Result<Payload, PayloadConversionError> {
        Ok(payload(&self.0))
    }
}

impl<T: DeserializeOwned> TemporalDeserializable for Exact<T> {
    fn from_payload(_: &SerializationContext<'_>, payload: Payload) -> Result<Self, PayloadConversionError> {
        serde_json::from_slice(&payload.data)
            .map(Self)
            .map_err(|error| PayloadConversionError::EncodingError(error.into()))
    }
}

fn payload(value: &impl Serialize) -> Payload {
    let (metadata, data) = ([("encoding".to_owned(), JSON.to_vec())].into(), Json::of(value).as_str().into());
    Payload { metadata, data, ..Payload::default() }
}

pub fn of(value: &impl Serialize) -> Option<Payloads> {
    Some(Payloads { payloads: vec![payload(value)] })
}

/// The answer of a workflow of ours.
pub fn read<T: DeserializeOwned>(payloads: Option<Payloads>) -> Result<T, Unanswered> {
    let data = payloads.unwrap_or_default().payloads.pop().unwrap_or_default().data;
    serde_json::from_slice(&data)
        .map_err(|error| Unanswered::Failed(format!("A worker's answer cannot be read: {error}.")))
}

/// Nothing for one that is encrypted, binary or past our limits.
pub fn plain(payload: &Payload) -> Option<Json> {
    let is_json = payload.metadata.get("encoding").is_some_and(|encoding| encoding.starts_with(b"json/"));
    let json = serde_json::from_slice::<Json>(&payload.data).ok();
    json.filter(|json| is_json && payload.data.len() <= limits::PAYLOAD_BYTES && !json.is_too_deep())
}

/// A workflow's arguments as one object, and whether that is its only argument.
pub fn arguments(payloads: &[Payload]) -> (Json, bool) {
    if let [only] = payloads
        && let Some(object) = plain(only).filter(Json::is_object)
    {
        return (object, true);
    }
    let shown = |payload: &Payload| {
        let encoding = payload.metadata.get("encoding").map(|name| String::from_utf8_lossy(name));
        plain(payload).unwrap_or_else(|| Json::of(&json!({ "encoding": encoding, "bytes": payload.data.len() })))
    };
    (
        Json::of(&std::collections::BTreeMap::from([("arguments", payloads.iter().map(shown).collect::<Vec<_>>())])),
        false,
    )
}

/// The innermost failure's type and message, then those around it.
pub fn failure_text(failure: &Failure) -> String {
    let line = |failure: &Failure| match &failure.failure_info {
        Some(FailureInfo::ApplicationFailureInfo(info)) if !info.r#type.is_empty() => {
            format!("{}: {}", info.r#type, failure.message)
        }
        _ => failure.message.clone(),
    };
    let mut lines: Vec<String> =
        std::iter::successors(Some(failure), |failure| failure.cause.as_deref()).map(line).collect();
    lines.reverse();
    lines.join("\n")
}
