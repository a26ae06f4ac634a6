//! The sizes past which input is refused.

/// As it is sent, and with all that is saved into it.
pub const PAYLOAD_BYTES: usize = 1 << 20;
pub const REPLY_BYTES: usize = 1 << 20;
pub const JSON_DEPTH: usize = 64;
pub const KEY_BYTES: usize = 512;
pub const DOCUMENT_BYTES: usize = 256 << 10;
pub const STEPS: usize = 100;
pub const REASON_CHARS: usize = 2000;
pub const NAME_CHARS: usize = 64;
pub const BULK_WORKFLOWS: usize = 100_000;
pub const EXPORT_ROWS: usize = 50_000;
/// For the payload and for each reply of a flow that runs on Temporal, which takes at most 2 MB in one message.
pub const TEMPORAL_BYTES: usize = 256 << 10;
/// How long a prepared transaction with no `hold_for` keeps its locks while the workflow does not reach its commit.
pub const PREPARED_FOR: crate::time::Span = crate::time::Span::seconds(30);
