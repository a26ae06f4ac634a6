//! Why a request was not carried out. The API sends `detail`; the console words each kind in the viewer's language.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// The kind of a problem, which decides its HTTP status and its wording in the console.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ProblemKind {
    InvalidRequest,
    InvalidFlow,
    InvalidName,
    InvalidValue,
    WeakPassword,
    ReasonNeeded,
    ValuesNeeded,
    Unauthenticated,
    WrongPassword,
    SpentLink,
    SignInRefused,
    OwnRequest,
    LastAdmin,
    Forbidden,
    CrossSite,
    NotFound,
    MethodNotAllowed,
    NameTaken,
    PayloadDiffers,
    Stale,
    NotApplicable,
    InDoubt,
    PastKeys,
    NotOpen,
    /// A cancellation came past the point of no return.
    TooLate,
    /// It would reach a step marked `approval` by a way that cannot wait for a second person.
    ApprovalNeeded,
    /// A team's table would not take the change, as when it breaks a constraint.
    TableRefused,
    SourceDown,
    /// A source took a request, but its effect has not shown.
    Unconfirmed,
    TooLarge,
    TooManyTries,
    Busy,
    Overloaded,
    Unavailable,
    Internal,
}

impl ProblemKind {
    /// The HTTP status that the API answers with.
    pub fn http_status(self) -> u16 {
        use ProblemKind::*;
        match self {
            InvalidRequest => 400,
            Unauthenticated | WrongPassword => 401,
            Forbidden | CrossSite | SpentLink | SignInRefused | OwnRequest => 403,
            NotFound => 404,
            MethodNotAllowed => 405,
            NameTaken | PayloadDiffers | Stale | NotApplicable | InDoubt | PastKeys | NotOpen | LastAdmin => 409,
            TooLate | ApprovalNeeded | TableRefused => 409,
            TooLarge => 413,
            InvalidFlow | InvalidName | InvalidValue | WeakPassword | ReasonNeeded | ValuesNeeded => 422,
            TooManyTries => 429,
            Internal => 500,
            Unconfirmed => 504,
            Busy | Overloaded | Unavailable | SourceDown => 503,
        }
    }
}

/// Why a request was not carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub kind: ProblemKind,
    /// The cause and the remedy, in English.
    pub detail: String,
    /// The field, name or limit concerned, for wording in other languages.
    pub subject: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), subject: String::new() }
    }

    /// The same problem, with the field, name or limit that it concerns.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    /// The problem for a request that is not valid.
    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(ProblemKind::InvalidRequest, detail)
    }

    /// The problem "There is no `what`."
    pub fn not_found(what: impl std::fmt::Display) -> Self {
        Self::new(ProblemKind::NotFound, format!("There is no {what}."))
    }

    /// The problem for a request that a node turned away because it has too many.
    pub fn overloaded() -> Self {
        Self::new(
            ProblemKind::Overloaded,
            "This node has too many requests, and changed nothing. Send it again shortly.",
        )
    }

    /// The problem for input that is over a limit. `what` begins the message.
    pub fn too_large(what: &str, limit: &str) -> Self {
        Self::new(ProblemKind::TooLarge, format!("{what} is over the limit of {limit}. Send less.")).about(limit)
    }
}
