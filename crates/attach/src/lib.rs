//! Reads a team's database, and proposes the configuration that watches its saga, outbox and idempotency tables.

mod delivery;
mod found;
mod keys;
mod libraries;
mod phases;
mod preview;
mod print;
mod recognise;
mod sagas;
mod sample;
mod step_table;
mod words;

use std::time::Duration;

use config::{SourceUrl, TableName, layout::Sort};
use model::problem::{Problem, ProblemKind};
use store::Result;

use self::{
    found::{Candidate, Found},
    libraries::Libraries,
    sample::Sampler,
};
use sources::{Source, database::Dialect};

/// For each statement.
const LIMIT: Duration = Duration::from_secs(15);

/// Each with its schema, whether its name alone finds it, and whether we may read it. A partition is served through its
/// parent.
const ON_POSTGRES: &str = "
    select nspname::text, relname::text, pg_table_is_visible(c.oid) and nspname = 'public' and relname !~ '[.]',
           has_table_privilege(c.oid, 'select')
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v') and not relispartition and nspname !~ '^pg_' and nspname <> 'information_schema'
      and has_schema_privilege(n.oid, 'usage')
    order by 1, 2";
const ON_MYSQL: &str = "
    select cast(table_schema as char), cast(table_name as char), true, true from information_schema.tables
    where table_schema = database() and table_type in ('BASE TABLE', 'VIEW', 'SYSTEM VERSIONED') order by 2";

/// The configuration for a database, as YAML with sample rows, grants and doubts as comments. It writes nothing to the
/// database.
pub async fn attach(url: SourceUrl) -> Result<String> {
    let source = Source::new("the database", &config::Source::at(url));
    let name = if source.dialect() == Dialect::MySql { "select database()" } else { "select current_database()::text" };
    let (database,): (String,) = source.within(LIMIT, async |db| db.one(name.to_owned()).await).await?;
    let mut doubts = Vec::new();
    let tables = tables(&source, &mut doubts).await?;
    let mut found = recognise_all(&Sampler(&source), &tables, &mut doubts).await?;
    if found.is_empty() {
        let remedy = "Name the tables yourself with `table` and `columns`, or put a view over them.";
        let lines = [format!("No table of {database} looks like a saga table, an outbox or an idempotency table.")];
        let lines: Vec<_> = lines.into_iter().chain(doubts).chain([remedy.to_owned()]).collect();
        return Err(Problem::new(ProblemKind::NotFound, lines.join("\n")).into());
    }
    found::name_flows(&mut found);
    let configuration = print::Configuration::new(&database, source.dialect(), &found);
    let preview = preview::read(&configuration, &source.config.url).await?;
    doubts.splice(0..0, found.iter().flat_map(Found::doubts));
    Ok(configuration.with_comments(&found, &preview, &doubts))
}

async fn tables(source: &Source, doubts: &mut Vec<String>) -> Result<Vec<Candidate>> {
    let list = if source.dialect() == Dialect::MySql { ON_MYSQL } else { ON_POSTGRES };
    let listed: Vec<(String, String, bool, bool)> =
        source.within(LIMIT, async |db| db.all(list.to_owned()).await).await?;
    let mut tables = Vec::new();
    for (schema, name, is_plain, is_readable) in listed {
        let shown = if is_plain { name.clone() } else { format!("{schema}.{name}") };
        let name = TableName { schema: Some(schema), name };
        match source.within(LIMIT, async |db| source.describe(db, &name).await).await {
            // The configuration would take this for a variable.
            Ok(_) if shown.contains("${") => {}
            Ok(table) => tables.push(Candidate { table, shown, is_readable }),
            Err(error) => doubts.push(format!("{shown} was not looked at. {error}")),
        }
    }
    Ok(tables)
}

async fn recognise_all(sampler: &Sampler<'_>, tables: &[Candidate], doubts: &mut Vec<String>) -> Result<Vec<Found>> {
    let (libraries, mut all, mut hand_built) = (Libraries::load()?, Vec::new(), Vec::new());
    for candidate in tables {
        match libraries.recognise(sampler, candidate, tables).await {
            Some(found) => all.push(found),
            None => hand_built.push(candidate),
        }
    }
    hand_built.retain(|candidate| !libraries.passes_over(candidate, &all));
    let mut sorted = Vec::new();
    for &candidate in &hand_built {
        sorted.extend(recognise::sort_of(sampler, candidate).await.map(|sort| (sort, candidate)));
    }
    let sagas: Vec<&Candidate> = sorted.iter().filter(|(sort, _)| *sort == Sort::Sagas).map(|(_, it)| *it).collect();
    for (sort, candidate) in sorted {
        if sort == Sort::Sagas && sagas.iter().any(|parent| step_table::link(candidate, parent).is_some()) {
            continue;
        }
        let found = match sort {
            Sort::Sagas => sagas::describe(sampler, candidate, &hand_built).await,
            Sort::Outbox => delivery::describe(sampler, candidate).await,
            Sort::Idempotency => keys::describe(sampler, candidate).await,
        };
        match found {
            Ok(found) => all.push(found),
            Err(doubt) => doubts.push(doubt),
        }
    }
    Ok(all)
}
