//! The expressions that PostgreSQL and MySQL spell differently. Our sessions on MySQL take standard quotes and `||`.

use std::{fmt::Display, time::Duration};

use model::time::Time;

/// The kind of a team's database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Postgres,
    /// MySQL or MariaDB.
    MySql,
}

/// A name as our sessions spell it.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Dialect {
    /// The statements that begin a transaction which may take this long. PostgreSQL's settings are local to it, so that
    /// they pass a pooler. Reading what is committed also keeps MySQL from locking the gaps that services insert into.
    pub fn begin(self, is_writable: bool, limit: Duration) -> String {
        let access = if is_writable { "read write" } else { "read only" };
        let (milliseconds, seconds) = (limit.as_millis(), limit.as_secs().max(1));
        match self {
            Self::Postgres => format!(
                "begin isolation level read committed {access}; set local statement_timeout = {milliseconds};
                 set local idle_in_transaction_session_timeout = {milliseconds}; set local timezone = 'UTC'; set local jit = off"
            ),
            // Each of the two servers takes the other's settings for a comment.
            Self::MySql => format!(
                "set session sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES', time_zone = '+00:00',
                     lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}, wait_timeout = 60
                     /*M! , max_statement_time = {seconds}, idle_transaction_timeout = {seconds} */
                     /*!80003 , max_execution_time = {milliseconds}, information_schema_stats_expiry = 0 */;
                 set transaction isolation level read committed; start transaction {access}"
            ),
        }
    }

    /// A name as people spell it in their own sessions.
    pub fn quote_for_people(self, name: &str) -> String {
        match self {
            Self::Postgres => quote(name),
            Self::MySql => format!("`{}`", name.replace('`', "``")),
        }
    }

    /// A text, written out. On MySQL what needs escaping is in hexadecimal, which means the same in every mode.
    pub fn literal(self, text: &str) -> String {
        let quoted = text.replace('\'', "''");
        match self {
            Self::Postgres if text.contains('\\') => format!("E'{}'", quoted.replace('\\', r"\\")),
            Self::MySql if text.contains(|c: char| c == '\\' || c.is_control()) => {
                format!("_utf8mb4 x'{}'", hex::encode(text))
            }
            _ => format!("'{quoted}'"),
        }
    }

    /// The value of an expression as text.
    pub fn text(self, expression: impl Display) -> String {
        match self {
            Self::Postgres => format!("{expression}::text"),
            Self::MySql => format!("cast({expression} as char)"),
        }
    }

    /// The value of an expression as a signed integer of 64 bits.
    pub fn integer(self, expression: impl Display) -> String {
        format!("cast({expression} as {})", if self == Self::MySql { "signed" } else { "int8" })
    }

    /// A text in the form that equals only the very same text. MySQL's collations pass over case, accents and last spaces.
    pub fn exact(self, text: &str) -> String {
        if self == Self::MySql { format!("cast({text} as binary)") } else { text.to_owned() }
    }

    /// A text that changes whenever any of these values does.
    pub fn digest(self, values: impl IntoIterator<Item = impl Display>) -> String {
        let each = |part: &dyn Fn(&dyn Display) -> String| {
            values.into_iter().map(|it| part(&it)).collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Postgres => format!("md5(row({})::text)", each(&|value| format!("{value}::text"))),
            Self::MySql => {
                format!("left(sha2(concat({}), 256), 32)", each(&|value| format!("coalesce(sha2({value}, 256), '-')")))
            }
        }
    }

    /// A text that changes whenever a row of a group comes, goes or gets another `digest`.
    pub fn digest_of_rows(self, digest: &str) -> String {
        self.text(format!("sum({}({digest}))", if self == Self::MySql { "crc32" } else { "hashtext" }))
    }

    /// A condition that a text matches a regular expression.
    pub fn matches(self, text: &str, pattern: &str) -> String {
        format!("({text} {} {})", if self == Self::MySql { "regexp" } else { "~" }, self.literal(pattern))
    }

    /// The present time.
    pub fn now(self) -> &'static str {
        if self == Self::MySql { "now(6)" } else { "now()" }
    }

    /// A time, written out.
    pub fn time(self, time: Time) -> String {
        let keyword = if self == Self::MySql { "timestamp" } else { "timestamptz" };
        format!("{keyword} '{}'", time.format("%F %T%.6f"))
    }

    /// A time, and this many milliseconds.
    pub fn plus(self, time: &str, milliseconds: i128) -> String {
        match self {
            Self::Postgres => format!("({time} + interval '{milliseconds} ms')"),
            Self::MySql => format!("({time} + interval {} microsecond)", milliseconds * 1000),
        }
    }

    /// A text that is null.
    pub fn no_text(self) -> String {
        self.text("null")
    }

    /// A time that is null.
    pub fn no_time(self) -> String {
        format!("cast(null as {})", if self == Self::MySql { "datetime" } else { "timestamptz" })
    }
}
