//! A team's tables and columns, as their database's catalogue describes them.

mod column;
mod conditions;
mod document;
mod mysql;
mod policies;
mod postgres;
mod rights;
mod slices;
mod table;
mod time;
mod zone;

pub use self::{
    column::{Column, ColumnKind},
    document::Document,
    table::{Table, plain},
};
pub(crate) use self::{
    conditions::{Tests, all_of, any_of, by_first_rule, passes},
    slices::{Extent, Position},
    time::{TimeColumn, is_past},
};
