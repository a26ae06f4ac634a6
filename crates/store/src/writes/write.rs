//! A decision as the changes that record it.

use std::sync::Arc;

use model::{
    flow::OnDeadline,
    json::{Json, Path},
    machine::{Cause, Decision, Emit, EntryKind, Record, Workflow},
    money::Money,
    search,
    status::Status,
    time::Time,
    view::{Compensation, Header},
};
use serde_json::json;
use uuid::Uuid;

use super::posts::Posts;
use crate::{Announcement, NewRecord, Result, Runner, Stored, workflows::recent};

/// Everything that one decision changes in the database. It is stored whole or not at all.
pub struct Write {
    pub(crate) id: Uuid,
    pub(crate) flow: String,
    pub(crate) header: Arc<Header>,
    /// The fence that was read.
    pub(crate) fence: i64,
    /// The lease of the node that will make the next call.
    pub owner: Option<Uuid>,
    pub(crate) row: RowChange,
    pub(crate) status: Status,
    pub(crate) status_changed: bool,
    pub(crate) ended_at: Option<Time>,
    /// When the waker is to pick the workflow up, once `service` has room.
    pub wake_at: Option<Time>,
    pub service: Option<String>,
    /// When it must be woken even if `service` has no room.
    pub(crate) lapses_at: Option<Time>,
    pub(crate) step: Option<String>,
    pub(crate) cause: Option<String>,
    pub(crate) fix_by: Option<Time>,
    pub(crate) will_undo: bool,
    pub(crate) state: String,
    /// The entries that stay on the workflow's own row.
    pub recent: String,
    pub(crate) effects: Vec<Effect>,
}

/// How a write reaches its workflow's own rows.
pub(crate) enum RowChange {
    /// The first write of a workflow of ours. It wins if its key is free. A branch has a key of its own only here.
    Insert {
        branch_key: Option<String>,
        payload: Json,
        traceparent: Option<Arc<str>>,
        late_at: Option<Time>,
        terms: Vec<String>,
        amount: Option<Money>,
    },
    /// A later one. It wins if its fence and its owner's lease hold.
    Update,
    /// What was seen of a team's workflow. It always wins, since its caller holds a lock on the key.
    Sighting { payload: Json, first_seen: bool, is_end_unknown: bool, late_at: Time, row_id: Option<String> },
}

/// What a write changes beyond its workflow's own rows. A write that has none needs no transaction.
pub(crate) enum Effect {
    /// Entries for the timeline's table.
    Timeline(Vec<EntryRow>),
    /// Terms that find the workflow from now on.
    SearchTerms(Vec<String>),
    /// The status or the version that lists show has changed.
    Heading,
    /// A wait has begun or ended, which changes when the workflow is late.
    LateAt(Option<Time>),
    /// The money at stake has changed.
    Amount(Option<Money>),
    /// The workflow began to be undone at this time.
    Compensation(Box<Compensation>, Time),
    /// A message for our outbox.
    Announce(Announcement),
    /// The workflow is stuck, so it gets a case unless it has one.
    NeedsCase,
    Audit(NewRecord),
    Posts(Box<Posts>),
}

/// A row of the timeline.
pub(crate) struct EntryRow {
    pub revision: i32,
    pub at: Time,
    pub kind: &'static str,
    pub step: Option<String>,
    pub actor: Option<String>,
    pub detail: String,
    pub edit: Option<String>,
}

impl Write {
    /// The write of a decision on a workflow of ours. `events` is the sink that hears of it.
    pub(crate) fn of_decision(before: &Stored, decision: &Decision, now: Time, events: Option<&str>) -> Result<Self> {
        let workflow = &decision.workflow;
        let late_at = workflow.late_at(before.header.started_at);
        // Only the whole workflow is searched for, announced and given a case.
        let is_branch = workflow.state.branch.is_some();
        let terms = if is_branch { Vec::new() } else { new_terms(before, decision) };
        let mut write = Self::new(before, decision, now)?;
        if before.is_new() {
            let (payload, traceparent) = (workflow.payload.first().clone(), before.traceparent.clone());
            // No key that is sent has a line break, so this is none of theirs.
            let branch_key = is_branch.then(|| format!("{}\n{}", before.header.key, workflow.id));
            write.row =
                RowChange::Insert { branch_key, payload, traceparent, late_at, terms, amount: amount_of(workflow) };
        } else {
            let is_open = write.ended_at.is_none();
            let is_moved = decision.records.iter().any(|record| record.entry.kind == EntryKind::Move);
            if !terms.is_empty() {
                write.effects.push(Effect::SearchTerms(terms));
            }
            if is_moved || edits_amount(decision) {
                write.effects.push(Effect::Amount(amount_of(workflow)));
            }
            if is_moved || (is_open && write.status_changed) {
                write.effects.push(Effect::Heading);
            }
            if is_open && late_at != before.workflow.late_at(before.header.started_at) {
                write.effects.push(Effect::LateAt(late_at));
            }
        }
        for emit in &decision.emits {
            // A node with no `events` sink leaves a confirm unaddressed, for a node that has one.
            let sink = emit.sink.as_deref().or(events).unwrap_or_default();
            write.announce(emit.key, sink, emit.topic.clone(), message_body(workflow, emit));
        }
        if !decision.posts.is_empty() {
            write.effects.push(Effect::Posts(Posts::of(before, decision, now, events)?.into()));
        }
        let is_news = !is_branch && (write.status == Status::Stuck || write.status.has_ended());
        if let Some(sink) = events
            && is_news
            && (write.status_changed || before.is_new())
        {
            write.announce(None, sink, format!("workflow.{}", write.status), write.event(workflow));
        }
        Ok(write)
    }

    /// The write of what was seen of a team's workflow. `first_seen` says that its start is when we first saw it.
    pub fn of_sighting(before: &Stored, decision: &Decision, now: Time, first_seen: bool) -> Result<Self> {
        let Workflow { flow, payload, state, .. } = &decision.workflow;
        let origin = state.seen.as_ref().and_then(|seen| seen.origin.as_deref());
        let names = origin.into_iter().flat_map(|origin| [&origin.id].into_iter().chain(&origin.business_key));
        let names = names.chain([&before.header.key]).map(|name| search::term(name));
        let mut write = Self::new(before, decision, now)?;
        let mut terms = before.fields.terms(flow, payload.current());
        terms.extend(names);
        write.effects.push(Effect::SearchTerms(terms.into_iter().collect()));
        if flow.amount.is_some() || before.workflow.flow.amount.is_some() {
            write.effects.push(Effect::Amount(amount_of(&decision.workflow)));
        }
        let late_at = flow.escalate_after.after(before.header.started_at);
        let row_id = origin.map(|origin| origin.id.clone()).filter(|id| *id != before.header.key);
        write.row = RowChange::Sighting {
            payload: payload.current().clone(),
            first_seen,
            is_end_unknown: decision.workflow.is_end_unknown(),
            late_at,
            row_id,
        };
        Ok(write)
    }

    /// Adds audit records, which are then stored only if the write wins.
    pub fn audited(mut self, records: impl IntoIterator<Item = NewRecord>) -> Self {
        self.effects.extend(records.into_iter().map(Effect::Audit));
        self
    }

    fn new(before: &Stored, decision: &Decision, now: Time) -> Result<Self> {
        let Decision { workflow, records, .. } = decision;
        let (status, due, call) = (workflow.status(), workflow.due(), workflow.current());
        let revision = workflow.state.revision;
        let recent = recent::with(&before.recent, revision, records)?.filter(|_| !workflow.is_watched());
        let mut effects = Vec::new();
        if recent.is_none() {
            let earlier = recent::read(&before.recent)?;
            let earlier = earlier.iter().map(|(revision, record)| EntryRow::new(*revision, record));
            let entries = earlier.chain(records.iter().map(|record| EntryRow::new(revision, record)));
            effects.push(Effect::Timeline(entries.collect::<Result<_>>()?));
        }
        if status == Status::Stuck && workflow.state.branch.is_none() {
            effects.push(Effect::NeedsCase);
        }
        // A branch that is only told to undo has no cause to hand up.
        let compensation = Compensation::of((!before.is_new()).then_some(&before.workflow), decision)
            .filter(|why| workflow.state.branch.is_none() || *why != Compensation::Unexplained);
        let decided_at = records.last().map_or(now, |record| record.entry.at);
        effects.extend(compensation.map(|why| Effect::Compensation(why.into(), decided_at)));
        Ok(Self {
            id: workflow.id.0,
            flow: workflow.flow.name.clone(),
            header: before.header.clone(),
            fence: before.fence,
            owner: None,
            row: RowChange::Update,
            status,
            status_changed: status != before.workflow.status(),
            // The entry of its end may be missing: after a restore, it may have gone to the database that was replaced.
            ended_at: status.has_ended().then_some(decided_at),
            wake_at: due.as_ref().map(|due| due.at),
            lapses_at: workflow.lapses_at().filter(|_| due.is_some() && before.runner != Runner::Hosted),
            service: due.map(|due| due.service.to_owned()),
            step: call.filter(|_| !workflow.is_resting()).map(|call| workflow.step(call).name.clone()),
            cause: Cause::of(workflow).as_ref().map(serde_json::to_string).transpose()?,
            fix_by: workflow.fix_by(),
            will_undo: call.is_some_and(|call| workflow.on_deadline(call) == OnDeadline::Undo),
            state: serde_json::to_string(&workflow.state)?,
            recent: recent.unwrap_or_default(),
            effects,
        })
    }

    fn announce(&mut self, id: Option<Uuid>, sink: &str, topic: String, payload: Json) {
        let key = self.header.key.clone();
        self.effects.push(Effect::Announce(Announcement { id, sink: sink.to_owned(), topic, key, payload }));
    }

    /// An event holds nothing of the payload, nor an error, which may quote it.
    fn event(&self, workflow: &Workflow) -> Json {
        Json::of(&json!({
            "id": self.id, "flow": self.flow, "version": self.header.version, "key": self.header.key, "status": self.status,
            "step": self.step.as_ref().filter(|_| self.status == Status::Stuck), "revision": workflow.state.revision,
        }))
    }

    /// Roughly what it adds to a statement.
    pub fn bytes(&self) -> usize {
        let of_effect = |effect: &Effect| match effect {
            Effect::Timeline(entries) => {
                entries.iter().map(|it| it.detail.len() + it.edit.as_ref().map_or(0, String::len)).sum()
            }
            Effect::Posts(posts) => posts.bytes(),
            _ => 0,
        };
        let payload = if let RowChange::Insert { payload, .. } = &self.row { payload.as_str().len() } else { 0 };
        self.state.len() + payload + self.effects.iter().map(of_effect).sum::<usize>()
    }
}

impl EntryRow {
    fn new(revision: u32, Record { entry, edit }: &Record) -> Result<Self> {
        Ok(Self {
            revision: revision as i32,
            at: entry.at,
            kind: entry.kind.into(),
            step: entry.step.clone(),
            actor: entry.actor.clone(),
            detail: serde_json::to_string(&entry.detail)?,
            edit: edit.as_ref().map(serde_json::to_string).transpose()?,
        })
    }
}

/// The body of an emitted call or confirm: its payload, and which step of which workflow it is for.
fn message_body(workflow: &Workflow, Emit { step, key, forward_key, payload, .. }: &Emit) -> Json {
    let mut about = json!({ "workflow": workflow.id, "step": step });
    for (name, key) in [("key", key), ("forward_key", forward_key)].into_iter().filter(|(_, key)| key.is_some()) {
        about[name] = json!(key);
    }
    let mut fields = payload.object().unwrap_or_default();
    fields.insert("sagadesk", Json::of(&about));
    fields.into()
}

/// A value that a fix replaced stays findable, since the customer may still quote it.
fn new_terms(before: &Stored, Decision { workflow, records, .. }: &Decision) -> Vec<String> {
    let terms_of = |payload: &Json| before.fields.terms(&workflow.flow, payload);
    if before.is_new() {
        let mut terms = terms_of(workflow.payload.current());
        terms.insert(search::term(&before.header.key));
        return terms.into_iter().collect();
    }
    // An edit has the payload's shape, so the searchable values that it brings are at the same paths.
    records.iter().filter_map(|record| record.edit.as_ref()).flat_map(|edit| terms_of(edit.values())).collect()
}

/// A workflow's money counts once, so a branch has none.
fn amount_of(workflow: &Workflow) -> Option<Money> {
    workflow.flow.amount.as_ref().filter(|_| workflow.state.branch.is_none())?.of(&workflow.payload.now())
}

/// Whether the decision saves or fixes a field that the amount is read from.
fn edits_amount(Decision { workflow, records, .. }: &Decision) -> bool {
    let fields = || workflow.flow.amount.iter().flat_map(|amount| amount.reads()).filter_map(Path::root);
    let mut edits = records.iter().filter_map(|record| record.edit.as_ref());
    edits.any(|edit| fields().any(|field| edit.values().at(&Path::member(field)).is_some()))
}
