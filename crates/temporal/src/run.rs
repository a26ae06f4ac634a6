//! One run of a workflow of ours: the state machine's workflow, and what our database has yet to hear of it.

use std::sync::Arc;

use engine::temporal::{Act, Begin, Call, Made, Report};
use model::{
    flow::Flow,
    json::Json,
    machine::{self, Emit, Input, Payload, Record, Request, Signal, State, Workflow, World},
    problem::{Problem, ProblemKind},
    status::Status,
    time::{Span, Time},
    view::Cause,
};

/// A workflow that is only slow tells the lists which step it is at, this often at most.
const REPORT_PROGRESS: Span = Span::seconds(30);

pub struct Run {
    pub workflow: Workflow,
    pub begin: Begin,
    records: Vec<(u32, Record)>,
    emits: Vec<(u32, Emit)>,
    reported: (Outline, Time),
}

/// What the queue, the lists and the alerts know of a workflow.
type Outline = (Status, Option<Cause>, Option<Time>, Option<Time>);

impl Run {
    pub fn new(begin: Begin, now: Time) -> serde_json::Result<Self> {
        let (flow, payload) = (
            Arc::new(Flow::from_content(begin.flow.as_str())?),
            Payload::new(begin.payload.clone(), begin.edits.clone()),
        );
        let workflow = Workflow { id: begin.id, flow, state: begin.state.clone(), payload };
        let mut run = Self {
            reported: (outline(&workflow, &begin), now),
            workflow,
            begin,
            records: Vec::new(),
            emits: Vec::new(),
        };
        // A run that somebody terminated may have had a call out.
        if run.workflow.is_calling() {
            run.decide(Input::Orphaned, now);
        }
        Ok(run)
    }

    /// Returns the call to make.
    pub fn decide(&mut self, input: Input, now: Time) -> Option<Request> {
        self.try_to_decide(input, now).ok()?
    }

    fn try_to_decide(&mut self, input: Input, now: Time) -> Result<Option<Request>, Problem> {
        let keys_last =
            |service: &str| Span::from(self.begin.keys_last.get(service).copied().unwrap_or(std::time::Duration::MAX));
        let decision = machine::decide(&self.workflow, input, World { now, keys_last: &keys_last })?;
        self.workflow = decision.workflow;
        self.workflow.state.serial += 1;
        let revision = self.workflow.state.revision;
        self.records.extend(decision.records.into_iter().map(|record| (revision, record)));
        self.emits.extend(decision.emits.into_iter().map(|emit| (revision, emit)));
        Ok(decision.request)
    }

    pub fn call(&self, request: Request) -> Call {
        Call {
            id: self.begin.id,
            request,
            started_at: self.begin.started_at,
            traceparent: self.begin.traceparent.clone(),
        }
    }

    /// Takes what came of a call, which is nothing if its worker went silent. Returns whether the call was made.
    pub fn take(&mut self, made: Option<Made>, before: State, now: Time) -> bool {
        let Some(Made { response, pauses }) = made else {
            self.decide(Input::Orphaned, now);
            return true;
        };
        if response.is_none() {
            self.workflow.state = State { serial: self.workflow.state.serial + 1, ..before };
        }
        self.workflow.allow_for(&pauses, now);
        response.map(|response| self.decide(Input::Response(response), now)).is_some()
    }

    pub fn keep(&mut self, signal: Signal) {
        if !self.begin.signals.iter().any(|kept| kept.name == signal.name) {
            self.begin.signals.push(signal);
        }
    }

    pub fn awaited_signal(&self) -> Option<&Signal> {
        let (name, _) = self.workflow.awaited()?;
        self.begin.signals.iter().find(|signal| signal.name == name)
    }

    pub fn act(&mut self, Act { actor, approved_by, request, flow, until }: Act, now: Time) -> Result<Report, Problem> {
        if now > until {
            return Err(Problem::new(
                ProblemKind::Busy,
                "A call was in flight for too long, and nothing was changed. Try again shortly.",
            ));
        }
        let read = |flow: &Json| {
            Flow::from_content(flow.as_str()).map(Arc::new).map_err(|error| Problem::invalid(error.to_string()))
        };
        let (first, destination) = (self.records.len(), request.version.zip(flow.clone()));
        self.try_to_decide(Input::Action { actor, request, flow: flow.as_ref().map(read).transpose()? }, now)?;
        if let Some((_, record)) = self.records.get_mut(first) {
            record.entry.detail.approved_by = approved_by;
        }
        if let Some(destination) = destination {
            (self.begin.version, self.begin.flow) = destination;
        }
        Ok(self.report())
    }

    pub fn report(&self) -> Report {
        let (records, emits) = (self.records.clone(), self.emits.clone());
        Report { id: self.begin.id, version: self.begin.version, state: self.workflow.state.clone(), records, emits }
    }

    /// Steps that go well are not reported until the workflow ends.
    pub fn has_news(&self, now: Time) -> bool {
        let (reported, at) = &self.reported;
        *reported != outline(&self.workflow, &self.begin)
            || !self.emits.is_empty()
            || self.records.iter().any(|(_, record)| record.entry.actor.is_some() || REPORT_PROGRESS.after(*at) < now)
    }

    pub fn is_all_reported(&self) -> bool {
        self.records.is_empty()
    }

    /// A report, and what to do once it has been stored. Actions may be decided in between.
    pub fn begin_report(&self, now: Time) -> (Report, impl FnOnce(&mut Self) + use<>) {
        let (revision, outline) = (self.workflow.state.revision, outline(&self.workflow, &self.begin));
        (self.report(), move |run: &mut Self| {
            run.records.retain(|(of, _)| *of > revision);
            run.emits.retain(|(of, _)| *of > revision);
            run.reported = (outline, now);
        })
    }

    /// The input of the run that continues this one.
    pub fn next(&self) -> Begin {
        Begin {
            edits: self.workflow.payload.edits().to_vec(),
            state: self.workflow.state.clone(),
            ..self.begin.clone()
        }
    }
}

fn outline(workflow: &Workflow, begin: &Begin) -> Outline {
    (workflow.status(), Cause::of(workflow), workflow.late_at(begin.started_at), workflow.fix_by())
}
