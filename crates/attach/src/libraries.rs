//! Knowing a library's tables by the layouts that ship with sagadesk.

use config::layout::{LAYOUTS, Layout, LibraryTable, Sort};
use model::watch::RowPhase;
use store::{Error, Result};

use super::{
    found::{Candidate, Found, flow_for},
    print::{list, scalar},
    recognise::CREATED,
    sagas::BUSINESS_KEY,
    sample::Sampler,
    words::plain_phase,
};
use sources::catalogue::{Table, plain};

/// Each layout with its name.
pub(super) struct Libraries(Vec<(&'static str, Layout)>);

fn ends_with(candidate: &Candidate, name: &str) -> bool {
    plain(&candidate.shown).ends_with(&plain(name))
}

impl Libraries {
    pub fn load() -> Result<Self> {
        let load = |(name, _): &(&'static str, &str)| Ok((*name, Layout::named(name).map_err(Error::Internal)?));
        LAYOUTS.iter().map(load).collect::<Result<_>>().map(Self)
    }

    /// The settings for a table that is a library's. `tables` are all that the database has.
    pub async fn recognise(&self, sampler: &Sampler<'_>, candidate: &Candidate, tables: &[Candidate]) -> Option<Found> {
        let mut table = candidate.table.clone();
        table.is_a_librarys = true;
        let fits = |known: &&LibraryTable| {
            known.has.iter().all(|name| table.find(name).is_some())
                && known.named.iter().all(|name| ends_with(candidate, name))
        };
        let sorts = [Sort::Sagas, Sort::Outbox, Sort::Idempotency];
        let (name, sort, known) = self.0.iter().find_map(|(name, layout)| {
            sorts.into_iter().find_map(|sort| Some((*name, sort, layout.table(sort).filter(fits)?)))
        })?;
        let mut found = Found { layout: Some(name), ..Found::new(sort, candidate) };
        found.notes.extend(known.note.as_ref().map(|note| format!("{}: {note}", candidate.shown)));
        if known.is_the_teams {
            add_the_teams_own(sampler, &mut found, &table, known).await;
        }
        if let Some(mark) = known.settings["columns"]["published_at"]
            .as_str()
            .filter(|_| known.may_not_mark)
            .and_then(|it| table.find(it))
        {
            let marks = sampler.values(candidate, &mark).await;
            if marks.iter().all(|mark| mark == "0") {
                found.settings.push(
                    "marks_delivery: false   # no row is marked; remove this if your relay does mark them".to_owned(),
                );
            }
        }
        if let Some(usual) = known.settings["step_table"]["table"].as_str() {
            let ending = usual.rsplit('.').next().unwrap_or(usual);
            let is_beside =
                |other: &&Candidate| other.table.name.schema == table.name.schema && ends_with(other, ending);
            found.settings.extend(match tables.iter().find(is_beside) {
                Some(steps) => {
                    (steps.shown != usual).then(|| format!("step_table: {{ table: {} }}", scalar(&steps.shown)))
                }
                None => Some("step_table: null   # no table of steps was found".to_owned()),
            });
        }
        Some(found)
    }

    /// Whether it is one of the other tables of a library that was found.
    pub fn passes_over(&self, candidate: &Candidate, found: &[Found]) -> bool {
        let is_used = |name: &str| found.iter().any(|found| found.layout == Some(name));
        let mut others = self.0.iter().filter(|(name, _)| is_used(name)).flat_map(|(_, layout)| &layout.others);
        others.any(|name| ends_with(candidate, name))
    }
}

/// What a team has chosen for a saga table that a library keeps for it: its name, its key and time, its last states.
async fn add_the_teams_own(sampler: &Sampler<'_>, found: &mut Found, table: &Table, known: &LibraryTable) {
    let candidate = found.candidate.clone();
    found.flow = Some(flow_for(&candidate));
    found.map(&[&CREATED]);
    let correlation = table.columns().iter().find(|column| {
        column.name.to_lowercase().starts_with("correlation_") && plain(&column.name) != "correlationid"
    });
    let key = candidate.columns_for(&BUSINESS_KEY).into_iter().find(|column| plain(&column.name) != "correlationid");
    found.columns.extend(correlation.or(key).map(|column| ("key", column.clone())));
    let Some(state) = known.settings["columns"]["phase"].as_str().and_then(|name| table.find(name)) else { return };
    let values = sampler.values(&candidate, &state).await;
    let named = |phase: RowPhase| {
        let those: Vec<String> = values.iter().filter(|value| plain_phase(value) == Some(phase)).cloned().collect();
        (!those.is_empty()).then(|| format!("{}: {}", <&str>::from(phase), list(&those)))
    };
    let phases = [RowPhase::Compensating, RowPhase::Failed, RowPhase::Completed, RowPhase::Compensated];
    let phases: Vec<String> = phases.into_iter().filter_map(named).collect();
    found.settings.extend((!phases.is_empty()).then(|| format!("phases: {{ {} }}", phases.join(", "))));
}
