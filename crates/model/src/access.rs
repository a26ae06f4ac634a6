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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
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
            Self::Read => &[Support, Operator, Manager, Admin, Service],
            Self::Note => &[Support, Operator, Manager, Admin],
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
}

impl Caller {
    /// Whoever can run `sagadesk` against the database or edit its files.
    pub fn command_line() -> Self {
        Self { name: "(command line)".to_owned(), role: Role::Admin }
    }

    /// Whether it is a person, or a token that stands for one, rather than one of the team's programs.
    pub fn is_staff(&self) -> bool {
        self.role != Role::Service
    }

    pub fn may(&self, right: Right) -> bool {
        right.holders().contains(&self.role)
    }

    /// Text that a service wrote outside any flow, which nothing marks the private parts of: all of it, or none.
    pub fn sight_of(&self, text: String) -> String {
        if self.may(Right::ReadPrivate) { text } else { crate::privacy::HIDDEN.to_owned() }
    }

    pub fn require(&self, right: Right) -> Result<(), Problem> {
        if self.may(right) {
            return Ok(());
        }
        let holders: Vec<&str> = right.holders().iter().map(Into::into).collect();
        let detail = format!("The role {} may not do this. It takes one of: {}.", self.role, holders.join(", "));
        Err(Problem::new(ProblemKind::Forbidden, detail))
    }
}
