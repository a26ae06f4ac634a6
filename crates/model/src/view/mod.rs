//! What pages and the API show. Every source is shown through these same types.

mod alert;
mod case;
mod cause;
mod explain;
mod idempotency;
mod list;
mod outbox;
mod workflow;

pub use alert::{Alert, AlertKind, AlertSubject, Unit};
pub use case::{Case, CaseAction, CaseFilter, CaseRequest, CauseGroup, Note, ParkedMessage, Queue, QueueRow};
pub use cause::Cause;
pub use idempotency::{Found, IdempotencyHealth, Key, KeyState, Related};
pub use list::{AuditRecord, COUNT_CAP, Facets, Page, WorkflowFilter, WorkflowSummary};
pub use outbox::{
    Capture, Heartbeat, Message, MessageAction, MessageFilter, MessageRequest, MessageState, OutboxHealth, Slot,
};
pub use workflow::{
    CallState, CallView, Fact, Header, Situation, StepState, StepView, Unavailable, UndoPlan, Watch, WatchHealth,
    WorkflowView,
};
