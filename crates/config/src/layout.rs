//! Layouts: files that ship with sagadesk, and say how a well-known library keeps its sagas, messages and keys.

use model::document::{Document, nearest};
use serde::Deserialize;
use serde_json::Value;

/// Each layout's name and text.
pub const LAYOUTS: [(&str, &str); 12] = [
    ("axon", include_str!("../layouts/axon.yaml")),
    ("cap", include_str!("../layouts/cap.yaml")),
    ("dbos", include_str!("../layouts/dbos.yaml")),
    ("debezium", include_str!("../layouts/debezium.yaml")),
    ("dtm", include_str!("../layouts/dtm.yaml")),
    ("eventuate", include_str!("../layouts/eventuate.yaml")),
    ("gruelbox", include_str!("../layouts/gruelbox.yaml")),
    ("masstransit", include_str!("../layouts/masstransit.yaml")),
    ("modulith", include_str!("../layouts/modulith.yaml")),
    ("nservicebus", include_str!("../layouts/nservicebus.yaml")),
    ("seata", include_str!("../layouts/seata.yaml")),
    ("wolverine", include_str!("../layouts/wolverine.yaml")),
];

/// What a team's table is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Sagas,
    Outbox,
    Idempotency,
}

impl Sort {
    /// The key of a source that such a table is under.
    pub fn key(self) -> &'static str {
        match self {
            Self::Sagas => "sagas",
            Self::Outbox => "outbox",
            Self::Idempotency => "idempotency",
        }
    }
}

/// One library's tables. Names in it match in any letter case, with or without underscores.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub title: String,
    sagas: Option<LibraryTable>,
    outbox: Option<LibraryTable>,
    idempotency: Option<LibraryTable>,
    /// The endings of the names of its other tables, which `attach` passes over.
    #[serde(default)]
    pub others: Vec<String>,
}

/// One table of a library.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryTable {
    /// The columns that `attach` knows it by. Each is one name, or several with ` or ` between them.
    pub has: Vec<String>,
    /// How its name ends, where the columns alone would fit other tables too.
    pub named: Option<String>,
    /// What a reader of the desk should know about it.
    pub note: Option<String>,
    /// Each application makes its own such table, and chooses the words for its phases.
    #[serde(default)]
    pub is_the_teams: bool,
    /// The library marks what it has delivered only in some set-ups, so a table with no mark says nothing.
    #[serde(default)]
    pub may_not_mark: bool,
    /// What `layout` stands for in the configuration.
    pub settings: Value,
}

impl Layout {
    /// The text of the layout with this name. An error has the cause and the remedy.
    pub fn text(name: &str) -> Result<&'static str, String> {
        let names = LAYOUTS.map(|(name, _)| name);
        let unknown = || match nearest(name, names) {
            Some(meant) => format!("there is no layout {name:?}.\nDid you mean {meant:?}?"),
            None => format!("there is no layout {name:?}.\nUse one of: {}.", names.join(", ")),
        };
        LAYOUTS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(unknown)
    }

    /// The layout with this name.
    pub fn named(name: &str) -> Result<Self, String> {
        Document::parse(Self::text(name)?.as_bytes()).and_then(|text| text.read()).map_err(|finding| finding.message)
    }

    /// Its table of this sort, if it has one.
    pub fn table(&self, sort: Sort) -> Option<&LibraryTable> {
        match sort {
            Sort::Sagas => self.sagas.as_ref(),
            Sort::Outbox => self.outbox.as_ref(),
            Sort::Idempotency => self.idempotency.as_ref(),
        }
    }
}

/// Adds the settings of a table's `layout` to its own, which win.
pub(crate) fn apply(sort: Sort, own: &mut Value) -> Result<(), String> {
    let Some(name) = own["layout"].as_str() else { return Ok(()) };
    let layout = Layout::named(name)?;
    let lacking = || format!("{} has no table that belongs under `{}`.\nRemove `layout`.", layout.title, sort.key());
    merge(own, &layout.table(sort).ok_or_else(lacking)?.settings);
    Ok(())
}

fn merge(own: &mut Value, settings: &Value) {
    const BY_KEY: [&str; 4] = ["columns", "phases", "statuses", "step_table"];
    let (Some(own), Some(settings)) = (own.as_object_mut(), settings.as_object()) else { return };
    for (key, value) in settings {
        match own.get_mut(key) {
            Some(own) if BY_KEY.contains(&key.as_str()) => merge(own, value),
            Some(_) => {}
            None => drop(own.insert(key.clone(), value.clone())),
        }
    }
}
