//! Outboxes and their messages.

mod message;
mod overview;
mod parked;
mod rows;
mod source;

pub use message::MessagePage;
#[cfg(feature = "ssr")]
pub use message::act;
pub use overview::OutboxPage;
#[cfg(feature = "ssr")]
pub use parked::act_on_parked;
pub use rows::{MessagePill, message_href};
pub use source::OutboxSourcePage;
