//! What a workflow reports whenever it changes.
//!
//! A report is an event in the history, so replaying must find a change at exactly the points where the first run did.
//! That is why this does not use the desk's causes, which may be improved from one release to the next.

use model::{
    machine::{Fault, Rules, Verdict, Workflow},
    status::Status,
    time::Time,
};
use sources::temporal::Begin;

#[derive(PartialEq)]
pub struct Outline {
    status: Status,
    missing_service: Option<String>,
    /// Whether the last failure was a refusal, its status, its fault and its words.
    failure: Option<(bool, Option<u16>, Option<Fault>, String)>,
    late_at: Option<Time>,
    fix_by: Option<Time>,
}

impl Outline {
    pub fn of(workflow: &Workflow, begin: &Begin) -> Self {
        let failure = workflow.failure().map(|failure| {
            let words = match begin.rules {
                Rules::V1 => without_ids(&failure.summary),
                Rules::V2 => failure.text.replace(|c: char| c.is_ascii_hexdigit(), ""),
            };
            (failure.verdict == Verdict::Refused, failure.status, failure.fault, words)
        });
        Self {
            status: workflow.status(),
            missing_service: workflow.missing_service().map(str::to_owned),
            failure,
            late_at: workflow.late_at(begin.started_at),
            fix_by: workflow.fix_by(),
        }
    }
}

fn without_ids(summary: &str) -> String {
    let general = |word: &str| -> String {
        let core = word.trim_matches(|c: char| !c.is_alphanumeric());
        if core.contains(|c: char| c.is_ascii_digit() || c == '@') { word.replace(core, "#") } else { word.to_owned() }
    };
    summary.split_whitespace().map(general).collect::<Vec<_>>().join(" ")
}
