//! A Slack incoming webhook, which shows a message to people.

use std::{path::Path, sync::Arc};

use config::sink;
use futures::future::BoxFuture;
use model::{json::Json, text::clip};
use serde_json::json;
use store::Result;

use super::{Sink, Undelivered, endpoint::Endpoint, envelope::Envelope};

/// Slack refuses a longer section.
const SECTION_CHARACTERS: usize = 3000;

struct Slack(Endpoint);

pub fn open(settings: &sink::Webhook, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    Ok(Arc::new(Slack(Endpoint::new(settings, folder)?)))
}

impl Sink for Slack {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(self.0.post(std::iter::empty(), post(envelope)))
    }
}

fn post(envelope: &Envelope) -> Json {
    let text = fitted(&envelope.sentence());
    // After a bar comes a link's label, which could hide where it leads.
    let link = envelope.link().map(|url| format!("<{}>", escape(url.as_str()).replace('|', "%7C")));
    let link = link.filter(|link| link.len() <= SECTION_CHARACTERS);

    // Slack makes links of bare addresses in `text`, but not in a plain block. With blocks, `text` is the notification.
    let mut blocks = vec![json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } })];
    blocks.extend(link.iter().map(|link| json!({ "type": "section", "text": { "type": "mrkdwn", "text": link } })));
    let text = link.map_or_else(|| text.clone(), |link| format!("{text}\n{link}"));
    Json::of(&json!({ "text": text, "blocks": blocks, "unfurl_links": false, "unfurl_media": false }))
}

/// As much of the text as a section holds, escaped.
fn fitted(text: &str) -> String {
    let mut length = 0;
    let fits = |character: &char| {
        length += escape(character.encode_utf8(&mut [0; 4])).encode_utf16().count();
        length < SECTION_CHARACTERS
    };
    escape(&clip(text, text.chars().take_while(fits).count()))
}

/// Every mention and labelled link is written in angle brackets.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
