//! Services' idempotency keys.

mod keys;
mod page;

#[cfg(feature = "ssr")]
pub use keys::release;
pub use keys::{KeyPill, unanswered};
pub use page::IdempotencyPage;
