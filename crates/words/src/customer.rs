//! The text that support sends to a customer.

use model::view::Situation;

use crate::{Language, key};

impl Language {
    /// The text that support sends to a customer: one neutral sentence of ours, then only what the flow has written for
    /// customers.
    pub fn for_customer(self, situation: &Situation, workflow_key: &str) -> String {
        let (standing, sentences) = situation.for_customer();
        let title = situation.flow_title.as_ref().map(|title| self.own(title)).unwrap_or_default();
        let opening = format!("{title} {workflow_key}: {}", self.say(&key("customer", standing), None));
        let sentences: Vec<String> = sentences.into_iter().map(|sentence| self.own(sentence)).collect();
        format!("{opening}\n{}", sentences.join(" ")).trim().to_owned()
    }
}
