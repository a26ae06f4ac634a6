use std::time::Duration;

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::Error;

/// One request to a service, with the keys that identify it.
///
/// With the `axum` feature it is an extractor. It reads the body, so it comes last among a handler's arguments.
#[derive(Clone)]
pub struct Call {
    pub(crate) key: String,
    pub(crate) forward_key: Option<String>,
    pub(crate) workflow: Option<String>,
    pub(crate) step: Option<String>,
    pub(crate) keep_for: Option<Duration>,
    pub(crate) hold_for: Option<Duration>,
    target: String,
    body: Vec<u8>,
}

impl Call {
    /// A call to `target`, such as `POST /charges`. Its key is refused if it comes again with another target or body.
    pub fn new(key: impl Into<String>, target: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        let (key, target, body) = (key.into(), target.into(), body.into());
        Self { key, forward_key: None, workflow: None, step: None, keep_for: None, hold_for: None, target, body }
    }

    /// Names the call that this one undoes or confirms.
    pub fn with_forward_key(self, key: impl Into<String>) -> Self {
        Self { forward_key: Some(key.into()), ..self }
    }

    /// Records the workflow and step beside the key, so that it can be found by them.
    pub fn with_origin(self, workflow: impl Into<String>, step: impl Into<String>) -> Self {
        Self { workflow: Some(workflow.into()), step: Some(step.into()), ..self }
    }

    /// Sets how long the key must be kept, in place of 14 days.
    pub fn keep_for(self, duration: Duration) -> Self {
        Self { keep_for: Some(duration), ..self }
    }

    /// Sets how long a hold lasts, as `Sagadesk-Hold-For` does.
    pub fn hold_for(self, duration: Duration) -> Self {
        Self { hold_for: Some(duration), ..self }
    }

    /// The `Idempotency-Key`. Store it with the effect, so that an undo can find that by [`Call::forward_key`].
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The `Sagadesk-Forward-Key`. Always present inside the handler of [`Call::undo`].
    pub fn forward_key(&self) -> Option<&str> {
        self.forward_key.as_deref()
    }

    /// The body as it was sent.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Reads the body as JSON. Inside a handler, `?` turns a failure into a final refusal with status 400.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Error::BadRequest(format!("The body is not the JSON that this call takes: {error}.")))
    }

    /// Stands in for the request, so that a large or private body never travels to the database or into its log.
    pub(crate) fn digest(&self) -> Vec<u8> {
        Sha256::new().chain_update(Sha256::digest(&self.target)).chain_update(&self.body).finalize().to_vec()
    }
}
