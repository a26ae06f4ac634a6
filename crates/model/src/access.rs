//! Who may do what.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::problem::{Problem, ProblemKind};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Support,
    Operator,
    Manager,
    Admin,
    /// A program that starts and reads workflows.
    Service,
}

/// A permission that some roles hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    ReadWorkflows,
    /// Reading all else that support does: the queue, notes, flows, outboxes and keys.
    Read,
    /// Reading `private` fields without asking for each.
    ReadPrivate,
    Note,
    Start,
    Act,
    Assign,
    Approve,
    ReadAudit,
    Administer,
}

impl Right {
    fn holders(self) -> &'static [Role] {
        use Role::*;
        match self {
            Self::ReadWorkflows => &[Support, Operator, Manager, Admin, Service],
            Self::Read | Self::Note => &[Support, Operator, Manager, Admin],
            Self::Start | Self::ReadPrivate => &[Operator, Manager, Admin, Service],
            Self::Act => &[Operator, Manager, Admin],
            Self::Assign | Self::Approve | Self::ReadAudit => &[Manager, Admin],
            Self::Administer => &[Admin],
        }
    }
}

/// A signed-in user or the bearer of a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub role: Role,
    /// For a token, the person who made it.
    pub made_by: Option<String>,
    /// For a token that is narrowed, the only flows that it reaches.
    pub flows: Vec<String>,
}

const COMMAND_LINE: &str = "(command line)";

impl Caller {
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, made_by: None, flows: Vec::new() }
    }

    /// The admin caller that stands for whoever can run `sagadesk` against the database or edit its files.
    pub fn command_line() -> Self {
        Self::new(COMMAND_LINE, Role::Admin)
    }

    /// The name of the person behind it: the user, or the token's maker.
    /// A token from the command line stands only for itself.
    pub fn person(&self) -> &str {
        self.made_by.as_deref().filter(|maker| *maker != COMMAND_LINE).unwrap_or(&self.name)
    }

    /// Whether both callers have the same person behind them or the same name, but for case and the token mark.
    pub fn is_same_person(&self, other: &Self) -> bool {
        let same = |one: &str, other: &str| one.to_lowercase() == other.to_lowercase();
        let plain = |caller: &Self| caller.name.trim_end_matches(Self::TOKEN_MARK).to_owned();
        same(self.person(), other.person()) || same(&plain(self), &plain(other))
    }

    /// The suffix on the name of a token that has a user's name. No name may hold a bracket, so none can pass for this.
    pub const TOKEN_MARK: &str = " (token)";

    /// Refuses a token that is narrowed to other flows than this one.
    pub fn require_flow(&self, flow: &str) -> Result<(), Problem> {
        if self.flows.is_empty() || self.flows.iter().any(|own| own == flow) {
            return Ok(());
        }
        let detail = format!("This token reaches only the workflows of: {}.", self.flows.join(", "));
        Err(Problem::new(ProblemKind::Forbidden, detail))
    }

    /// Whether it is a person, or a token that stands for one, rather than one of the team's programs.
    pub fn is_staff(&self) -> bool {
        self.role != Role::Service
    }

    /// Whether the caller's role holds this right.
    pub fn may(&self, right: Right) -> bool {
        right.holders().contains(&self.role)
    }

    /// The text if the caller may read private values, or else the mark that hides it.
    /// It is for text that a service wrote outside any flow, where nothing marks the private parts.
    pub fn sight_of(&self, text: String) -> String {
        if self.may(Right::ReadPrivate) { text } else { crate::text::HIDDEN.to_owned() }
    }

    /// Refuses a caller whose role lacks this right, and names the roles that hold it.
    pub fn require(&self, right: Right) -> Result<(), Problem> {
        if self.may(right) {
            return Ok(());
        }
        let holders: Vec<&str> = right.holders().iter().map(Into::into).collect();
        let detail = format!("The role {} may not do this. It takes one of: {}.", self.role, holders.join(", "));
        Err(Problem::new(ProblemKind::Forbidden, detail))
    }
}
