//! A hand-built saga table: its columns, and what its step column means.

use std::collections::BTreeMap;

use config::layout::Sort;
use model::{limits, watch::name_for};

use super::{
    found::{Candidate, Found, Role, flow_for},
    phases::Phases,
    print::{list, scalar},
    recognise::CREATED,
    sample::{MOST_VALUES, Sampler},
    step_table,
    words::{has_one_of, is_about_undoing, is_one_of, phase_of, plain_phase, without_undoing, words},
};
use sources::catalogue::{Column, ColumnKind, plain};

pub(super) const ID: Role =
    Role("id", &[], "id sagaid correlationid workflowid instanceid processid transactionid uuid orderid");
pub(super) const BUSINESS_KEY: Role = Role(
    "key",
    &[],
    "businesskey businessid ordernumber orderno ordno orderid bookingid bookingref bookingreference referenceid reference externalid aggregateid entityid \
     correlationkey correlationid sagaid",
);
const KIND: Role = Role(
    "type",
    &[ColumnKind::Other],
    "sagatype saganame workflowtype workflowname flowname flow processtype type kind",
);
pub(super) const STEP: Role = Role(
    "step",
    &[ColumnKind::Number, ColumnKind::Other],
    "completedsteps finishedsteps stepsdone stepscompleted step currentstep currentstepname currentstepindex currentstage \
     stepindex stepnumber stepno stepname laststep lastcompletedstep",
);
const PAYLOAD: Role =
    Role("payload", &[], "payload data context sagadata body input currenteventpayload statedata state");
pub(super) const ERROR: Role = Role(
    "last_error",
    &[ColumnKind::Other],
    "lasterror error errormessage errormsg errmsg failurereason failuremessage errorreason",
);
/// These name the saga, so a table that has one of them in several rows is a log of its sagas.
const SAGA: Role = Role("", &[], "sagaid workflowid");

const DELETED: Role = Role("", &[], "deletedat discardedat removedat isdeleted deleted delyn deleteyn deletedyn");

/// Words of a step that only some sagas reach.
const OFF_THE_PATH: &str = "refund refunding release releasing cancel cancelling canceling cancellation void reverse reversal \
    restore restock return unreserve unlock revoke abort reject fail failure error timeout retry manual";

/// The settings for a saga table. An error says why it is left out. `tables` may have the table of its steps.
pub(super) async fn describe(
    sampler: &Sampler<'_>,
    candidate: &Candidate,
    tables: &[&Candidate],
) -> Result<Found, String> {
    let mut found = Found { flow: Some(flow_for(candidate)), ..Found::new(Sort::Sagas, candidate) };
    let id = id_of(candidate).ok_or_else(|| candidate.lacks("a saga table", "id"))?;
    if let Some(saga) = candidate.column_for(&SAGA).filter(|saga| saga.name != id.name)
        && sampler.has_repeats(candidate, saga).await
    {
        let remedy = "To watch it, make a view with the latest row of each.";
        return Err(format!("{} has several rows for one {}, so it is left out. {remedy}", candidate.shown, saga.name));
    }
    found.columns.push(("id", id.clone()));
    let phases = Phases::find(sampler, &mut found).await;
    if let Some(kind) = candidate.column_for(&KIND)
        && sampler.values(candidate, kind).await.len() <= MOST_VALUES
    {
        found.columns.push(("type", kind.clone()));
    }
    found.map(&[&BUSINESS_KEY, &ERROR, &CREATED]);

    leave_out_deleted(&mut found);

    let mut is_counted = false;
    if !step_table::describe(sampler, &mut found, tables).await {
        let is_fit = |step: &&Column| step.kind() == ColumnKind::Number || step.is_text() || !step.labels.is_empty();
        // A state such as AWAITING_PAYMENT is both the phase and the step.
        let is_also_step = phases
            .values
            .iter()
            .any(|value| plain_phase(value).is_none() && phase_of(value).is_some() && !is_about_undoing(value));
        let step = candidate
            .columns_for(&STEP)
            .into_iter()
            .find(is_fit)
            .or(found.column("phase").filter(|_| is_also_step))
            .cloned();
        found.columns.extend(step.clone().map(|step| ("step", step)));
        match step {
            Some(step) if step.kind() == ColumnKind::Number => {
                is_counted = number_steps(sampler, &mut found, &step, &phases).await
            }
            Some(step) if !is_also_step => name_steps(sampler, &mut found, &step).await,
            _ => {}
        }
    }
    found.map(&[&PAYLOAD]);
    phases.describe(sampler, &mut found, is_counted).await;
    found.settings.push("# search: [email]    # payload fields that find a row".to_owned());
    found.settings.push("# private: [email]   # payload fields that support does not see".to_owned());
    Ok(found)
}

/// A row that is only marked as deleted is one that its runner no longer sees.
fn leave_out_deleted(found: &mut Found) {
    let Some(column) = found.candidate.column_for(&DELETED) else { return };
    let test = match column.kind() {
        _ if column.is_flag => "{ not: true }",
        ColumnKind::Time if column.is_nullable => "null",
        _ if column.is_text() && plain(&column.name).ends_with("yn") => "{ not: \"Y\" }",
        _ => return,
    };
    found.settings.push(format!("where: {{ {}: {test} }}", scalar(&column.name)));
    found
        .notes
        .push(format!("Rows of {} that {} marks as deleted are not watched.", found.candidate.shown, column.name));
}

/// The column that tells its rows apart.
pub(super) fn id_of(candidate: &Candidate) -> Option<&Column> {
    let named = candidate.columns_for(&ID);
    let unique = named.iter().copied().chain(candidate.table.columns()).find(|column| column.is_unique());
    unique.or(named.first().copied())
}

/// Lists the steps if the number is known to count them, and returns whether it is. The rows cannot tell whether
/// `current_step` is the step under way or the last one finished, nor whether it begins at 0.
async fn number_steps(sampler: &Sampler<'_>, found: &mut Found, step: &Column, phases: &Phases) -> bool {
    let (candidate, shown) = (found.candidate.clone(), found.candidate.shown.clone());
    let is_as_in_manual = found.column("phase").is_some_and(|phase| plain(&phase.name) == "phase")
        && plain(&step.name) == "step"
        && phases.values.iter().any(|value| is_one_of("forward done", value));
    let mut counts: BTreeMap<Option<String>, usize> = BTreeMap::new();
    if let Some(phase) = found.column("phase").filter(|_| is_as_in_manual || has_one_of("steps", &step.name)) {
        let columns: Vec<&Column> = [phase, step].into_iter().chain(found.column("type")).collect();
        for row in sampler.combinations(&candidate, &columns, 10_000).await {
            let has_ended = row[0].as_deref().and_then(phase_of).is_some_and(|phase| phase.has_ended());
            let count = row[1]
                .as_ref()
                .and_then(|count| count.parse().ok())
                .filter(|it| has_ended && (1..limits::STEPS).contains(it));
            if let Some(count) = count {
                let most = counts.entry(row.get(2).cloned().flatten()).or_default();
                *most = count.max(*most);
            }
        }
    }
    if counts.is_empty() {
        found.settings.extend([
            "step_is: unknown   # or `finished` or `current`, with `first_step: 0` if they count from 0".to_owned(),
            "# steps: [reserve, pay, ship]".to_owned(),
        ]);
        found.notes.push(format!(
            "{shown}.{} may be the step under way or the last one finished, counted from 0 or from 1. So the desk shows \
             the number alone, until `steps` and `step_is` say what it means.",
            step.name
        ));
        return false;
    }
    let steps =
        |count: usize| format!("steps: {}", list(&(1..=count).map(|step| format!("step-{step}")).collect::<Vec<_>>()));
    found.settings.push("# Put the steps' own names here, in order.".to_owned());
    found.settings.extend(counts.remove(&None).map(steps));
    found.settings.extend((!counts.is_empty()).then(|| "types:".to_owned()));
    found.settings.extend(
        counts
            .iter()
            .filter_map(|(kind, count)| Some(format!("  {}: {{ {} }}", scalar(kind.as_ref()?), steps(*count)))),
    );
    found.notes.push(format!(
        "The steps of {shown} have no names there. {} was taken to count finished steps, as many as its ended rows have.",
        step.name
    ));
    true
}

/// Lists the steps that an enum or the rows name. Only an enum that is not in the alphabet's order gives theirs.
async fn name_steps(sampler: &Sampler<'_>, found: &mut Found, step: &Column) {
    let values = sampler.values(&found.candidate, step).await;
    let is_step = |value: &&String| {
        plain_phase(value).is_none() && !is_about_undoing(value) && !is_one_of("start none end", value)
    };
    let names: Vec<&String> = values.iter().filter(is_step).filter(|value| !value.trim().is_empty()).collect();
    if names.is_empty() || names.len() >= limits::STEPS || found.column("type").is_some() {
        return;
    }
    let listed = |name: &&String| {
        let undos = values.iter().filter(|value| is_about_undoing(value) && without_undoing(value) == plain(name));
        let mut keys = Vec::new();
        keys.extend((name_for(name) != **name).then(|| format!("title: {0}, at: {0}", scalar(name))));
        keys.extend(
            Some(undos.cloned().collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
                .map(|it| format!("undoing_at: {}", list(&it))),
        );
        if keys.is_empty() {
            scalar(name)
        } else {
            format!("{{ name: {}, {} }}", scalar(&name_for(name)), keys.join(", "))
        }
    };
    found.settings.push(format!("steps: [{}]", names.iter().map(listed).collect::<Vec<_>>().join(", ")));
    // `RefundCard` may be an undo or a step. Either way, the enum may not be a list of steps that all run.
    let may_branch = names.iter().any(|name| has_one_of(OFF_THE_PATH, name));
    let is_ordered = !step.labels.is_empty() && !step.labels.is_sorted() && !may_branch;
    let are_past = names.iter().any(|name| words(name).last().is_some_and(|word| word.ends_with("ed")));
    let (shown, column) = (&found.candidate.shown, &step.name);
    if is_ordered && has_one_of("current", column) && !are_past {
        found.notes.push(format!("The steps of {shown} are taken to run in the order of the enum of {column}."));
    } else {
        found
            .settings
            .push("step_is: unknown   # or `current` or `finished`, once the steps are in their order".to_owned());
        found.notes.push(format!(
            "The order of the steps of {shown} is not known, so the desk shows only the one that a row names."
        ));
    }
}
