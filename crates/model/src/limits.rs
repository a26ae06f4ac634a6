//! The sizes past which input is refused.

/// The most bytes in a payload, both as it is sent and with all that is saved into it.
pub const PAYLOAD_BYTES: usize = 1 << 20;
/// The most bytes that are read of a service's reply.
pub const REPLY_BYTES: usize = 1 << 20;
/// The most levels of nesting in a JSON value.
pub const JSON_DEPTH: usize = 64;
/// The most bytes in a workflow's key.
pub const KEY_BYTES: usize = 512;
/// The most bytes in a YAML or JSON file that people write, such as a flow.
pub const DOCUMENT_BYTES: usize = 256 << 10;
/// The most steps in a flow.
pub const STEPS: usize = 100;
/// The most steps in a flow together with those of its branches and of the flows that it includes.
pub const NESTED_STEPS: usize = 500;
/// The most levels of branches within branches.
pub const LEVELS: usize = 5;
/// The most items in the list of a `for_each`.
pub const ITEMS: usize = 1000;
/// The most characters in a reason or a note.
pub const REASON_CHARS: usize = 2000;
/// The most characters in the name of a flow, step, service, sink or source.
pub const NAME_CHARS: usize = 64;
/// The most workflows in one bulk action.
pub const BULK_WORKFLOWS: usize = 100_000;
/// The most rows in one export.
pub const EXPORT_ROWS: usize = 50_000;
/// The most bytes in the payload and in each reply of a flow on Temporal, which takes at most 2 MB in one message.
pub const TEMPORAL_BYTES: usize = 256 << 10;
/// How long a prepared transaction with no `hold_for` keeps its locks while the workflow does not reach its commit.
pub const PREPARED_FOR: crate::time::Span = crate::time::Span::seconds(30);
/// The most tests in one condition.
pub const CONDITION_TESTS: usize = 50;
/// The most `replies` of one call or service.
pub const REPLY_RULES: usize = 100;
/// The most signals of one name, each with another body, that a workflow takes.
pub const SIGNALS: usize = 100;
