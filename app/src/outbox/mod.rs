//! Outboxes and their messages.

mod message;
mod overview;
mod rows;
mod source;

pub use message::MessagePage;
#[cfg(feature = "ssr")]
pub use message::act;
pub use overview::OutboxPage;
pub use rows::{MessagePill, message_href};
pub use source::OutboxSourcePage;
