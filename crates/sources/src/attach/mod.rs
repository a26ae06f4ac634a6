//! Reads a team's database, and proposes the configuration that watches its saga, outbox and idempotency tables.

mod delivery;
mod print;
mod recognise;
mod sample;

use std::time::Duration;

use config::{DatabaseUrl, TableName};
use model::problem::{Problem, ProblemKind};
use sqlx::PgConnection;
use store::Result;

use self::recognise::{Found, Sort, recognise};
use crate::Source;

const LIMIT: Duration = Duration::from_secs(60);

/// A partition is served through its parent.
const TABLES: &str = "
    select nspname::text, relname::text, pg_table_is_visible(c.oid) and nspname = 'public' and relname !~ '[.]',
           has_table_privilege(c.oid, 'select')
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v') and not relispartition and nspname !~ '^pg_' and nspname <> 'information_schema'
      and has_schema_privilege(n.oid, 'usage')
    order by 1, 2";

/// The configuration for a database, as YAML with grants and doubts as comments. It writes nothing to the database.
pub async fn attach(postgres: DatabaseUrl) -> Result<String> {
    let settings = config::Source::at(postgres);
    let source = Source::new("the database", &settings);
    let read = async |connection: &mut PgConnection| {
        let database: String =
            sqlx::query_scalar("select current_database()::text").fetch_one(&mut *connection).await?;
        let (found, doubts) = survey(&source, connection).await?;
        if found.is_empty() {
            let remedy = "Name the tables yourself with `table` and `columns`, or put a view over them.";
            let lines = [format!("No table of {database} looks like a saga table, an outbox or an idempotency table.")];
            let lines: Vec<_> = lines.into_iter().chain(doubts).chain([remedy.to_owned()]).collect();
            return Err(Problem::new(ProblemKind::NotFound, lines.join("\n")).into());
        }
        Ok(print::proposal(&database, &found, &doubts))
    };
    source.within(LIMIT, read).await
}

async fn survey(source: &Source, connection: &mut PgConnection) -> Result<(Vec<Found>, Vec<String>)> {
    let tables: Vec<(String, String, bool, bool)> = sqlx::query_as(TABLES).fetch_all(&mut *connection).await?;
    let (mut all, mut doubts) = (Vec::new(), Vec::new());
    for (schema, name, is_plain, is_readable) in tables {
        let Some(sort) = Sort::of_name(&name) else { continue };
        let table =
            source.describe(connection, &TableName { schema: Some(schema.clone()), name: name.clone() }).await?;
        let shown = if is_plain { name.clone() } else { format!("{schema}.{name}") };
        match recognise(sort, table, schema, name, shown) {
            Ok(mut found) => {
                doubts.extend(found.table.check_nothing_is_hidden().err().map(|hidden| hidden.to_string()));
                sample::read_values(connection, &mut found, is_readable).await?;
                doubts.append(&mut found.doubts);
                all.push(found);
            }
            Err(doubt) => doubts.push(doubt),
        }
    }
    Ok((all, doubts))
}
