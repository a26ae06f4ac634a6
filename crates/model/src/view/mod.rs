//! What pages and the API show. Every source is shown through these same types.

mod case;
mod cause;
mod explain;
mod list;
mod workflow;

pub use case::{Case, CauseGroup, Queue, QueueRow};
pub use cause::Cause;
pub use list::{AuditRecord, COUNT_CAP, Facets, Page, WorkflowFilter, WorkflowSummary};
pub use workflow::{
    CallState, CallView, Fact, Header, Situation, StepState, StepView, Unavailable, UndoPlan, WorkflowView,
};
