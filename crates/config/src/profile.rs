//! Profiles: files of settings for well-known services, which ship with sagadesk.

use model::{
    document::{Document, nearest},
    json::Path,
};
use serde_json::Value;

use crate::place;

/// Each profile's name and text.
pub const PROFILES: [(&str, &str); 3] = [
    ("adyen", include_str!("../profiles/adyen.yaml")),
    ("stripe", include_str!("../profiles/stripe.yaml")),
    ("toss", include_str!("../profiles/toss.yaml")),
];

/// The text of the profile with this name. An error has the cause and the remedy.
pub fn profile(name: &str) -> Result<&'static str, String> {
    let names = PROFILES.map(|(name, _)| name);
    let unknown = || match nearest(name, names) {
        Some(meant) => format!("there is no profile {name:?}.\nDid you mean {meant:?}?"),
        None => format!("there is no profile {name:?}.\nUse one of: {}.", names.join(", ")),
    };
    PROFILES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(unknown)
}

/// Replaces each service's `profile` with its settings. A key beside it wins, and its own `replies` come first.
pub(crate) fn apply(configuration: &mut Value) -> Result<(), (Path, String)> {
    let services = configuration.get_mut("services").and_then(Value::as_object_mut);
    for (name, service) in services.into_iter().flatten() {
        let Some(service) = service.as_object_mut() else { continue };
        let Some(Value::String(chosen)) = service.get("profile") else { continue };
        let wrong = |message: String| (place(&["services", name, "profile"]), message);
        let text = profile(chosen).map_err(wrong)?;
        let settings = Document::parse(text.as_bytes()).map_err(|finding| wrong(finding.message))?.value;
        for (key, value) in settings.as_object().into_iter().flatten() {
            match (service.get_mut(key), value) {
                (Some(Value::Array(own)), Value::Array(more)) => own.extend(more.iter().cloned()),
                (Some(_), _) => {}
                (None, _) => drop(service.insert(key.clone(), value.clone())),
            }
        }
    }
    Ok(())
}
