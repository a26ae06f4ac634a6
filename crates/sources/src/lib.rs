//! Teams' databases and Temporal namespaces. Any of them may be down or slow, so nothing waits on one without a limit.
//!
//! The crates of a running node get operations from here, and neither SQL nor connections. [`catalogue`] and
//! [`database`] are public for the command `attach`, which has to read tables before any setting describes them.

pub mod catalogue;
pub mod database;
mod housekeeping;
mod keys;
mod outbox;
mod sagas;
mod source;
pub mod temporal;

pub use self::{
    catalogue::Document,
    housekeeping::{Cursor, clean_up_outbox, expire_keys},
    keys::{IdempotencyTable, KeyFigures, KeyRow, MOST_PER_SOURCE, Viewer, Wanted},
    outbox::{
        Delivery, Event, Events, MESSAGES_PER_PAGE, MessageRow, Outbox, Outboxes, Pace, PendingOfKeys, Queued, Reread,
        Rows, drop_slot, fingerprint,
    },
    sagas::{Digest, MOST_OPEN, RawRow, RowId, SURVEY_TIMEOUT, SagaTable, Survey, Surveyor},
    source::{Source, Sources, down, open_sources},
};
