//! A team's database, on PostgreSQL or on the MySQL server that `MYSQL_URL` names.
//!
//! A test that [`on_both!`] lists is written once, in PostgreSQL's SQL. For MySQL its statements are reworded, and
//! `[[this||that]]` spells what cannot be.

use std::{cell::Cell, ops::Deref, sync::LazyLock};

use regex::Regex;
use sqlx::{AssertSqlSafe, ConnectOptions, MySqlPool, Row, mysql::MySqlConnectOptions, pool::PoolOptions};

use crate::harness::{Database, eventually};

thread_local! {
    static IS_ON_MYSQL: Cell<bool> = const { Cell::new(false) };
}

/// Runs each of these functions as two tests: with the team's tables on PostgreSQL, and on MySQL.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn on_postgres() {
                super::$test().await
            }

            #[tokio::test]
            async fn on_mysql() {
                crate::tables::use_mysql();
                super::$test().await
            }
        }
    )+};
}
pub(crate) use on_both;

/// Puts the tables that this test makes from now on on MySQL.
pub fn use_mysql() {
    IS_ON_MYSQL.set(true);
}

const REWORDINGS: [(&str, &str); 20] = [
    (r"\b(payload|Body\x22) text\b", "$1 longtext"),
    (r"\btext\b", "varchar(200)"),
    (r"\bjsonb\b", "json"),
    (r"\bgen_random_uuid\(\)", "UUID()"),
    (r"\bbytea\b", "longblob"),
    (r"\buuid\b", "char(36)"),
    (r"\bbigserial\b|\bbigint generated always as identity\b", "serial"),
    (r"\btimestamp\b([ ,)])", "datetime(6)$1"),
    (r"\btimestamptz not null\b", "timestamp(6) not null"),
    (r"\btimestamptz\b", "timestamp(6) null"),
    (r"\bnow\(\)", "now(6)"),
    (r"\binterval '(-?\d+) ([a-z]+?)s?'", "interval $1 $2"),
    (r"\bjson not null default ('[^']*')", "json not null default ($1)"),
    (r"\bselect from\b", "select 1 from"),
    (r"\bselect where\b", "select 1 from dual where"),
    (
        r"\bgenerate_series\(1, (\d+)\)( as)? n\b",
        "(with recursive s(n) as (select 1 union all select n + 1 from s where n < $1) select n from s) s",
    ),
    (r"\bsagadesk\.", "sagadesk_"),
    (r"\bprimary key\b", "primary KEY"),
    (r"([ (])key\b", "$1\"key\""),
    (r"\bto_jsonb?\(n\)", "concat(n)"),
];

/// A text for the server that this test runs on.
pub fn spelled(statements: &str) -> String {
    static EITHER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\[\[(.*?)\|\|(.*?)\]\]").unwrap());
    static COMPILED: LazyLock<[(Regex, &str); 20]> =
        LazyLock::new(|| REWORDINGS.map(|(from, to)| (Regex::new(from).unwrap(), to)));
    if !IS_ON_MYSQL.get() {
        return EITHER.replace_all(statements, "$1").into_owned();
    }
    let reworded = |text: &str| {
        COMPILED.iter().fold(text.to_owned(), |text, (from, to)| from.replace_all(&text, *to).into_owned())
    };
    let mut own = EITHER.captures_iter(statements).map(|either| either[2].to_owned());
    EITHER.split(statements).map(|common| reworded(common) + &own.next().unwrap_or_default()).collect()
}

/// A team's database. On PostgreSQL it dereferences to the [`Database`].
pub enum Tables {
    Postgres(Database),
    MySql(String, MySqlPool),
}

/// A transaction that a test keeps open.
pub enum Open {
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>),
    MySql(sqlx::Transaction<'static, sqlx::MySql>),
}

impl Tables {
    pub async fn create() -> Self {
        if !IS_ON_MYSQL.get() {
            return Self::Postgres(Database::create().await);
        }
        let name = format!("engine_{}", uuid::Uuid::new_v4().simple());
        on_server(format!("create database {name} character set utf8mb4")).await;
        let settings = "set sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES'
                        /*M! , max_recursive_iterations = 1000000 */ /*!80003 , cte_max_recursion_depth = 1000000 */";
        let pool = PoolOptions::new().after_connect(move |connection: &mut sqlx::MySqlConnection, _| {
            Box::pin(async move { sqlx::Executor::execute(connection, settings).await.map(drop) })
        });
        let pool = pool.connect_lazy_with(server().database(&name));
        Self::MySql(name, pool)
    }

    /// With what `sagadesk sql` makes.
    pub async fn with_ours() -> Self {
        let tables = Self::create().await;
        match &tables {
            Self::Postgres(database) => participant::install(&database.pool).await.unwrap(),
            Self::MySql(name, _) => {
                let mut connection = server().database(name).connect().await.unwrap();
                let script = participant::MYSQL.replace("delimiter //", "//").replace("delimiter ;", "");
                for statement in script.split("//").filter(|statement| !statement.trim().is_empty()) {
                    sqlx::raw_sql(AssertSqlSafe(statement.trim().to_owned())).execute(&mut connection).await.unwrap();
                }
            }
        }
        tables
    }

    pub fn name(&self) -> String {
        self.url().path().trim_start_matches('/').to_owned()
    }

    pub fn url(&self) -> url::Url {
        match self {
            Self::Postgres(database) => database.options().to_url_lossy(),
            Self::MySql(name, _) => url::Url::parse(&server_url()).unwrap().join(name).unwrap(),
        }
    }

    /// The key of a source that has its address.
    pub fn address(&self) -> String {
        format!("{}: '{}'", self.url().scheme(), self.url())
    }

    pub async fn execute(&self, statements: &str) {
        let statements = spelled(statements);
        match self {
            Self::Postgres(database) => database.execute(&statements).await,
            Self::MySql(..) if statements.trim().is_empty() => {}
            Self::MySql(_, pool) => {
                let run = sqlx::raw_sql(AssertSqlSafe(statements.trim())).execute(pool).await;
                run.unwrap_or_else(|error| panic!("{error}: {statements}"));
            }
        }
    }

    /// Runs the statements in a transaction, and leaves that open.
    pub async fn begin(&self, statements: &str) -> Open {
        let mut open = match self {
            Self::Postgres(database) => Open::Postgres(database.pool.begin().await.unwrap()),
            Self::MySql(_, pool) => Open::MySql(pool.begin().await.unwrap()),
        };
        open.execute(statements).await;
        open
    }

    pub async fn enqueue(&self, topic: &str, key: &str, payload: &str) {
        self.begin(&enqueue(topic, key, payload)).await.commit().await;
    }

    /// The texts of a query's only column.
    pub async fn column(&self, query: &str) -> Vec<String> {
        let query = AssertSqlSafe(spelled(query));
        match self {
            Self::Postgres(database) => sqlx::query_scalar(query).fetch_all(&database.pool).await.unwrap(),
            Self::MySql(_, pool) => {
                sqlx::raw_sql(query).fetch_all(pool).await.unwrap().iter().map(|row| row.get_unchecked(0)).collect()
            }
        }
    }

    pub async fn count(&self, query: &str) -> i64 {
        match self {
            Self::Postgres(database) => database.count(&spelled(query)).await,
            Self::MySql(..) => self.column(query).await[0].parse().unwrap(),
        }
    }

    pub async fn until_some_row(&self, query: &str) {
        let counting = format!("select count(*) from ({query}) as found");
        eventually(async || (self.count(&counting).await > 0).then_some(()).ok_or(format!("no row: {query}"))).await;
    }

    pub async fn until_one_waits_for_a_lock(&self) {
        let waiting = "[[select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'||
                         select 1 from information_schema.processlist
                         where db = database() and time >= 1 and (info like 'update%' or info like 'delete%')]]";
        self.until_some_row(waiting).await;
    }
}

/// The statement that adds a message to our outbox.
pub fn enqueue(topic: &str, key: &str, payload: &str) -> String {
    let values = format!("('{topic}', '{key}', '{payload}')");
    format!("[[select sagadesk.enqueue{values}||call sagadesk_enqueue{values}]]")
}

impl Open {
    pub async fn execute(&mut self, statements: &str) {
        let statements = sqlx::raw_sql(AssertSqlSafe(spelled(statements)));
        match self {
            Self::Postgres(tx) => drop(statements.execute(&mut **tx).await.unwrap()),
            Self::MySql(tx) => drop(statements.execute(&mut **tx).await.unwrap()),
        }
    }

    pub async fn commit(self) {
        match self {
            Self::Postgres(tx) => tx.commit().await.unwrap(),
            Self::MySql(tx) => tx.commit().await.unwrap(),
        }
    }

    pub async fn rollback(self) {
        match self {
            Self::Postgres(tx) => tx.rollback().await.unwrap(),
            Self::MySql(tx) => tx.rollback().await.unwrap(),
        }
    }
}

impl Deref for Tables {
    type Target = Database;

    fn deref(&self) -> &Database {
        let Self::Postgres(database) = self else { panic!("this test is only for PostgreSQL") };
        database
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        let Self::MySql(name, _) = self else { return };
        let name = name.clone();
        // The node's connections cannot end their transactions while this thread waits.
        let remove = async move {
            let mut connection = server().connect().await.unwrap();
            let users = format!("select concat(id) from information_schema.processlist where db = '{name}'");
            for user in sqlx::raw_sql(AssertSqlSafe(users)).fetch_all(&mut connection).await.unwrap() {
                let end = format!("kill {}", user.get_unchecked::<String, _>(0));
                let _ = sqlx::raw_sql(AssertSqlSafe(end)).execute(&mut connection).await;
            }
            on_server(format!("drop database {name}")).await;
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _ = std::thread::spawn(move || runtime.block_on(remove)).join();
    }
}

fn server_url() -> String {
    std::env::var("MYSQL_URL").expect("MYSQL_URL should name a MariaDB or MySQL server; ./run test sets it")
}

fn server() -> MySqlConnectOptions {
    server_url().parse().unwrap()
}

async fn on_server(statement: String) {
    let mut connection = server().connect().await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
}
