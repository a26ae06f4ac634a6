//! Looks at a saga table's open rows, and finds those that have changed.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use sources::{Digest, MOST_OPEN, RowId, SURVEY_TIMEOUT, Survey, Surveyor};
use store::Result;

use super::TableWatcher;
use crate::sightings::Findings;

const ROWS_AT_ONCE: usize = 100;
/// A look records for no longer than this, so that a row which sticks never waits behind thousands that are new.
const RECORD_FOR: Duration = Duration::from_secs(5);

/// What one look hands on to the next.
#[derive(Default)]
pub struct TableMemory {
    surveyor: Surveyor,
    /// The rows that this node has yet to read by its own mapping, which may differ from the last node's.
    unread: Option<HashSet<RowId>>,
    /// Rows that were recorded and did not become open, such as those that a person has closed on our side only.
    passed_over: HashSet<Digest>,
}

impl TableWatcher {
    /// Looks at the table once, and stores how that went.
    pub async fn watch(&self, memory: &mut TableMemory) -> Result<()> {
        let findings = self.look(memory).await;
        self.sightings.record_look(&self.table.source.name, &self.table.settings.flow, findings).await
    }

    async fn look(&self, memory: &mut TableMemory) -> Result<Findings> {
        let known = sqlx::query_as(
            "select coalesce(row_id, key) as id, seen #>> '{origin,kind}' as kind, seen ->> 'digest' as digest,
                    seen ->> 'created' as created, status = 'stuck' as is_stuck
             from open_workflows o join workflows w using (id), lateral (select o.state::json -> 'seen') as state(seen)
             where source = $1 and ($3 or flow = $2) and coalesce(seen #>> '{origin,table}', flow) = $2",
        );
        let known = known.bind(&self.table.source.name).bind(&self.table.settings.flow);
        let known: Vec<Digest> = known.bind(self.table.settings.columns.kind.is_some()).fetch_all(&self.pool).await?;
        let Survey { rows: found, advice, why_not_act } = memory.surveyor.survey(&self.table, &known).await?;

        let unread = memory.unread.get_or_insert_with(|| known.iter().map(|row| row.id.clone()).collect());
        // Only a search finds more than we show, and so only a search can tell which of those are still there.
        if found.len() > known.len() {
            let found: HashSet<&Digest> = found.iter().collect();
            memory.passed_over.retain(|row| found.contains(row));
        }
        let (rows, began) = (changed(&known, &found, unread, &memory.passed_over), Instant::now());
        let open: HashSet<&RowId> = known.iter().map(|row| &row.id).collect();
        memory.passed_over.retain(|row| !open.contains(&row.id));
        for rows in rows.chunks(ROWS_AT_ONCE).take_while(|_| began.elapsed() < RECORD_FOR) {
            self.refresh(&rows.iter().map(|row| row.id.clone()).collect::<Vec<_>>(), SURVEY_TIMEOUT).await?;
            rows.iter().for_each(|row| _ = unread.remove(&row.id));
            memory.passed_over.extend(rows.iter().filter(|row| !open.contains(&row.id)).map(|row| (*row).clone()));
        }
        let cut = memory.surveyor.is_cut.then(|| {
            format!(
                "Only {MOST_OPEN} open rows are watched, and the stuck ones. Check that `phases` names every ended one."
            )
        });
        let faults: Vec<String> = [cut, self.unknown_rows().await?, why_not_act].into_iter().flatten().collect();
        Ok(Findings { unfit: (!faults.is_empty()).then(|| faults.join(" ")), advice })
    }

    /// Names a row for each thing that the mapping cannot place. What they say may be private, so it is not quoted.
    async fn unknown_rows(&self) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "select min(key) from workflows w join open_workflows o using (id)
             where status = 'unknown' and source = $1 and coalesce(o.state::json #>> '{seen,origin,table}', flow) = $2
             group by o.state::json #>> '{seen,as_is}' order by 1 limit 3",
        );
        let keys: Vec<String> =
            query.bind(&self.table.source.name).bind(&self.table.settings.flow).fetch_all(&self.pool).await?;
        let remedy =
            "Open one to see what it says. Then name its phase under `phases`, or correct `steps` or `columns`.";
        let name = &self.table.settings.table;
        Ok((!keys.is_empty())
            .then(|| format!("Some rows of {name} are shown as unknown, such as: {}. {remedy}", keys.join(", "))))
    }
}

/// The rows to record: first the stuck, then those that we already show, and last the new.
fn changed<'a>(
    known: &'a [Digest],
    found: &'a [Digest],
    unread: &HashSet<RowId>,
    passed_over: &HashSet<Digest>,
) -> Vec<&'a Digest> {
    let by_id: HashMap<&RowId, &Digest> = known.iter().map(|row| (&row.id, row)).collect();
    let found_ids: HashSet<&RowId> = found.iter().map(|row| &row.id).collect();
    let gone = known.iter().filter(|row| !found_ids.contains(&row.id));
    let is_changed = |row: &&Digest| match by_id.get(&row.id) {
        Some(known) => (&known.digest, &known.created) != (&row.digest, &row.created) || unread.contains(&row.id),
        None => !passed_over.contains(*row),
    };
    let mut rows: Vec<&Digest> = found.iter().filter(is_changed).chain(gone).collect();
    rows.sort_by_key(|row| (!row.is_stuck, unread.contains(&row.id), !by_id.contains_key(&row.id)));
    let mut taken = HashSet::new();
    rows.retain(|row| taken.insert(&row.id));
    rows
}
