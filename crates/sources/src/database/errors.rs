//! What a team's database means by an error.

use sqlx::{error::DatabaseError, mysql::MySqlDatabaseError};
use store::Error;

/// MySQL is full, stopping or read-only, or has ended a statement that waited or ran too long.
const MYSQL_OUTAGES: [u16; 15] =
    [1021, 1040, 1053, 1114, 1152, 1180, 1205, 1213, 1290, 1317, 1836, 1927, 1969, 3024, 4031];

/// The database's answer, if it refused this one statement. The statement has then changed nothing.
pub(crate) fn refusal(error: &Error) -> Option<&dyn DatabaseError> {
    let Error::Database(cause) = error else { return None };
    let answer = cause.as_database_error()?;
    let is_outage =
        answer.try_downcast_ref().is_some_and(|it: &MySqlDatabaseError| MYSQL_OUTAGES.contains(&it.number()));
    (!is_outage && !error.is_outage()).then_some(answer)
}

/// Whether a statement failed for a value that its column's type cannot hold.
pub(crate) fn is_bad_value(error: &Error) -> bool {
    refusal(error).and_then(DatabaseError::code).is_some_and(|code| code.starts_with("22"))
}

/// A database's error, for a page or an alert that anyone reads. Some errors quote a row, which may be a customer's.
pub(crate) fn without_values(error: &dyn DatabaseError) -> &str {
    const RAISED: &str = "a trigger or a function raised an error, which its log has";
    match (
        error.try_downcast_ref().map(MySqlDatabaseError::number),
        error.code().as_deref().and_then(|code| code.get(..2)),
    ) {
        (Some(1644), _) | (_, Some("P0")) => RAISED,
        (Some(1062 | 1586), _) => "a unique index has that value already",
        (Some(1064), _) => "it does not understand sagadesk's statement. MySQL 8 or MariaDB 10.6 is needed",
        (Some(1300 | 1366), _) | (_, Some("22")) => error.message().split([':', '"']).next().unwrap_or_default().trim(),
        _ => error.message(),
    }
}
