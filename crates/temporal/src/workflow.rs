//! The one Temporal workflow that runs every flow. It only carries inputs to the state machine and its effects out.
//!
//! Temporal replays this code, and the machine with it, against stored histories. A change to the commands that either
//! gives for the same inputs needs new [`Rules`], which a run under way adopts through `WorkflowContext::patched`.

use std::time::Duration;

use model::{
    machine::{Input, Letter, Request, Rules, Signal, State},
    problem::{Problem, ProblemKind},
    status::Status,
    time::Time,
};
use sources::temporal::{Act, Begin, Cancel, Look, Report};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext, TimerOptions, WaitConditionOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowContextView, WorkflowResult, workflows::select,
};

use crate::{
    activities::Activities,
    payloads::Exact,
    run::{LONGEST_SLEEP, Run, Wait},
};

pub const TYPE: &str = "sagadesk";
/// For a service that this worker lacks, and for an outage. For one with no room, the time then doubles.
const ASK_AGAIN: Duration = Duration::from_secs(2);
const ASK_AGAIN_WITHIN: Duration = Duration::from_secs(30);

#[workflow]
pub struct Hosted {
    run: Run,
    /// The actions that wait for the call in flight. No new try starts before them.
    waiting: usize,
    /// A pause has ended since the last activity began.
    is_woken: bool,
    /// How many calls in a row have found no room.
    times_full: u32,
}

type Context = WorkflowContext<Hosted>;

#[workflow_methods]
impl Hosted {
    #[init]
    pub fn new(view: &WorkflowContextView, begin: Exact<Begin>) -> Self {
        let run = Run::new(begin.0, view.start_time().map(Time::from).unwrap_or_default());
        // A panic fails only the task, which waits for a worker new enough to read the flow.
        Self { run: run.expect("this worker cannot read the flow"), waiting: 0, is_woken: false, times_full: 0 }
    }

    #[run(name = "sagadesk")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<Status> {
        loop {
            until(context, |it| it.waiting == 0, None).await;
            adopt_current_rules(context);
            let (now, is_long) = (now(context), context.continue_as_new_suggested());
            let (status, due) = context.state(|it| (it.run.workflow.status(), it.run.workflow.due().map(|due| due.at)));
            if context.state(|it| it.run.is_forgotten) {
                return Ok(Status::Resolved);
            } else if context.state(|it| !it.run.begin.letters.is_empty()) {
                context.state_mut(|it| it.run.take_mail(now));
            } else if context.state(|it| it.run.has_news(now) || (is_long && !it.run.is_all_reported())) {
                report(context).await;
            } else if status.has_ended() {
                return Ok(status);
            } else if is_long {
                context.continue_as_new(Exact(context.state(|it| it.run.next())), ContinueAsNewOptions::default())?;
            } else if let Some(signal) = context.state(|it| it.run.awaited_signal().cloned()) {
                context.state_mut(|it| it.run.decide(Input::Signal(signal), now));
            } else if due.is_none_or(|due| due > now) {
                rest(context, due.and_then(|due| (due - now).to_std().ok())).await;
            } else if context.state(|it| it.run.must_look(now)) {
                look(context).await;
            } else if let Some((request, before)) = context.state_mut(|it| it.run.try_call(now)) {
                call(context, request, before).await;
            }
        }
    }

    /// A refusal is an answer like any other, and not a failure of the update.
    #[update(name = "act")]
    pub async fn act(context: &mut WorkflowContext<Self>, act: Exact<Act>) -> Exact<Result<Report, Problem>> {
        let Exact(act) = act;
        Exact(between_calls(context, act.until, |run, now| run.act(act, now)).await)
    }

    /// It waits only for a step with no undo that is in flight.
    #[update(name = "cancel")]
    pub async fn cancel(context: &mut WorkflowContext<Self>, cancel: Exact<Cancel>) -> Exact<Result<Report, Problem>> {
        let (Exact(cancel), now) = (cancel, now(context));
        adopt_current_rules(context);
        Exact(match context.state_mut(|it| it.run.cancel(cancel.clone(), now)) {
            Err(problem) if problem.kind == ProblemKind::Busy => {
                between_calls(context, cancel.until, |run, now| run.cancel(cancel, now)).await
            }
            outcome => outcome,
        })
    }

    #[signal(name = "signal")]
    pub fn signal(&mut self, _context: &mut SyncWorkflowContext<Self>, signal: Exact<Signal>) {
        self.run.keep(signal.0);
    }

    #[signal(name = "mail")]
    pub fn mail(&mut self, _context: &mut SyncWorkflowContext<Self>, letters: Exact<Vec<Letter>>) {
        self.run.keep_mail(letters.0);
    }

    #[signal(name = "wake")]
    pub fn wake(&mut self, _context: &mut SyncWorkflowContext<Self>, _nothing: Exact<()>) {
        self.is_woken = true;
    }

    #[query(name = "report")]
    pub fn report(&self, _view: &WorkflowContextView) -> Exact<Report> {
        Exact(self.run.report())
    }
}

fn now(context: &Context) -> Time {
    chrono::SubsecRound::trunc_subsecs(context.workflow_time().map(Time::from).unwrap_or_default(), 3)
}

/// A run that began under earlier rules replays by them, and takes every new decision by the current ones. The SDK
/// remembers its answer for a marker's name, so each moment asks under a name of its own.
fn adopt_current_rules(context: &Context) {
    let is_old = context.state(|it| it.run.begin.rules != Rules::CURRENT);
    if is_old && context.patched(&format!("rules-2@{}", now(context).timestamp_millis())) {
        context.state_mut(|it| it.run.adopt_current_rules());
    }
}

/// Does `work` once no call is in flight, or at `give_up_at`. No new call starts before it.
async fn between_calls<T>(context: &Context, give_up_at: Time, work: impl FnOnce(&mut Run, Time) -> T) -> T {
    context.state_mut(|it| it.waiting += 1);
    let at_most = (give_up_at - now(context)).to_std().unwrap_or_default();
    until(context, |it| !it.run.workflow.is_calling(), Some(at_most)).await;
    adopt_current_rules(context);
    let now = now(context);
    context.state_mut(|it| {
        it.waiting -= 1;
        work(&mut it.run, now)
    })
}

/// Cancelling from Temporal's side is not heeded: compensating is an action, with a person and a reason.
fn unheeding() -> WorkflowCancellationToken {
    WorkflowCancellationToken::new()
}

async fn until(context: &Context, holds: impl Fn(&Hosted) -> bool, at_most: Option<Duration>) {
    if context.state(&holds) {
        return;
    }
    let mut held = context
        .wait_condition_with_options(&holds, WaitConditionOptions::builder().cancellation_token(unheeding()).build());
    let Some(at_most) = at_most else { return drop(held.await) };
    let needless = unheeding();
    let timer =
        TimerOptions::builder(at_most.max(Duration::from_millis(1))).cancellation_token(needless.clone()).build();
    select! {
        _ = held => needless.cancel(),
        _ = context.timer(timer) => {}
    }
}

/// Until the time has passed, or an action, a signal or a letter has come.
async fn rest(context: &Context, at_most: Option<Duration>) {
    let serial = context.state(|it| it.run.workflow.state.serial);
    until(context, |it| it.run.workflow.state.serial != serial || it.run.is_addressed(), at_most).await;
}

/// As [`rest`], and until it is woken too. A hold lapses at its service whatever we wait for, so that ends the wait.
async fn sleep(context: &Context) {
    let (serial, lapses_at) = context.state(|it| (it.run.workflow.state.serial, it.run.workflow.lapses_at()));
    let has_news = |it: &Hosted| it.is_woken || it.run.workflow.state.serial != serial || it.run.is_addressed();
    until(context, has_news, Some(at_most(LONGEST_SLEEP, lapses_at, now(context)))).await;
}

fn at_most(time: Duration, end: Option<Time>, now: Time) -> Duration {
    end.map_or(time, |end| time.min((end - now).to_std().unwrap_or_default()))
}

/// One activity is one try. Temporal's own retries would send a call again without the machine knowing it to be in doubt.
async fn call(context: &Context, request: Request, before: State) {
    context.state_mut(|it| it.is_woken = false);
    let (lease, serial) = context.state(|it| (it.run.begin.lease, it.run.workflow.state.serial));
    let options = ActivityOptions::with_start_to_close_timeout(request.timeout + lease)
        .heartbeat_timeout(lease)
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .cancellation_token(unheeding())
        .summary(format!("{} {}", request.method, request.step));
    let made = context
        .execute_activity(Activities::call, Exact(context.state(|it| it.run.call(request))), options.build())
        .await;
    adopt_current_rules(context);
    let now = now(context);
    // After a cancellation, what is due may be no business of the service that it would have waited for.
    let has_changed = context.state(|it| it.run.workflow.state.serial != serial);
    let wait = context.state_mut(|it| it.run.take(made.ok().map(|made| made.0), before, now));
    let wait = wait.map(|wait| if has_changed { Wait::AndAskAgain } else { wait });
    let times_full = context.state_mut(|it| {
        let times_full = it.times_full;
        it.times_full = if wait == Some(Wait::ForRoom) { times_full + 1 } else { 0 };
        times_full
    });
    match wait {
        None => {}
        Some(Wait::UntilWoken) => sleep(context).await,
        Some(Wait::ForRoom | Wait::AndAskAgain) => {
            let pause = ASK_AGAIN_WITHIN.min(ASK_AGAIN * 2_u32.pow(times_full.min(8)));
            rest(context, Some(at_most(pause, context.state(|it| it.run.workflow.lapses_at()), now))).await;
        }
    }
}

async fn look(context: &Context) {
    context.state_mut(|it| it.is_woken = false);
    let look = context.state(|it| Look { id: it.run.begin.id, started_at: it.run.begin.started_at });
    let Ok(Exact(outlook)) = context.execute_activity(Activities::look, Exact(look), until_it_works(context)).await
    else {
        return;
    };
    let now = now(context);
    match context.state_mut(|it| it.run.take_outlook(outlook, now)) {
        None => {}
        Some(Wait::UntilWoken) => sleep(context).await,
        Some(Wait::ForRoom | Wait::AndAskAgain) => rest(context, Some(ASK_AGAIN)).await,
    }
}

async fn report(context: &Context) {
    let (report, stored) = context.state(|it| it.run.begin_report(now(context)));
    if context.execute_activity(Activities::record, Exact(report), until_it_works(context)).await.is_ok() {
        context.state_mut(|it| stored(&mut it.run));
    }
}

/// For an activity that changes nothing when it is done twice.
fn until_it_works(context: &Context) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(context.state(|it| it.run.begin.lease))
        .retry_policy(RetryPolicy::builder().maximum_interval(Duration::from_secs(10)).build())
        .cancellation_token(unheeding())
        .build()
}
