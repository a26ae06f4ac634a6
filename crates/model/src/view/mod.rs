//! What pages and the API show. Every source is shown through these same types.

mod account;
mod alert;
mod answer;
mod approval;
mod audit;
mod branches;
mod bulk;
mod case;
mod cause_history;
mod causes;
mod compensation;
mod context;
mod dashboard;
mod explain;
mod flow;
mod idempotency;
mod inbound;
mod list;
mod masked;
mod outbox;
mod service;
mod sink;
mod used;
mod workflow;

pub use account::{NewToken, Token, User, UserAction, UserRequest};
pub use alert::{Alert, AlertKind, AlertSubject, Unit};
pub use answer::{Standing, Surroundings};
pub use approval::{Approval, ApprovalAction, ApprovalEvent, ApprovalRecord, ApprovalRequest};
pub use audit::{AuditFilter, AuditRecord};
pub use branches::{BranchView, Tally};
pub use bulk::{
    Bulk, BulkFilter, BulkItem, BulkOutcome, BulkPreview, BulkRequest, BulkResult, Chosen, OnVersion, Tried, USUAL_PACE,
};
pub use case::{
    Asked, Case, CaseAction, CaseFilter, CaseRequest, CauseGroup, Handling, Note, ParkedMessage, PreparedTransaction,
    Queue, QueueRow,
};
pub use cause_history::{CauseEvent, CauseHistory, Ending, Endings, Episode, Novelty};
pub use causes::{CauseBucket, CauseDetail, CauseFilter, CauseNote, CauseRule, CauseSummary, CausesFilter, Recovery};
pub use compensation::Compensation;
pub use context::{CancelOffer, Context, RelatedWorkflow, TeamLink};
pub use dashboard::{
    Bucket, CaseEvent, CauseCount, Dashboard, DashboardFilter, Durations, FlowFigures, Held, HistoryFilter, Loss,
    PastCase, Period, Spread, WaitingApproval,
};
pub use flow::{ArmPlan, CallPlan, CheckResult, FlowView, StepFigures, StepPlan, VersionView};
pub use idempotency::{Found, IdempotencyHealth, Key, KeyState, Related};
pub use inbound::{InboundAction, InboundHealth, InboundMessage, InboundRequest};
pub use list::{Facets, Page, WorkflowFilter, WorkflowSummary};
pub use outbox::{
    Capture, Heartbeat, Message, MessageAction, MessageFilter, MessageRequest, MessageState, OutboxHealth,
    ParkedOutcome, ParkedRequest, Slot,
};
pub use service::{CallCounts, CoordinatorState, ServiceAction, ServiceHealth, ServicePause, ServiceRequest};
pub use sink::SinkState;
pub use workflow::{
    CallState, CallView, Fact, Header, Situation, StepState, StepView, TemporalRun, Unavailable, UndoPlan, Used, Watch,
    WatchHealth, WorkflowView,
};
