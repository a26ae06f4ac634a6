//! What pages and the API show. Every source is shown through these same types.

mod account;
mod alert;
mod approval;
mod audit;
mod bulk;
mod case;
mod cause;
mod dashboard;
mod explain;
mod flow;
mod idempotency;
mod list;
mod outbox;
mod service;
mod used;
mod workflow;

pub use account::{Token, User, UserAction, UserRequest};
pub use alert::{Alert, AlertKind, AlertSubject, Unit};
pub use approval::{Approval, ApprovalAction, ApprovalRequest};
pub use audit::{AuditFilter, AuditRecord};
pub use bulk::{Bulk, BulkFilter, BulkItem, BulkPreview, BulkRequest, BulkResult, Chosen, OnVersion, USUAL_PACE};
pub use case::{
    Case, CaseAction, CaseFilter, CaseRequest, CauseGroup, Note, ParkedMessage, PreparedTransaction, Queue, QueueRow,
};
pub use cause::Cause;
pub use dashboard::{
    Bucket, CaseEvent, CauseCount, Dashboard, DashboardFilter, FlowFigures, Held, HistoryFilter, PastCase, Period,
    Spread,
};
pub use flow::{CallPlan, CheckResult, FlowView, StepPlan, VersionView};
pub use idempotency::{Found, IdempotencyHealth, Key, KeyState, Related};
pub use list::{COUNT_CAP, Facets, Page, WorkflowFilter, WorkflowSummary};
pub use outbox::{
    Capture, Heartbeat, Message, MessageAction, MessageFilter, MessageRequest, MessageState, OutboxHealth, Slot,
};
pub use service::{CoordinatorState, ServiceAction, ServiceHealth, ServicePause, ServiceRequest};
pub use workflow::{
    CallState, CallView, Fact, Header, Situation, StepState, StepView, TemporalRun, Unavailable, UndoPlan, Used, Watch,
    WatchHealth, WorkflowView,
};
