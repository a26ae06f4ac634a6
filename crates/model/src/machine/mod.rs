//! The state machine. Running, recovery and people's actions all go through [`decide`].
//!
//! A workflow's state is the list of the calls it has begun; the last one is current. Which call follows is the only
//! thing that depends on the kind of a step (`course.rs`). Keys, doubt, retries and deadlines belong to a call, and
//! are the same for every kind.

mod actions;
mod approvals;
mod branches;
mod cancelling;
mod cause;
mod course;
mod error_text;
mod fixes;
mod holds;
mod judging;
mod messages;
mod moving;
mod outcome;
mod pauses;
mod payload;
mod pending;
mod replies;
mod request;
mod saving;
mod seen;
mod signals;
mod skipping;
mod state;
mod subjects;
mod timeline;
mod tries;

use std::sync::Arc;

pub use branches::{Branch, Command, Family, Fan, Letter, Mail, News, Post, Stage, Trouble};
pub use cancelling::Cancellation;
pub use cause::Cause;
use chrono::TimeDelta;
pub use fixes::{save_to_add, suggested_save};
pub use judging::Judgement;
pub use messages::Emit;
pub use outcome::{Failure, Fault, Reply, Response, Verdict};
pub use pauses::Pause;
pub use payload::{Edit, Payload, Snapshot};
pub(crate) use request::fill;
pub use request::{Request, seed_of};
pub use seen::{Activity, End, Origin, Seen, Tracked, Untold};
pub use signals::{Signal, SignalFate};
pub use state::{Call, PendingTimes, Phase, Progress, State, Stop};
pub use timeline::{Detail, Entry, EntryKind};

use crate::{
    action::ActionRequest,
    flow::{CallSpec, Flow, ServiceRules, Step},
    ids::WorkflowId,
    json::Json,
    problem::Problem,
    status::Status,
    time::{Span, Time},
};

/// One run of a flow, as the state machine sees it: its flow's version, its state and its payload.
#[derive(Clone, Debug)]
pub struct Workflow {
    pub id: WorkflowId,
    pub flow: Arc<Flow>,
    pub state: State,
    pub payload: Payload,
}

/// Something that happens to a workflow, which [`decide`] turns into a [`Decision`].
#[derive(Debug)]
pub enum Input {
    /// The time that [`Workflow::due`] named has come, and the service has room for a call.
    Due,
    /// The call in flight ended.
    Response(Response),
    /// The call in flight was left by a node that died or lost its lease.
    Orphaned,
    /// No running node declares the service of the call that is due.
    NoService,
    Signal(Signal),
    Cancel(Cancellation),
    /// From its parent or one of its branches. It is given only while no call is in flight.
    Letter(Letter),
    Action {
        actor: String,
        request: ActionRequest,
        /// For a move: the version to move to.
        flow: Option<Arc<Flow>>,
    },
}

/// What the machine needs to know beyond the workflow.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub now: Time,
    /// How long a service remembers idempotency keys.
    pub keys_last: &'a (dyn Fn(&str) -> Span + Sync),
    pub replies: &'a ServiceRules,
    pub rules: Rules,
}

/// The rules that a decision follows. Temporal rebuilds a workflow by taking its past decisions again, and each must
/// come out as it first did. So the machine keeps earlier rules for that replay, and takes every new decision by the
/// current ones. This is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    /// Those of a history that names none. Replies and signals merged into the payload.
    #[default]
    V1,
    V2,
}

impl Rules {
    /// The rules that every new decision follows.
    pub const CURRENT: Self = Self::V2;
}

/// Everything that follows from an input. It is committed as one write, and only then is `request` sent.
#[derive(Debug)]
pub struct Decision {
    pub workflow: Workflow,
    pub records: Vec<Record>,
    pub request: Option<Request>,
    pub emits: Vec<Emit>,
    pub posts: Vec<Post>,
}

/// A timeline entry, with the change that it made to the payload.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Record {
    pub entry: Entry,
    pub edit: Option<Edit>,
}

/// When a workflow next needs [`Input::Due`], and the service it will then call, which is empty for none.
#[derive(Debug)]
pub struct Due<'a> {
    pub at: Time,
    pub service: &'a str,
}

/// The decision that creates a workflow and takes it to its first call or wait.
pub fn start(id: WorkflowId, flow: Arc<Flow>, key: &str, payload: Json, actor: &str, world: World) -> Decision {
    let (seed, includes) = (Some(seed_of(&flow.name, key, &payload)), flow.includes.clone());
    let state = State { seed, includes, ..State::default() };
    Turn::begin(Workflow { id, flow, state, payload: Payload::new(payload, Vec::new()) }, Some(actor), world)
}

/// The decision that follows from one input to a workflow. An input that does not fit the state, such as a timer that
/// is not due, changes nothing. Only an action or a cancellation can fail.
pub fn decide(workflow: &Workflow, input: Input, world: World) -> Result<Decision, Problem> {
    advance(workflow.clone(), input, world)
}

fn advance(workflow: Workflow, input: Input, world: World) -> Result<Decision, Problem> {
    let mut turn = Turn::new(workflow, world);
    match input {
        Input::Due => turn.try_call(),
        Input::Response(response) => turn.take_response(response),
        Input::Orphaned => turn.adopt_orphan(),
        Input::NoService => turn.miss_service(),
        Input::Signal(signal) => turn.take_signal(signal),
        Input::Cancel(cancellation) => turn.cancel(cancellation)?,
        Input::Letter(letter) => turn.take_letter(letter),
        Input::Action { actor, request, flow } => turn.act(actor, request, flow)?,
    }
    turn.heed_cancellation();
    Ok(turn.into_decision())
}

impl Decision {
    /// Adds what follows from a further input, so that a step's result and the intent to run the next are one write.
    pub fn then(mut self, input: Input, world: World) -> Result<Self, Problem> {
        let mut next = advance(self.workflow, input, world)?;
        self.records.append(&mut next.records);
        self.emits.append(&mut next.emits);
        self.posts.append(&mut next.posts);
        Ok(Self { records: self.records, emits: self.emits, posts: self.posts, ..next })
    }
}

impl Workflow {
    /// The status that people see, worked out from the state.
    pub fn status(&self) -> Status {
        match self.state.phase {
            Phase::Ended(status) => status,
            _ if self.state.seen.as_ref().is_some_and(|seen| seen.as_is.is_some()) => Status::Unknown,
            _ if self.state.stop.is_some() || self.trouble().is_some_and(|trouble| trouble.is_stuck) => Status::Stuck,
            Phase::Undoing => Status::Compensating,
            _ if self.failure().is_some() || self.missing_service().is_some() || self.trouble().is_some() => {
                Status::Blocked
            }
            _ => Status::Running,
        }
    }

    /// The call that an open workflow is at. It is a finished one only while its reply keeps the workflow stuck.
    pub fn current(&self) -> Option<&Call> {
        let last = self.state.calls.last().filter(|_| !matches!(self.state.phase, Phase::Ended(_)));
        last.filter(|call| call.is_open() || !self.is_watched())
    }

    /// Whether something else runs it. The machine then decides nothing, and its state is what was last seen.
    pub fn is_watched(&self) -> bool {
        self.state.seen.is_some()
    }

    /// The last failure of the current call, while that call is unfinished. A poll that fails is none.
    pub fn failure(&self) -> Option<&Failure> {
        self.current().filter(|call| call.is_open() && call.waits_until().is_none())?.failure.as_ref()
    }

    /// The service that its call is waiting for, while no running node declares that.
    pub fn missing_service(&self) -> Option<&str> {
        self.service_due(self.current().filter(|call| call.unserved_since.is_some() && self.state.stop.is_none())?)
    }

    /// When it next needs [`Input::Due`]. `None` if it has ended, has a call in flight, or waits only for a person.
    pub fn due(&self) -> Option<Due<'_>> {
        let call = self.current().filter(|_| !self.is_calling() && !self.is_told_to_wait())?;
        let lapse = self.lapses_at().map(|at| Due { at, service: "" });
        let own = match call.progress {
            Progress::Due(at) | Progress::Expiring(at) | Progress::Waiting(at)
                if self.state.stop.is_none() && !self.is_asking() =>
            {
                Some(Due { at, service: self.spec_due(call).and_then(CallSpec::service).unwrap_or_default() })
            }
            _ => None,
        };
        own.into_iter().chain(lapse).min_by_key(|due| due.at)
    }

    /// Whether a time has come at which it gives something up, so that [`Input::Due`] needs no service's room.
    pub fn is_due_without_a_call(&self, now: Time) -> bool {
        let Some(due) = self.due().filter(|due| due.at <= now) else { return false };
        let is_expiring = self.current().is_some_and(|call| matches!(call.progress, Progress::Expiring(_)));
        due.service.is_empty() || is_expiring || self.lapses_at().is_some_and(|at| at <= now)
    }

    /// Until when the signal or the answer that it is waiting for may come.
    pub fn waits_until(&self) -> Option<Time> {
        self.current().filter(|_| self.state.stop.is_none())?.waits_until()
    }

    /// When the workflow becomes late, or `None` while it waits for a signal or an answer. Such time does not count.
    /// A branch is never late itself.
    pub fn late_at(&self, started_at: Time) -> Option<Time> {
        let waited = |call: &Call| {
            if self.step(call).wait.is_some() {
                return Some(call.ended_at? - call.started_at?);
            }
            let last = call.ended_at.zip(call.pending).map(|(ended_at, pending)| ended_at - pending.since);
            Some(TimeDelta::milliseconds(call.waited_ms) + last.unwrap_or_default())
        };
        let waited: TimeDelta = self.state.calls.iter().filter_map(waited).sum();
        let branches_wait = self.current_fan().is_some_and(|fan| fan.waiting_since.is_some());
        let is_counted = self.waits_until().is_none() && !branches_wait && self.state.branch.is_none();
        is_counted.then(|| self.flow.escalate_after.after(started_at) + waited)
    }

    /// Whether a call or a poll is in flight.
    pub fn is_calling(&self) -> bool {
        self.current().is_some_and(|call| call.progress == Progress::InFlight)
    }

    /// The step that a call belongs to.
    pub fn step(&self, call: &Call) -> &Step {
        &self.flow.steps[call.step]
    }

    /// The service that a call goes to. `None` if it is no HTTP call, or if something else runs the workflow.
    pub fn service_of(&self, call: &Call) -> Option<&str> {
        self.spec(call).filter(|_| !self.is_watched())?.service()
    }

    /// The flow's description of a call. `None` for a wait, and for a confirm that is only a topic.
    pub fn spec(&self, call: &Call) -> Option<&CallSpec> {
        self.step(call).call(call.op)
    }
}

/// A decision in the making.
struct Turn<'a> {
    workflow: Workflow,
    records: Vec<Record>,
    request: Option<Request>,
    emits: Vec<Emit>,
    posts: Vec<Post>,
    world: World<'a>,
}

impl<'a> Turn<'a> {
    fn new(workflow: Workflow, world: World<'a>) -> Self {
        Self { workflow, records: Vec::new(), request: None, emits: Vec::new(), posts: Vec::new(), world }
    }

    /// The first decision of a workflow that has no calls yet.
    fn begin(workflow: Workflow, actor: Option<&str>, world: World<'a>) -> Decision {
        let mut turn = Self::new(workflow, world);
        turn.record(EntryKind::Started, Detail::default()).entry.actor = actor.map(str::to_owned);
        turn.go_on();
        turn.into_decision()
    }

    fn call(&mut self) -> &mut Call {
        self.workflow.state.calls.last_mut().expect("a flow has a step, and its first call begins with the workflow")
    }

    /// Adds an entry about the current call. What is worth an entry is worth a revision: a person who has not seen it
    /// should look again before acting.
    fn record(&mut self, kind: EntryKind, detail: Detail) -> &mut Record {
        if self.records.is_empty() {
            self.workflow.state.revision += 1;
        }
        let call = self.workflow.current();
        let step = call.map(|call| self.workflow.step(call).name.clone());
        let detail = Detail { op: call.map(|call| call.op), ..detail };
        let index = self.records.len();
        self.records.push(Record { entry: Entry { at: self.world.now, kind, step, actor: None, detail }, edit: None });
        &mut self.records[index]
    }

    /// Changes the payload, as part of the entry recorded last.
    fn edit(&mut self, edit: Edit) {
        self.workflow.payload.apply(edit.clone());
        if let Some(record) = self.records.last_mut() {
            record.edit = Some(edit);
        }
    }

    fn stop(&mut self, stop: Stop) {
        let failure = self.workflow.current().filter(|call| call.is_open()).and_then(|call| call.failure.clone());
        self.record(EntryKind::Stuck, Detail { stop: Some(stop.clone()), failure, ..Detail::default() });
        self.workflow.state.stop = Some(stop);
    }

    fn into_decision(mut self) -> Decision {
        self.tend_family();
        let Self { workflow, records, request, emits, posts, .. } = self;
        Decision { workflow, records, request, emits, posts }
    }
}
