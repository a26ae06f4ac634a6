//! Services' idempotency tables: measuring them, looking keys up and releasing hung claims.

mod claims;
mod look_up;
mod measure;
mod release;
mod table;

pub(crate) use table::KeyTable;
