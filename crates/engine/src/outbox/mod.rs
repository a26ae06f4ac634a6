//! Outboxes: relaying their messages, measuring them and acting on them.

mod own;

pub(crate) use own::{Announcement, announce};
