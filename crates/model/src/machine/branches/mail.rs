//! What a parent and its branches send each other. This is a stored format: add fields with defaults, and rename nothing.

use serde::{Deserialize, Serialize};

use super::Stage;
use crate::{ids::WorkflowId, json::Json, machine::Cause, time::Time};

/// What a decision asks of the store on behalf of branches. It is done in the decision's own commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Post {
    /// Create these branches of the step, as [`Workflow::begin_branches`](crate::machine::Workflow::begin_branches) gives them.
    Begin {
        step: usize,
        numbers: Vec<usize>,
    },
    Send {
        to: WorkflowId,
        mail: Mail,
    },
    /// Keep this as the branch's result.
    Leave(Json),
    /// Send this workflow the results that the step's branches have left. They are not in its state, which is written
    /// again for each branch that ends.
    Gather {
        step: usize,
    },
    /// Set or lift the mark that keeps every branch under this workflow from a new forward call. Mail goes down one
    /// level at a time, and the mark counts at once.
    Halt {
        id: WorkflowId,
        is_halted: bool,
    },
    /// The letter with this id has been taken.
    Taken(i64),
}

/// A piece of mail as the store hands it over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Letter {
    /// None for one that stands for a [`Post::Halt`].
    pub id: Option<i64>,
    pub mail: Mail,
}

impl Letter {
    /// What a branch is given, after its stored mail, when it finds one of its ancestors halted.
    pub const HALT: Self = Self { id: None, mail: Mail::Command(Command::Wait) };
}

/// One message between a parent and a branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mail {
    Command(Command),
    News {
        step: usize,
        number: usize,
        news: News,
    },
    /// Each with its branch's number. None if together they are over the payload's limit.
    Results {
        step: usize,
        results: Option<Vec<(usize, Json)>>,
    },
}

/// What a parent tells a branch to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Make no call until told to resume, undo or confirm.
    Wait,
    Resume,
    /// The step with no undo may go out: the whole workflow now counts it as applied.
    Proceed,
    Undo,
    /// Confirm any holds, and end.
    Confirm,
    /// A person has retried the whole workflow.
    Retry {
        actor: String,
        reason: String,
    },
    /// A person has closed the whole workflow as it stood.
    Close {
        actor: String,
        reason: String,
    },
}

/// How a branch stands. It sends this whenever it changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    pub stage: Stage,
    pub trouble: Option<Trouble>,
    /// It has turned back by itself, and the parent cannot go on without it.
    pub fails_parent: bool,
    /// A person has compensated it, which reaches the whole workflow even from a branch that is optional.
    pub is_compensated: bool,
    /// It is done, but went without an optional step.
    pub is_partial: bool,
    /// A step with no undo is done or in doubt.
    pub is_final: bool,
    /// It is done, and has holds to confirm.
    pub has_holds: bool,
    /// When the workflow must turn back for the sake of a `hold_for`, and for that of a prepared transaction's locks.
    pub lapses_at: Option<Time>,
    pub roll_back_at: Option<Time>,
}

/// Why a branch is failing or stuck.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub is_stuck: bool,
    /// A person has paused it, or every branch of it that is in trouble.
    pub is_paused: bool,
    pub cause: Cause,
}
