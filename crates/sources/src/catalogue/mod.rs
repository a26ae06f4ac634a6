//! A team's tables and columns, as PostgreSQL's catalogue describes them.

mod column;
mod document;
mod pages;
mod rights;
mod table;
mod time;

pub use self::document::Document;
pub(crate) use self::{
    column::{Column, ColumnKind},
    pages::Extent,
    table::{Table, literal, quote},
    time::TimeColumn,
};
