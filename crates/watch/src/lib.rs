//! Workflows that something else runs, kept in the same tables as ours: saga tables, choreographies and executions on
//! Temporal. It also follows the idempotency tables and prepared transactions of sources.

mod choreography;
mod keys;
mod prepared;
mod sagas;
mod sightings;
mod temporal;

pub use self::{
    choreography::{Choreographies, ChoreographyWatcher},
    keys::measure_keys,
    prepared::look_for_transactions,
    sagas::{SagaTables, TableMemory},
    sightings::Sightings,
    temporal::{Executions, NamespaceMemory},
};
