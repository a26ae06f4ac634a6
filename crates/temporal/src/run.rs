//! One run of a workflow of ours: the state machine's workflow, and what our database has yet to hear of it.

use std::{sync::Arc, time::Duration};

use model::{
    flow::Flow,
    json::Json,
    machine::{
        self, Decision, Emit, Input, Letter, Pause, Payload, Post, Record, Request, Rules, Signal, State, Workflow,
        World,
    },
    problem::{Problem, ProblemKind},
    time::{Span, Time},
};
use sources::temporal::{Act, Begin, Call, Cancel, Made, Outlook, Report};

use crate::outline::Outline;

/// A workflow that is only slow tells the lists which step it is at, this often at most.
const REPORT_PROGRESS: Span = Span::seconds(30);
/// An activity's result that reaches the workflow later than this was held up by an outage.
const HEARD_WITHIN: Span = Span::seconds(3);
/// For a service that was not declared when the workflow started.
const USUAL_KEYS_LAST: Span = Span::seconds(86_400);

/// A run that is to be woken looks for itself after this, in case the signal was lost, as with a restored database.
pub const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// How a run waits for what holds it up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    UntilWoken,
    /// Ever longer, since a service that hangs may have no room for a long time.
    ForRoom,
    AndAskAgain,
}

pub struct Run {
    pub workflow: Workflow,
    pub begin: Begin,
    /// Our database no longer has it, so it must do nothing more.
    pub is_forgotten: bool,
    records: Vec<(u32, Record)>,
    emits: Vec<(u32, Emit)>,
    posts: Vec<(u64, Post)>,
    reported: (Outline, Time),
    /// When it last heard of pauses and outages by asking.
    looked_at: Option<Time>,
    /// It began under earlier rules, with the settings of that release.
    has_old_settings: bool,
}

impl Run {
    pub fn new(begin: Begin, now: Time) -> serde_json::Result<Self> {
        let route = begin.state.branch.as_ref().map_or(&[][..], |branch| &branch.route);
        let flow = Arc::new(Flow::from_content(begin.flow.as_str())?).at(route);
        let flow = flow.ok_or_else(|| serde::de::Error::custom("the flow has no such branch"))?;
        let payload = Payload::new(begin.payload.clone(), begin.edits.clone());
        let workflow = Workflow { id: begin.id, flow, state: begin.state.clone(), payload };
        let mut run = Self {
            reported: (Outline::of(&workflow, &begin), now),
            workflow,
            begin,
            is_forgotten: false,
            records: Vec::new(),
            emits: Vec::new(),
            posts: Vec::new(),
            looked_at: None,
            has_old_settings: false,
        };
        // A run that somebody terminated may have had a call out.
        if run.workflow.is_calling() {
            run.decide(Input::Orphaned, now);
        }
        Ok(run)
    }

    pub fn adopt_current_rules(&mut self) {
        self.begin.rules = Rules::CURRENT;
        self.has_old_settings = true;
    }

    /// Whether to [look](Self::take_outlook) before deciding what is due. A deadline that passed during a pause or an
    /// outage is put off, and only our database knows of those.
    pub fn must_look(&self, now: Time) -> bool {
        let gives_up = self.workflow.is_due_without_a_call(now) && self.looked_at != Some(now);
        self.begin.rules >= Rules::V2 && (self.has_old_settings || gives_up)
    }

    /// Returns how to wait, if its deadline is still being put off.
    pub fn take_outlook(&mut self, outlook: Outlook, now: Time) -> Option<Wait> {
        let Outlook { pauses, read_at, keys_last, signals, will_be_woken } = outlook;
        self.looked_at = Some(now);
        self.has_old_settings = false;
        self.begin.keys_last.extend(keys_last);
        signals.into_iter().for_each(|signal| self.keep(signal));
        let is_paused = pauses.iter().any(|pause| pause.until.is_none());
        self.allow_for(pauses.clone(), Some(read_at), now);
        self.workflow.state.serial += 1;
        if !is_paused || self.workflow.due().is_none_or(|due| due.at <= now) {
            return None;
        }
        Some(if will_be_woken && self.is_held_by(&pauses, now) { Wait::UntilWoken } else { Wait::AndAskAgain })
    }

    /// Whether nothing would fall due during a whole sleep, if these pauses lasted that long.
    fn is_held_by(&self, pauses: &[Pause], now: Time) -> bool {
        let (mut later, then) = (self.workflow.clone(), Span::from(LONGEST_SLEEP).after(now));
        later.allow_for(pauses, then);
        later.due().is_some_and(|due| due.at > then)
    }

    fn allow_for(&mut self, mut pauses: Vec<Pause>, read_at: Option<Time>, now: Time) {
        pauses.extend(read_at.filter(|at| HEARD_WITHIN.after(*at) < now).map(Pause::of_everything_from));
        self.workflow.allow_for(&pauses, now);
    }

    /// Gives [`Input::Due`]. Returns the call to make, and the state to go back to if no worker makes it.
    pub fn try_call(&mut self, now: Time) -> Option<(Request, State)> {
        let before = self.workflow.state.clone();
        let request = self.decide(Input::Due, now)?;
        // Its service is missing until a worker has made the call.
        self.set_unserved_since(before.calls.last().and_then(|call| call.unserved_since));
        Some((request, before))
    }

    fn set_unserved_since(&mut self, since: Option<Time>) {
        if let Some(call) = self.workflow.state.calls.last_mut() {
            call.unserved_since = since;
        }
    }

    /// Returns the call to make.
    pub fn decide(&mut self, input: Input, now: Time) -> Option<Request> {
        self.work_out(input, now).ok().and_then(|decision| self.apply(decision))
    }

    fn work_out(&self, input: Input, now: Time) -> Result<Decision, Problem> {
        self.in_world(now, |world| machine::decide(&self.workflow, input, world))
    }

    fn in_world<T>(&self, now: Time, work: impl FnOnce(World) -> T) -> T {
        let rules = self.begin.rules;
        let undeclared = if rules == Rules::V1 { Duration::MAX.into() } else { USUAL_KEYS_LAST };
        let keys_last = |service: &str| self.begin.keys_last.get(service).map_or(undeclared, |&lasts| lasts.into());
        work(World { now, keys_last: &keys_last, replies: &self.begin.replies, rules })
    }

    fn apply(&mut self, decision: Decision) -> Option<Request> {
        self.workflow = decision.workflow;
        self.workflow.state.serial += 1;
        let revision = self.workflow.state.revision;
        self.records.extend(decision.records.into_iter().map(|record| (revision, record)));
        self.emits.extend(decision.emits.into_iter().map(|emit| (revision, emit)));
        let serial = self.workflow.state.serial;
        self.posts.extend(decision.posts.into_iter().map(|post| (serial, post)));
        decision.request
    }

    pub fn call(&self, request: Request) -> Call {
        Call {
            id: self.begin.id,
            request,
            started_at: self.begin.started_at,
            traceparent: self.begin.traceparent.clone(),
            halted_by: self.workflow.halted_by().to_vec(),
        }
    }

    /// Takes what came of a call, which is nothing if its worker went silent. Returns how to wait, if the call
    /// was not made.
    pub fn take(&mut self, made: Option<Made>, before: State, now: Time) -> Option<Wait> {
        self.set_unserved_since(None);
        let Some(Made {
            response,
            replies,
            pauses,
            read_at,
            is_unserved,
            is_forgotten,
            is_full,
            will_be_woken,
            is_halted,
        }) = made
        else {
            self.decide(Input::Orphaned, now);
            return None;
        };
        self.is_forgotten = is_forgotten;
        self.begin.replies.extend(replies);
        let Some(response) = response else {
            // Only the calls go back, since a cancellation may have come meanwhile.
            self.workflow.state.calls = before.calls;
            self.allow_for(pauses, read_at, now);
            if is_halted {
                self.decide(Input::Letter(Letter::HALT), now);
                return None;
            }
            self.decide(if is_unserved { Input::NoService } else { Input::Orphaned }, now);
            return Some(match (will_be_woken, is_full) {
                (true, _) => Wait::UntilWoken,
                (_, true) => Wait::ForRoom,
                _ => Wait::AndAskAgain,
            });
        };
        self.allow_for(pauses, read_at, now);
        self.decide(Input::Response(response), now);
        None
    }

    pub fn keep(&mut self, signal: Signal) {
        if !self.begin.signals.iter().any(|kept| (&kept.name, kept.number) == (&signal.name, signal.number)) {
            self.begin.signals.push(signal);
        }
    }

    pub fn keep_mail(&mut self, letters: Vec<Letter>) {
        let is_new = |letter: &Letter| letter.id.is_some_and(|id| self.begin.taken.insert(id));
        let new: Vec<Letter> = letters.into_iter().filter(is_new).collect();
        self.begin.letters.extend(new);
    }

    pub fn take_mail(&mut self, now: Time) {
        for letter in std::mem::take(&mut self.begin.letters) {
            self.decide(Input::Letter(letter), now);
        }
    }

    /// Whether a signal or a letter has come that it would take now.
    pub fn is_addressed(&self) -> bool {
        !self.begin.letters.is_empty() || self.awaited_signal().is_some()
    }

    pub fn awaited_signal(&self) -> Option<&Signal> {
        // Whether one is taken does not depend on the time.
        let is_taken =
            |signal: &&Signal| self.in_world(self.begin.started_at, |world| self.workflow.takes(signal, world));
        self.begin.signals.iter().filter(is_taken).min_by_key(|signal| signal.number)
    }

    pub fn act(&mut self, Act { actor, approved_by, request, flow, until }: Act, now: Time) -> Result<Report, Problem> {
        check_in_time(until, now)?;
        let read = |flow: &Json| {
            Flow::from_content(flow.as_str()).map(Arc::new).map_err(|error| Problem::invalid(error.to_string()))
        };
        let destination = request.version.zip(flow.clone());
        let action = Input::Action { actor, request: request.clone(), flow: flow.as_ref().map(read).transpose()? };
        let mut decision = self.work_out(action, now)?;
        // Under the first rules a node decided this, from a state that could be out of date.
        let is_unapproved = approved_by.is_none() && self.begin.rules >= Rules::V2;
        if is_unapproved && self.workflow.needs_approval_for(&request, &decision.workflow) {
            return Err(Problem::new(ProblemKind::ApprovalNeeded, "This action needs a second person."));
        }
        if let Some(record) = decision.records.first_mut() {
            record.entry.detail.approved_by = approved_by;
        }
        self.apply(decision);
        if let Some(destination) = destination {
            (self.begin.version, self.begin.flow) = destination;
        }
        Ok(self.report())
    }

    pub fn cancel(&mut self, Cancel { cancellation, until }: Cancel, now: Time) -> Result<Report, Problem> {
        check_in_time(until, now)?;
        let decision = self.work_out(Input::Cancel(cancellation), now)?;
        self.apply(decision);
        Ok(self.report())
    }

    pub fn report(&self) -> Report {
        let (records, emits, posts) = (self.records.clone(), self.emits.clone(), self.posts.clone());
        Report {
            id: self.begin.id,
            version: self.begin.version,
            state: self.workflow.state.clone(),
            records,
            emits,
            posts,
        }
    }

    /// Steps that go well are not reported until the workflow ends.
    pub fn has_news(&self, now: Time) -> bool {
        let (reported, at) = &self.reported;
        *reported != Outline::of(&self.workflow, &self.begin)
            || !self.emits.is_empty()
            || !self.posts.is_empty()
            || self.records.iter().any(|(_, record)| record.entry.actor.is_some() || REPORT_PROGRESS.after(*at) < now)
    }

    pub fn is_all_reported(&self) -> bool {
        self.records.is_empty()
    }

    /// A report, and what to do once it has been stored. Actions may be decided in between.
    pub fn begin_report(&self, now: Time) -> (Report, impl FnOnce(&mut Self) + use<>) {
        let (revision, outline) = (self.workflow.state.revision, Outline::of(&self.workflow, &self.begin));
        let serial = self.workflow.state.serial;
        (self.report(), move |run: &mut Self| {
            run.records.retain(|(of, _)| *of > revision);
            run.emits.retain(|(of, _)| *of > revision);
            run.posts.retain(|(of, _)| *of > serial);
            run.reported = (outline, now);
        })
    }

    /// The input of the run that continues this one.
    pub fn next(&self) -> Begin {
        let is_untaken = |signal: &&Signal| !self.workflow.has_taken(signal);
        Begin {
            signals: self.begin.signals.iter().filter(is_untaken).cloned().collect(),
            edits: self.workflow.payload.edits().to_vec(),
            state: self.workflow.state.clone(),
            ..self.begin.clone()
        }
    }
}

fn check_in_time(until: Time, now: Time) -> Result<(), Problem> {
    let detail = "A call was in flight for too long, and nothing was changed. Try again shortly.";
    if now > until { Err(Problem::new(ProblemKind::Busy, detail)) } else { Ok(()) }
}
