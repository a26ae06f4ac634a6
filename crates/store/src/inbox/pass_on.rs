//! Holding each pending signal against its workflow, whenever that has changed.

use std::collections::HashMap;

use model::machine::{Signal, SignalFate};
use uuid::Uuid;

use super::{Inbox, read};
use crate::{Result, Runner, Stored};

const CHANGED: &str = "
    select distinct workflow_id from signals s left join open_workflows o on o.id = s.workflow_id
    where is_pending and (o.id is null or seen_at_fence is distinct from o.fence)
      and exists (select from workflows where id = s.workflow_id)
    limit 200";

/// A workflow that is to be woken joins the line that waits for no service. One that is locked is looked at again.
const NOTE: &str = "
    with looked as (
        select * from unnest($1::uuid[], $2::text[], $3::int4[], $4::int8[], $5::bool[], $6::bool[])
            as looked(id, name, number, fence, is_spent, wakes)),
    woken as (
        update open_workflows set wake_at = least(wake_at, now()), service = '' where id in (
            select id from open_workflows join looked using (id, fence) where wakes and wake_at is not null
            for update of open_workflows skip locked)
        returning id)
    update signals s set is_pending = is_pending and not is_spent, seen_at_fence = fence from looked l
    where (s.workflow_id, s.name, s.number) = (l.id, l.name, l.number) and (not wakes or l.id in (table woken))";

/// A signal's workflow, name and number; the fence that it was held against; whether it is spent, and whether it wakes.
type Look = (Uuid, String, i32, i64, bool, bool);

impl Inbox {
    /// A condition that [`Self::pass_signals_on`] has work.
    pub fn has_signals_to_pass() -> String {
        format!("exists ({CHANGED})")
    }

    /// Makes each workflow due that would take a signal which has come, and raises those that need a person.
    pub async fn pass_signals_on(&self) -> Result<()> {
        let ids: Vec<Uuid> = sqlx::query_scalar(CHANGED).fetch_all(&self.pool).await?;
        if ids.is_empty() {
            return Ok(());
        }
        let mut signals: HashMap<Uuid, (Vec<Signal>, Vec<bool>)> = HashMap::new();
        for kept in read(&self.pool, &ids).await? {
            signals.entry(kept.workflow.0).or_default().extend([(kept.signal, kept.is_pending)]);
        }
        let mut looks: Vec<Look> = Vec::new();
        for stored in self.workflows.load_many(&ids).await? {
            let (all, are_pending) = signals.remove(&stored.workflow.id.0).unwrap_or_default();
            for (signal, _) in all.iter().zip(are_pending).filter(|(_, is_pending)| *is_pending) {
                let fate = self.settle(&stored, signal, &all).await?;
                let is_spent = !matches!(fate, SignalFate::Awaited | SignalFate::Early);
                let wakes = fate == SignalFate::Awaited && stored.runner == Runner::Coordinator;
                let (id, name) = (stored.workflow.id.0, signal.name.clone());
                looks.push((id, name, signal.number as i32, stored.fence, is_spent, wakes));
            }
        }
        let (ids, names, numbers, fences, spent, wakes): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            looks.into_iter().collect();
        let note = sqlx::query(NOTE).persistent(false).bind(ids).bind(names).bind(numbers).bind(fences);
        note.bind(spent).bind(wakes).execute(&self.pool).await?;
        Ok(())
    }

    /// What becomes of a signal that is kept. One that needs a person gets a case.
    pub async fn settle(&self, stored: &Stored, signal: &Signal, all: &[Signal]) -> Result<SignalFate> {
        let fate = self.workflows.in_world(|world| stored.workflow.fate_of(signal, all, world));
        if matches!(fate, SignalFate::Unused | SignalFate::Contrary) {
            self.raise_signal(stored, signal, fate == SignalFate::Contrary).await?;
        }
        Ok(fate)
    }
}
