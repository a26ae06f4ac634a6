/// Why a call has no reply of the handler's own.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request can never succeed as it is. Answered with 400, which is stored when a handler returns it.
    #[error("{0}")]
    BadRequest(String),
    /// The database failed. Nothing is stored, and the caller is answered with 500 and may try again.
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    /// The handler failed in some other way. Treated like [`Error::Database`].
    #[error(transparent)]
    Handler(#[from] Box<dyn std::error::Error + Send + Sync>),
}
