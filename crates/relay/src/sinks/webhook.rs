//! CloudEvents over HTTP, signed as Standard Webhooks says.

use std::{path::Path, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use config::sink;
use futures::future::BoxFuture;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use store::Result;

use super::{Sink, Undelivered, endpoint::Endpoint, envelope::Envelope};

struct Webhook {
    endpoint: Endpoint,
    signer: Option<Signer>,
}

pub fn open(settings: &sink::Webhook, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let signer = settings.secret.as_deref().map(Signer::new).transpose()?;
    Ok(Arc::new(Webhook { endpoint: Endpoint::new(settings, folder)?, signer }))
}

impl Sink for Webhook {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        // The time of this try, not of the message: receivers turn away an old signature.
        let (id, timestamp) = (envelope.id_with_source(), chrono::Utc::now().timestamp().to_string());
        let signature = self.signer.as_ref().map(|signer| signer.sign(&id, &timestamp, envelope.payload.as_str()));
        let signing =
            [("webhook-id", Some(id)), ("webhook-timestamp", Some(timestamp)), ("webhook-signature", signature)];
        let signing = signing.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Box::pin(self.endpoint.post(envelope.encoded_headers().chain(signing), envelope.payload.clone()))
    }
}

struct Signer(Hmac<Sha256>);

impl Signer {
    fn new(key: &[u8]) -> Result<Self, String> {
        Hmac::new_from_slice(key).map(Self).map_err(|error| format!("`secret`: {error}."))
    }

    fn sign(&self, id: &str, timestamp: &str, body: &str) -> String {
        let mac = [id, ".", timestamp, ".", body].into_iter().fold(self.0.clone(), Mac::chain_update);
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use config::Config;

    use super::*;

    #[test]
    fn the_published_example_of_standard_webhooks_gets_its_published_signature() {
        let text = "sinks: { hook: { webhook: 'http://127.0.0.1', secret: whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw } }";
        let config = Config::parse(text.as_bytes(), Path::new("sagadesk.yaml")).unwrap();
        let sink::Sink::Webhook(settings) = &config.sinks["hook"] else { panic!("not a webhook") };
        let signer = Signer::new(settings.secret.as_ref().unwrap()).unwrap();
        assert_eq!(
            signer.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }
}
