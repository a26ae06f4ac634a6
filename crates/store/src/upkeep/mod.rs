//! Changes to stored workflows that no decision makes: erasing, removing, and renewing search terms.

mod erase;
mod reindex;
mod retention;

pub use self::{erase::erase, reindex::Reindexer, retention::Retention};
