//! A team's own saga table, which their runner works on.

mod survey;
mod table;
mod write;

use std::sync::Arc;

pub(crate) use self::table::is_open;
pub use self::{
    survey::{Digest, MOST_OPEN, SURVEY_TIMEOUT, Survey, Surveyor},
    table::RawRow,
};
use crate::Source;

/// A source's saga table.
pub struct SagaTable {
    pub source: Arc<Source>,
    pub settings: config::Sagas,
}
