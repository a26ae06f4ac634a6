//! The ways in which a webhook proves who sent it. Every comparison with a secret takes the same time whatever it finds.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use config::inbound::{Inbound, Origin, Verify};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use model::{
    json::{Json, Path, Values},
    problem::{Problem, ProblemKind},
    time::Time,
};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// How far a signed time may be from ours, so that a captured request cannot be sent again later.
const TOLERANCE_SECONDS: u64 = 300;

/// What Adyen signs of each item, joined with colons.
const ADYEN_FIELDS: [&str; 8] = [
    "pspReference",
    "originalReference",
    "merchantAccountCode",
    "merchantReference",
    "amount.value",
    "amount.currency",
    "eventCode",
    "success",
];

/// The messages in a request whose signature is right. Those of `same` have yet to be [compared](is_same).
pub(crate) fn verify(scheme: &Verify, headers: &HeaderMap, bytes: &[u8], now: Time) -> Result<Vec<Json>, Problem> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (is_right, signed_at) = match scheme {
        Verify::Stripe(secret) => {
            let parts = || header("stripe-signature").split(',').filter_map(|part| part.trim().split_once('='));
            let time = parts().find(|(name, _)| *name == "t").map_or("", |(_, time)| time);
            let given = parts().filter(|(name, _)| *name == "v1").filter_map(|(_, text)| hex::decode(text).ok());
            (is_signed(secret.0.as_bytes(), &[time.as_bytes(), b".", bytes], given), Some(time))
        }
        Verify::StandardWebhooks(key) => {
            let (id, time) = (header("webhook-id"), header("webhook-timestamp"));
            let given = header("webhook-signature").split(' ').filter_map(|one| one.strip_prefix("v1,"));
            let given = given.filter_map(|text| BASE64_STANDARD.decode(text).ok());
            (is_signed(key, &[id.as_bytes(), b".", time.as_bytes(), b".", bytes], given), Some(time))
        }
        Verify::Hmac(settings) => {
            let text = header(settings.header.as_str()).trim().trim_start_matches("sha256=");
            let given = hex::decode(text).into_iter().chain(BASE64_STANDARD.decode(text));
            (is_signed(settings.secret.0.as_bytes(), &[bytes], given), None)
        }
        Verify::Adyen(key) => return parse(bytes).ok().and_then(|body| adyen_items(key, &body)).ok_or_else(wrong),
        Verify::Same(pairs) => {
            let has_secrets = |body: &Json| pairs.0.iter().all(|(in_body, _)| secret_at(body, in_body).is_some());
            let lacking = || Problem::new(ProblemKind::Unauthenticated, "The body has no secret to compare.");
            return parse(bytes).ok().filter(has_secrets).map(|body| vec![body]).ok_or_else(lacking);
        }
    };
    if !is_right {
        return Err(wrong());
    }
    let is_recent = |time: &str| time.parse().is_ok_and(|time| now.timestamp().abs_diff(time) <= TOLERANCE_SECONDS);
    if !signed_at.is_none_or(is_recent) {
        let detail = "The time in the signature is more than five minutes before or after ours. Sign it again, and check both clocks.";
        return Err(Problem::new(ProblemKind::Unauthenticated, detail));
    }
    Ok(vec![parse(bytes)?])
}

/// A message's body, which must be a JSON object within the payload's limits.
pub(crate) fn parse(bytes: &[u8]) -> Result<Json, Problem> {
    let body = serde_json::from_slice::<Json>(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let body = body.map_err(|error| Problem::invalid(format!("The body is not JSON in UTF-8: {error}.")))?;
    body.check_as_payload("The body").map(|()| body)
}

/// The values of the body and of the payload that an inbound compares, if it verifies by `same`.
pub(crate) fn pairs_of(inbound: &Inbound) -> &[(Path, Path)] {
    if let Origin::Webhook(Verify::Same(pairs)) = &inbound.origin { &pairs.0 } else { &[] }
}

/// Whether the body has the payload's secrets. `None` while the payload lacks one.
pub(crate) fn is_same(pairs: &[(Path, Path)], body: &Json, payload: &impl Values) -> Option<bool> {
    pairs.iter().try_fold(true, |all, (in_body, in_payload)| {
        // Digests are compared, so that the time does not tell the secret's length either.
        let expected = Sha256::digest(secret_at(payload, in_payload)?);
        let given = Sha256::digest(secret_at(body, in_body).unwrap_or_default());
        Some(all & bool::from(expected[..].ct_eq(&given[..])))
    })
}

fn secret_at(document: &impl Values, path: &Path) -> Option<String> {
    document.at(path)?.scalar_text().filter(|secret| !secret.is_empty())
}

/// Every item of a notification, unless one of them is not signed. What the signature does not cover is moved under
/// `unsigned`, so that no rule rests on it by accident.
fn adyen_items(key: &[u8], body: &Json) -> Option<Vec<Json>> {
    let at = |value: &Json, path: &str| value.at(&path.parse().ok()?);
    let signed = |wrapped: &Json| {
        let item = at(wrapped, "NotificationRequestItem")?;
        let fields = ADYEN_FIELDS.map(|path| at(&item, path).and_then(|it| it.scalar_text()).unwrap_or_default());
        let given = BASE64_STANDARD.decode(at(&item, "additionalData.hmacSignature")?.scalar_text()?);
        let (mut covered, mut unsigned) = (Json::empty_object(), item.object()?);
        for path in ADYEN_FIELDS.iter().filter_map(|path| path.parse::<Path>().ok()) {
            covered = item.at(&path).into_iter().fold(covered, |covered, value| covered.with(path.segments(), value));
            unsigned.remove(path.root()?);
        }
        let message = covered.with(Path::member("unsigned").segments(), unsigned.into());
        is_signed(key, &[fields.join(":").as_bytes()], given.into_iter()).then_some(message)
    };
    at(body, "notificationItems")?.items().filter(|items| !items.is_empty())?.iter().map(signed).collect()
}

/// Whether any of the given signatures is the HMAC-SHA256 of these parts.
fn is_signed(key: &[u8], parts: &[&[u8]], mut given: impl Iterator<Item = Vec<u8>>) -> bool {
    let Ok(mac) = Hmac::<Sha256>::new_from_slice(key) else { return false };
    let expected = parts.iter().fold(mac, Mac::chain_update).finalize().into_bytes();
    given.any(|signature| expected[..].ct_eq(&signature).into())
}

fn wrong() -> Problem {
    Problem::new(
        ProblemKind::Unauthenticated,
        "The signature is missing or wrong. See that both sides have one secret.",
    )
}
