//! The types of the messages that are written for people to read.

/// Cases have reached a team.
pub const CASES_ESCALATED: &str = "sagadesk.case.escalated";
/// Somebody has taken a case that PagerDuty was told of.
pub const CASE_TAKEN: &str = "sagadesk.case.taken";
/// Nothing is left of what one message to PagerDuty was about.
pub const CASES_CLOSED: &str = "sagadesk.case.closed";
/// Actions wait for a second person.
pub const APPROVAL_ASKED: &str = "sagadesk.approval.asked";
/// An alert has begun to fire.
pub const ALERT_STARTED: &str = "sagadesk.alert.started";
/// An alert has cleared.
pub const ALERT_STOPPED: &str = "sagadesk.alert.stopped";
/// An admin is trying a sink.
pub const TEST: &str = "sagadesk.test";
