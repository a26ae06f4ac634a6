//! What relaying and cleaning need of an outbox table. Each is proved from the catalogue before the work begins.

use store::Result;

use super::table::OutboxTable;
use crate::database::{Db, Dialect};

impl OutboxTable {
    /// Why our relay cannot be trusted with this table, with the remedy.
    pub async fn why_not_relay(&self, settings: &config::Outbox, db: &mut Db) -> Result<Option<String>> {
        let Self { name, id, payload, marks, .. } = self;
        let fault = if name.is_view {
            "is a view, whose ids cannot be proved unique. Point `table` at the table beneath it.".to_owned()
        } else if !id.is_unique() {
            let unique = name.columns().iter().find(|column| column.is_unique());
            let mapping = unique.map(|unique| format!(", or set `columns: {{ id: {} }}`", unique.name));
            format!(
                "may have one {id} in several rows, or none. Make it the primary key or have a sequence fill it{}.",
                mapping.unwrap_or_default()
            )
        } else if !payload.holds_documents() {
            let remedy = "Map `payload` to a column of JSON, text or bytes.";
            format!("has {payload} of type {}, which is not a document. {remedy}", payload.type_name)
        } else if settings.ordered && !self.has_order {
            "does not say in which order the messages of a key were written. Add an identity column at a time when none is \
             pending, name a number or a time that only grows as `columns: { order: … }`, or set `ordered: false` if any \
             order will do."
                .to_owned()
        } else if let Some(fault) = self.unexplained_status() {
            fault
        } else if let Some(writes) = &marks.writes {
            let mark = format!("update {name} set {} where {}", writes.delivered, marks.is_pending);
            return match name.why_not(&mark, db).await? {
                None if name.dialect == Dialect::MySql => name.why_not_lock(&marks.is_pending, db).await,
                why => Ok(why),
            };
        } else {
            "has no status to mark a message with. Give `statuses` a `pending` and a `delivered` value that its column can hold.".to_owned()
        };
        Ok(Some(name.sentence(&fault)))
    }

    /// Why the clean-up cannot be trusted with this table, with the remedy.
    pub async fn why_not_clean(&self, db: &mut Db) -> Result<Option<String>> {
        let name = &self.name;
        let ageless = "does not say how old a message is. Map `created_at`, or remove `keep_for`.";
        match self.unexplained_status().or(self.aged_from().is_none().then(|| ageless.to_owned())) {
            Some(fault) => Ok(Some(name.sentence(&fault))),
            None => name.why_not_delete(&self.marks.is_delivered, db).await,
        }
    }

    fn unexplained_status(&self) -> Option<String> {
        let status = self.marks.unexplained.as_ref()?;
        let mapping = if status.name == "status" {
            String::new()
        } else {
            format!(" and `columns: {{ status: {} }}`", status.name)
        };
        Some(format!(
            "has {status}, which may say that a message is cancelled or has failed. Explain its values with \
             `statuses: {{ pending: …, delivered: …, cancelled: … }}`{mapping}, or write `statuses: {{}}` if it is not about delivery."
        ))
    }
}
