//! A hand-built table with a row for each step of a saga.

use model::watch::RowPhase;

use super::{
    found::{Candidate, Found, Role},
    phases::{COMPENSATED, Flag},
    print::{list, scalar},
    sagas::{ERROR, id_of},
    sample::Sampler,
    words::{is_about_undoing, is_one_of, plain_phase},
};
use sources::catalogue::{Column, ColumnKind, plain};

const NAME: Role = Role("name", &[], "stepname step name steptype stepid activity activityname action");
const ORDER: Role = Role(
    "order",
    &[ColumnKind::Number, ColumnKind::Time],
    "steporder stepindex stepnumber stepno sequence seq position ordinal id createdat startedat executedat timestamp",
);
const STATUS: Role = Role("", &[ColumnKind::Other], "status stepstatus state result outcome");
const DIRECTION: Role =
    Role("", &[], "iscompensation compensation direction actiontype steptype type kind phase action op");

/// The column by which the rows of one table belong to those of a saga table.
pub(super) fn link<'a>(child: &'a Candidate, parent: &Candidate) -> Option<&'a Column> {
    let (name, id) = (parent.plain_name(), plain(&id_of(parent)?.name));
    let names_parent = |column: &&Column| {
        let own = plain(&column.name);
        let of_table = own.strip_suffix("id").is_some_and(|stem| stem.len() > 3 && name.contains(stem));
        !column.is_unique() && (of_table || (own == id && id != "id" && id != "orderid"))
    };
    let is_child =
        child.is_named("step log history event transition activit task participant") && child.shown != parent.shown;
    child
        .table
        .columns()
        .iter()
        .find(names_parent)
        .filter(|_| is_child && child.table.name.schema == parent.table.name.schema)
}

/// Writes `step_table` if one of these tables has the saga table's steps, and returns whether it did.
pub(super) async fn describe(sampler: &Sampler<'_>, found: &mut Found, tables: &[&Candidate]) -> bool {
    let mut children: Vec<_> =
        tables.iter().filter_map(|child| Some((*child, link(child, &found.candidate)?))).collect();
    children.sort_by_key(|(child, _)| !child.is_named("step"));
    for (child, saga) in children {
        if let Some(lines) = settings(sampler, found, child, saga).await {
            found
                .settings
                .extend(["step_table:".to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))));
            return true;
        }
        found.notes.push(format!(
            "{} may have the steps of {}. If so, map it with `step_table`.",
            child.shown, found.candidate.shown
        ));
    }
    false
}

async fn settings(sampler: &Sampler<'_>, found: &Found, child: &Candidate, saga: &Column) -> Option<Vec<String>> {
    let (name, order, status) = (child.column_for(&NAME)?, child.column_for(&ORDER)?, child.column_for(&STATUS)?);
    // The rows may name their saga by its business key, which `step_table` cannot follow.
    let is_by_other =
        found.columns.iter().any(|(role, column)| *role != "id" && plain(&column.name) == plain(&saga.name));
    let names = sampler.values(child, name).await;
    // An undo with a name of its own would be shown as one more step.
    if is_by_other || names.iter().any(|name| is_about_undoing(name)) {
        return None;
    }
    let values = sampler.values(child, status).await;
    let filter = |key: &str, column: &Column, values: &[String], means: &dyn Fn(&str) -> bool| {
        let those: Vec<String> = values.iter().filter(|value| means(value)).cloned().collect();
        (!those.is_empty()).then(|| format!("{key}: {{ {}: {} }}", scalar(&column.name), list(&those)))
    };
    let of_status = |key: &str, phases: &[RowPhase]| {
        filter(key, status, &values, &|it| plain_phase(it).is_some_and(|it| phases.contains(&it)))
    };
    let columns =
        [("saga", Some(saga)), ("name", Some(name)), ("order", Some(order)), ("error", child.column_for(&ERROR))];
    let columns: Vec<String> =
        columns.iter().filter_map(|(role, it)| Some(format!("{role}: {}", scalar(&(*it)?.name)))).collect();
    let mut lines = vec![format!("table: {}", scalar(&child.shown)), format!("columns: {{ {} }}", columns.join(", "))];
    for direction in child.columns_for(&DIRECTION) {
        let undo = match direction.is_flag {
            true => Some(format!("undo: {{ {}: true }}", scalar(&direction.name))),
            false => filter("undo", direction, &sampler.values(child, direction).await, &|it| {
                is_about_undoing(it) || is_one_of("backward", it)
            }),
        };
        if let Some(undo) = undo {
            lines.push(undo);
            break;
        }
    }
    lines.push(of_status("done", &[RowPhase::Completed, RowPhase::Done])?);
    lines.extend(of_status("failed", &[RowPhase::Failed]));
    let is_marked = Flag::of(child, &COMPENSATED).is(true).map(|test| format!("undone: {{ {test} }}"));
    lines.extend(is_marked.or(of_status("undone", &[RowPhase::Compensated])));
    lines.extend(filter("ahead", status, &values, &|value| is_one_of("pending notstarted", value)));
    Some(lines)
}
