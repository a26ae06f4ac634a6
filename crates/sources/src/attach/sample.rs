//! What only a table's rows can tell: its words for each phase, and how many steps there are.

use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;

use super::{
    delivery,
    print::{list, name_for, scalar},
    recognise::{Found, Sort, plain},
};
use crate::{
    catalogue::{Column, literal},
    sagas::is_open,
};

const ROWS: i64 = 100_000;
const MOST_VALUES: i64 = 30;

/// The keys of `phases:`, each with the words that mean it. `failed` is none of them, since teams use it for three.
const PHASES: [(&str, &str); 7] = [
    ("forward", "forward running inprogress started processing executing active pending new created"),
    ("compensating", "compensating rollingback aborting undoing reverting"),
    ("stuck", "stuck compensationfailed rollbackfailed"),
    ("done", "done finished ended"),
    ("completed", "completed succeeded success"),
    ("compensated", "compensated rolledback aborted undone"),
    ("resolved", "resolved"),
];
const RUNNING: &str = "running inprogress processing started pending locked";

pub(super) async fn read_values(connection: &mut PgConnection, found: &mut Found, is_readable: bool) -> Result<()> {
    let column = found.column(match found.sort {
        Sort::Sagas => "phase",
        Sort::Outbox => "status",
        Sort::Idempotency => "state",
    });
    let values = match column {
        Some(column) => values_of(connection, found, column, is_readable).await?,
        None if found.sort == Sort::Outbox => Vec::new(),
        None => return Ok(()),
    };
    if column.is_some() && !is_readable {
        found.doubts.push(format!("This role may not read {}, so its values were not looked at.", found.shown));
    }
    if found.sort == Sort::Sagas {
        describe_sagas(found, &values);
    } else if found.sort == Sort::Outbox {
        delivery::describe(found, &values.into_iter().map(|(value, _)| value).collect::<Vec<_>>());
    } else if let Some((running, _)) = values.iter().find(|(value, _)| means(RUNNING, value)) {
        found.settings.extend((running != "running").then(|| format!("running: {}", scalar(running))));
    } else {
        found.doubts.push(format!("No claim in {} is running now. Set `running` to its word for that.", found.shown));
    }
    Ok(())
}

fn means(words: &str, value: &str) -> bool {
    words.split(' ').any(|word| word == plain(value))
}

/// Each value that the column's enum or some of its rows have, with the highest `step` beside it.
async fn values_of(
    connection: &mut PgConnection,
    found: &Found,
    column: &Column,
    is_readable: bool,
) -> Result<Vec<(String, Option<i64>)>> {
    let step =
        found.column("step").filter(|_| found.sort == Sort::Sagas).map_or("null".to_owned(), ToString::to_string);
    let rows = match is_readable {
        true => format!("union all (select {column}::text, {step}::int8 from {} limit {ROWS})", found.table),
        false => String::new(),
    };
    let select = format!(
        "select value, max(step) from (
             select enumlabel::text, null::int8 from pg_enum where enumtypid = to_regtype($1) {rows}) as seen(value, step)
         where value is not null group by 1 order by 1 limit {MOST_VALUES}"
    );
    Ok(sqlx::query_as(AssertSqlSafe(select)).bind(&column.type_name).fetch_all(connection).await?)
}

fn describe_sagas(found: &mut Found, values: &[(String, Option<i64>)]) {
    let phase_of = |value: &str| PHASES.iter().find(|(_, words)| means(words, value)).map(|(phase, _)| *phase);
    let those = |phase: Option<&str>| -> Vec<String> {
        values.iter().filter(|(value, _)| phase_of(value) == phase).map(|(value, _)| value.clone()).collect()
    };
    let most = values.iter().filter(|(value, _)| phase_of(value).is_some()).filter_map(|(_, step)| *step).max();
    let steps: Vec<String> =
        (1..=most.unwrap_or(1).clamp(1, model::limits::STEPS as i64)).map(|step| format!("step-{step}")).collect();
    // An action would write the default word for a phase that no row has now, which their runner may not know.
    let has_own_words = values.iter().any(|(value, _)| phase_of(value).is_some_and(|phase| phase != value));
    let unnamed: Vec<&str> = ["forward", "compensating"]
        .into_iter()
        .filter(|phase| has_own_words && those(Some(phase)).is_empty())
        .collect();
    let phases = PHASES.iter().map(|(phase, _)| (phase, those(Some(phase))));
    let phases = phases.filter(|(phase, values)| !values.is_empty() || unnamed.contains(phase));
    let phases: Vec<String> = phases.map(|(phase, values)| format!("{phase}: {}", list(&values))).collect();

    let name = name_for(&found.name);
    let flow = ["_sagas", "_saga", "sagas", "saga"].iter().find_map(|ending| name.strip_suffix(ending));
    found.settings.extend([
        format!("flow: {}", scalar(flow.filter(|flow| !flow.is_empty()).unwrap_or(&name))),
        "# Put the steps' own names here, in order.".to_owned(),
        format!("steps: {}", list(&steps)),
        format!("phases: {{ {} }}", phases.join(", ")),
        "# search: [email]    # payload fields that find a row".to_owned(),
        "# private: [email]   # payload fields that support does not see".to_owned(),
    ]);
    let (shown, unknown) = (&found.shown, those(None));
    found.doubts.push(format!(
        "The steps of {shown} have no names there. `step` was taken to count finished steps, of which the rows show {}.",
        steps.len()
    ));
    for phase in unnamed {
        found.doubts.push(format!(
            "No row of {shown} is `{phase}` now. Actions that write it are refused until `phases` has your word for it."
        ));
    }
    if !unknown.is_empty() {
        found.doubts.push(format!(
            "These phases of {shown} are shown as unknown, until `phases` places them: {}.",
            list(&unknown)
        ));
    }
    let ended: Vec<_> =
        ["done", "completed", "compensated", "resolved"].into_iter().flat_map(|phase| those(Some(phase))).collect();
    let ended: Vec<_> = ended.iter().map(|value| literal(value)).collect();
    found.index = found.column("id").zip(found.column("phase")).filter(|_| !ended.is_empty()).map(|(id, phase)| {
        format!("create index concurrently on {} ({id}) where {};", found.table, is_open(phase, &ended))
    });
}
