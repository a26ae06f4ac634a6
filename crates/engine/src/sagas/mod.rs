//! A team's own saga table, which their runner works on and we watch.

mod act;
mod look_up;
mod refresh;
mod table;
mod watch;
mod write;

use std::sync::Arc;

pub(crate) use table::is_open;

use crate::{Engine, config, sources::Source, watched::Watched, workflows::Stored};

pub(crate) struct SagaTable {
    pub source: Arc<Source>,
    settings: config::Sagas,
    watched: Watched,
}

impl Engine {
    fn saga_tables(&self) -> &[Arc<SagaTable>] {
        self.saga_tables.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn saga_table_of(&self, stored: &Stored) -> Option<&Arc<SagaTable>> {
        let is_its = |table: &&Arc<SagaTable>| {
            table.source.name == stored.header.source && table.settings.flow == stored.workflow.flow.name
        };
        self.saga_tables().iter().find(is_its)
    }
}
