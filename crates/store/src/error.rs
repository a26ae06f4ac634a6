//! What an operation can fail with.

use std::sync::Arc;

use model::problem::{Problem, ProblemKind};
use sqlx::postgres::{PgDatabaseError, PgSeverity};

/// The result of any operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The caller's to mend.
    #[error(transparent)]
    Problem(#[from] Problem),
    #[error("database: {0}")]
    Database(Arc<sqlx::Error>),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// Whether the database is away or unable to work, rather than refusing this one statement.
    pub fn is_outage(&self) -> bool {
        let Self::Database(error) = self else { return false };
        match &**error {
            sqlx::Error::Database(error) => {
                // A fatal error ends the connection or refuses it, as a database that is closed for a restore does.
                let is_fatal = error
                    .try_downcast_ref()
                    .is_some_and(|error: &PgDatabaseError| error.severity() == PgSeverity::Fatal);
                // Connection, read-only or timed-out transaction, resources, shutdown, I/O.
                let classes = ["08", "25", "53", "57", "58"];
                is_fatal || error.code().is_some_and(|code| classes.iter().any(|class| code.starts_with(class)))
            }
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => true,
            sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
            _ => false,
        }
    }

    /// The database's answer, if it refused this one statement. The statement has then changed nothing.
    pub fn refusal(&self) -> Option<&PgDatabaseError> {
        match self {
            Self::Database(error) if !self.is_outage() => error.as_database_error()?.try_downcast_ref(),
            _ => None,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Internal(format!("stored JSON cannot be read: {error}"))
    }
}

/// What callers are told. The cause of a fault on our side goes to the log only.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Problem(problem) => problem,
            _ if error.is_outage() => {
                tracing::warn!(%error, "a request met a database outage");
                outage()
            }
            _ => {
                tracing::error!(%error, "a request failed");
                Problem::new(ProblemKind::Internal, "sagadesk met a fault of its own. Its log has the cause.")
            }
        }
    }
}

/// What a caller is told while our database is away.
pub fn outage() -> Problem {
    let detail = "The database cannot be reached, or cannot write. Send the same request again shortly.";
    Problem::new(ProblemKind::Unavailable, detail)
}

/// Reads a word that we stored, such as a status or role.
pub fn parse_word<T: std::str::FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| Error::Internal(format!("the database holds the unknown word {word:?}")))
}
