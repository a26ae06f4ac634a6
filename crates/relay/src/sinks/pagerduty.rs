//! PagerDuty's Events API v2. The messages of one key are about one incident.

use std::{path::Path, sync::Arc};

use config::sink;
use futures::future::BoxFuture;
use model::{json::Json, text::clip};
use serde_json::json;
use store::topics;

use super::{Sink, Undelivered, endpoint::Endpoint, envelope::Envelope};

/// PagerDuty's limits are 1,024 for a summary and 255 for a key. These keep within them even if it counts bytes.
const SUMMARY_CHARACTERS: usize = 250;
const KEY_CHARACTERS: usize = 250;

struct PagerDuty {
    endpoint: Endpoint,
    routing_key: String,
}

pub fn open(settings: &sink::PagerDuty, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let endpoint = Endpoint::new(&settings.endpoint, folder)?;
    Ok(Arc::new(PagerDuty { endpoint, routing_key: settings.routing_key.clone() }))
}

impl Sink for PagerDuty {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(self.endpoint.post(std::iter::empty(), self.event(envelope)))
    }
}

impl PagerDuty {
    fn event(&self, envelope: &Envelope) -> Json {
        let action = match envelope.topic.as_str() {
            topics::CASE_TAKEN => "acknowledge",
            topics::CASES_CLOSED | topics::ALERT_STOPPED => "resolve",
            _ => "trigger",
        };
        let key = if envelope.key.is_empty() { envelope.id_with_source() } else { clip(&envelope.key, KEY_CHARACTERS) };
        let mut event = json!({ "routing_key": self.routing_key, "event_action": action, "dedup_key": key });
        if action == "trigger" {
            let text = envelope.sentence();
            event["client"] = "sagadesk".into();
            event["payload"] = json!({
                "summary": clip(&text.replace('\n', " "), SUMMARY_CHARACTERS), "source": "sagadesk", "severity": "error",
                "class": envelope.topic, "custom_details": { "text": text },
            });
            if let Some(url) = envelope.link() {
                event["client_url"] = url.as_str().into();
                event["links"] = json!([{ "href": url.as_str(), "text": "Open in sagadesk" }]);
            }
        }
        Json::of(&event)
    }
}
