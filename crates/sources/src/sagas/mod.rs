//! A team's own saga table, which their runner works on.

mod phases;
mod rows;
mod shape;
mod steps;
mod survey;
mod write;

use std::sync::Arc;

pub(crate) use self::shape::Shape;
pub use self::{
    rows::{RawRow, RowId},
    survey::{Digest, MOST_OPEN, SURVEY_TIMEOUT, Survey, Surveyor},
};
use crate::Source;

/// A source's saga table.
pub struct SagaTable {
    pub source: Arc<Source>,
    pub settings: config::Sagas,
}
