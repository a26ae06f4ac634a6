//! Running statements on a team's database, whichever kind it is.

mod dialect;
mod errors;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{
    Arguments, AssertSqlSafe, FromRow, MySql, PgConnection, Postgres, Row,
    mysql::MySqlRow,
    pool::PoolConnection,
    postgres::{PgArguments, PgRow},
};
use store::{Error, Result};

pub use self::dialect::{Dialect, quote};
pub(crate) use self::errors::{is_bad_value, refusal, without_values};

/// A connection, in a transaction.
pub enum Db {
    Postgres(PoolConnection<Postgres>),
    MySql(PoolConnection<MySql>),
}

/// What a row of either database can be read as.
pub trait Record: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow> + Send + Unpin + 'static {}

impl<T: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow> + Send + Unpin + 'static> Record for T {}

/// The values of a statement that is being put together. PostgreSQL takes them as parameters. MySQL has no arrays, so
/// there they are written into the statement.
#[derive(Clone)]
pub struct Values {
    pub dialect: Dialect,
    parameters: PgArguments,
}

/// A statement and its values.
pub struct Statement(String, PgArguments);

impl From<String> for Statement {
    fn from(text: String) -> Self {
        Self(text, PgArguments::default())
    }
}

impl Values {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, parameters: PgArguments::default() }
    }

    /// An expression for this text.
    pub fn text(&mut self, text: &str) -> String {
        match self.dialect {
            Dialect::Postgres => self.parameter(text) + "::text",
            Dialect::MySql => self.dialect.literal(text),
        }
    }

    /// For PostgreSQL: an expression for these texts, as an array.
    pub fn array(&mut self, texts: &[&str]) -> String {
        self.parameter(texts) + "::text[]"
    }

    /// A condition that the text which `expression` gives is exactly one of these. No index serves it.
    pub fn has(&mut self, expression: &str, texts: &[impl AsRef<str>]) -> String {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        match self.dialect {
            Dialect::Postgres => format!("{expression} in (select unnest({}))", self.array(&texts)),
            Dialect::MySql if texts.is_empty() => "false".to_owned(),
            Dialect::MySql => {
                let texts: Vec<String> = texts.iter().map(|text| self.dialect.literal(text)).collect();
                format!("{} in ({})", self.dialect.exact(expression), texts.join(", "))
            }
        }
    }

    /// The statement that has this text, in which these values stand.
    pub fn statement(self, text: String) -> Statement {
        Statement(text, self.parameters)
    }

    fn parameter<'a>(&mut self, value: impl sqlx::Encode<'a, Postgres> + sqlx::Type<Postgres>) -> String {
        // Only a value of gigabytes fails, and the statement then fails for lack of it.
        let number = self.parameters.len() + 1;
        let _ = self.parameters.add(value);
        format!("${number}")
    }
}

impl Db {
    /// The kind of its database.
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::MySql(_) => Dialect::MySql,
        }
    }

    /// No values yet, for a statement on it.
    pub fn values(&self) -> Values {
        Values::new(self.dialect())
    }

    /// The connection itself, for work that only PostgreSQL has.
    pub fn postgres(&mut self) -> Result<&mut PgConnection> {
        match self {
            Self::Postgres(connection) => Ok(connection),
            Self::MySql(_) => Err(Error::Internal("this needs PostgreSQL, and the source is on MySQL".to_owned())),
        }
    }

    /// The rows of a statement, as they come.
    pub fn stream<T: Record>(&mut self, statement: impl Into<Statement>) -> BoxStream<'_, sqlx::Result<T>> {
        let Statement(text, parameters) = statement.into();
        match self {
            Self::Postgres(connection) => sqlx::query_as_with(AssertSqlSafe(text), parameters).fetch(&mut **connection),
            Self::MySql(connection) => {
                let rows = sqlx::raw_sql(AssertSqlSafe(text)).fetch(&mut **connection);
                rows.map(|row| T::from_row(&row?)).boxed()
            }
        }
    }

    /// All the rows of a statement.
    pub async fn all<T: Record>(&mut self, statement: impl Into<Statement>) -> Result<Vec<T>> {
        Ok(self.stream(statement).try_collect().await?)
    }

    /// The only row of a statement.
    pub async fn one<T: Record>(&mut self, statement: impl Into<Statement>) -> Result<T> {
        Ok(self.all(statement).await?.pop().ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The rows of a statement that selects any number of texts.
    pub async fn texts(&mut self, statement: impl Into<Statement>) -> Result<Vec<Vec<Option<String>>>> {
        Ok(self.all(statement).await?.into_iter().map(|Texts(texts)| texts).collect())
    }

    /// Returns how many rows the statement found to change.
    pub async fn execute(&mut self, statement: impl Into<Statement>) -> Result<u64> {
        let Statement(text, parameters) = statement.into();
        let text = AssertSqlSafe(text);
        Ok(match self {
            Self::Postgres(it) => sqlx::query_with(text, parameters).execute(&mut **it).await?.rows_affected(),
            Self::MySql(it) => sqlx::raw_sql(text).execute(&mut **it).await?.rows_affected(),
        })
    }

    /// Runs statements that have no values.
    pub async fn run(&mut self, statements: impl Into<String>) -> Result<()> {
        let statements = sqlx::raw_sql(AssertSqlSafe(statements.into()));
        match self {
            Self::Postgres(connection) => Ok(statements.execute(&mut **connection).await.map(drop)?),
            Self::MySql(connection) => Ok(statements.execute(&mut **connection).await.map(drop)?),
        }
    }

    /// As [`Self::execute`], for a statement that may be refused without ending the transaction.
    pub async fn attempt(&mut self, statement: impl Into<Statement>) -> Result<u64> {
        self.run("savepoint attempt").await?;
        let outcome = self.execute(statement).await;
        if outcome.as_ref().is_err_and(|error| refusal(error).is_some()) {
            self.run("rollback to savepoint attempt").await?;
        }
        outcome
    }

    /// Closes it at once. The pool would wait for it to answer, and one whose server has vanished would keep its place
    /// there for many minutes.
    pub fn close(self) {
        match self {
            Self::Postgres(connection) => drop(connection.detach()),
            Self::MySql(connection) => drop(connection.detach()),
        }
    }
}

struct Texts(Vec<Option<String>>);

impl<'r, R: Row> FromRow<'r, R> for Texts
where
    usize: sqlx::ColumnIndex<R>,
    Option<String>: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
{
    fn from_row(row: &'r R) -> sqlx::Result<Self> {
        (0..row.len()).map(|index| row.try_get(index)).collect::<sqlx::Result<_>>().map(Self)
    }
}
