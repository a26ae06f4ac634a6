//! The calls that a node makes to a namespace.

use std::{path::Path, sync::Arc, time::Duration};

use model::{
    ids::WorkflowId,
    machine::{Signal, Tracked},
    problem::Problem,
    watch::{Described, History},
};
use sources::temporal::{Act, Answer, Begin, Cancel, Command, Report, RunId, Selection, Server, Unanswered};
use temporalio_client::{
    Connection, ConnectionOptions, RetryOptions,
    grpc::WorkflowService,
    tonic::{Code, IntoRequest, Response, Status},
};
use temporalio_common::protos::temporal::api::{
    common::v1::{WorkflowExecution, WorkflowType},
    enums::v1::{UpdateWorkflowExecutionLifecycleStage, WorkflowIdReusePolicy},
    query::v1::WorkflowQuery,
    taskqueue::v1::TaskQueue,
    update::v1 as update,
    workflowservice::v1::*,
};
use tokio::sync::OnceCell;
use uuid::Uuid;

use crate::{
    connection::{self, unanswered},
    history::{self, Reader, THROUGH_US},
    payloads, workflow,
};

const LIMIT: Duration = Duration::from_secs(10);
/// Longer than an action waits for the call in flight.
const ACTION_LIMIT: Duration = Duration::from_secs(70);
const PAGE: i32 = 1000;

struct Namespace {
    settings: config::Temporal,
    options: ConnectionOptions,
    connection: OnceCell<Connection>,
}

pub fn open(settings: &config::Temporal, folder: &Path) -> Result<Arc<dyn Server>, String> {
    let mut options = connection::options(settings, folder)?;
    // A request that is sent again unseen could be carried out twice, and the engine has its own ways to go on.
    options.retry_options = RetryOptions::no_retries();
    Ok(Arc::new(Namespace { settings: settings.clone(), options, connection: OnceCell::new() }))
}

fn execution(id: &str, run: &str) -> Option<WorkflowExecution> {
    Some(WorkflowExecution { workflow_id: id.to_owned(), run_id: run.to_owned() })
}

fn ours(id: WorkflowId) -> String {
    format!("{}-{id}", workflow::TYPE)
}

type Reply<'a, T> = futures::future::BoxFuture<'a, Result<Response<T>, Status>>;

impl Namespace {
    fn name(&self) -> String {
        self.settings.namespace.clone()
    }

    /// Sends an update to a workflow of ours, and waits for its outcome.
    fn update(
        &self,
        id: WorkflowId,
        actor: &str,
        name: &str,
        input: &impl serde::Serialize,
    ) -> Answer<'_, Result<Report, Problem>> {
        let meta =
            Some(update::Meta { update_id: Uuid::new_v4().to_string(), identity: format!("{actor}{THROUGH_US}") });
        let input = Some(update::Input { name: name.to_owned(), args: payloads::of(input), header: None });
        let request = UpdateWorkflowExecutionRequest {
            namespace: self.name(),
            workflow_execution: execution(&ours(id), ""),
            wait_policy: Some(update::WaitPolicy {
                lifecycle_stage: UpdateWorkflowExecutionLifecycleStage::Completed.into(),
            }),
            request: Some(update::Request { meta, input, ..Default::default() }),
            ..Default::default()
        };
        let asking = async move {
            // The server answers early with no outcome, and knows the same update again by its id.
            loop {
                let answer = self
                    .ask(ACTION_LIMIT, |server| server.update_workflow_execution(request.clone().into_request()))
                    .await?;
                match answer.map(|answer| answer.outcome.and_then(|outcome| outcome.value)) {
                    Ok(Some(update::outcome::Value::Success(result))) => return payloads::read(Some(result)),
                    Ok(Some(update::outcome::Value::Failure(failure))) => {
                        return Err(Unanswered::Failed(payloads::failure_text(&failure)));
                    }
                    Err(status)
                        if !matches!(status.code(), Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled) =>
                    {
                        return Err(unanswered(status));
                    }
                    _ => tokio::time::sleep(Duration::from_millis(200)).await,
                }
            }
        };
        let silent = |_| {
            Unanswered::Failed("No worker answered. Check that Temporal and `sagadesk worker` are running, and look at the workflow again.".to_owned())
        };
        Box::pin(async move { tokio::time::timeout(ACTION_LIMIT, asking).await.map_err(silent)? })
    }

    async fn ask<T>(
        &self,
        limit: Duration,
        call: impl FnOnce(&mut Connection) -> Reply<'_, T>,
    ) -> Result<Result<T, Status>, Unanswered> {
        let asking = async {
            let connecting = self.connection.get_or_try_init(|| Connection::connect(self.options.clone())).await;
            let unreachable =
                |error| Unanswered::Failed(format!("Temporal cannot be reached: {}.", connection::describe(&error)));
            Ok(call(&mut connecting.map_err(unreachable)?.clone()).await.map(Response::into_inner))
        };
        tokio::time::timeout(limit, asking)
            .await
            .map_err(|_| Unanswered::Failed("Temporal did not answer in time.".to_owned()))?
    }

    async fn call<T>(&self, call: impl FnOnce(&mut Connection) -> Reply<'_, T>) -> Result<T, Unanswered> {
        self.ask(LIMIT, call).await?.map_err(unanswered)
    }

    fn query(&self, selection: Selection) -> String {
        let since = |time: model::time::Time| time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
        let selected = match selection {
            Selection::Running => "ExecutionStatus = 'Running'".to_owned(),
            Selection::CompletedSince(time) => {
                format!("ExecutionStatus = 'Completed' and CloseTime >= '{}'", since(time))
            }
            Selection::BrokenOffSince(time) => format!(
                "ExecutionStatus in ('Failed', 'Canceled', 'Terminated', 'TimedOut') and CloseTime >= '{}'",
                since(time)
            ),
        };
        let narrowed = self.settings.query.as_ref().map(|query| format!(" and ({query})")).unwrap_or_default();
        format!("{selected} and WorkflowType != '{}'{narrowed}", workflow::TYPE)
    }

    async fn signal_as(
        &self,
        to: Option<WorkflowExecution>,
        identity: String,
        name: &str,
        body: &(impl serde::Serialize + Sync),
    ) -> Result<(), Unanswered> {
        let request = SignalWorkflowExecutionRequest {
            namespace: self.name(),
            workflow_execution: to,
            signal_name: name.to_owned(),
            input: payloads::of(body),
            request_id: Uuid::new_v4().to_string(),
            identity,
            ..Default::default()
        };
        self.call(|server| server.signal_workflow_execution(request.into_request())).await.map(drop)
    }
}

impl Server for Namespace {
    fn list(&self, selection: Selection, next_page_token: Vec<u8>) -> Answer<'_, (Vec<RunId>, Vec<u8>)> {
        let request = ListWorkflowExecutionsRequest {
            namespace: self.name(),
            page_size: PAGE,
            next_page_token,
            query: self.query(selection),
        };
        Box::pin(async {
            let page = self.call(|server| server.list_workflow_executions(request.into_request())).await?;
            let runs =
                page.executions.into_iter().filter_map(|listed| listed.execution).map(|it| (it.workflow_id, it.run_id));
            Ok((runs.collect(), page.next_page_token))
        })
    }

    fn describe<'a>(&'a self, id: &'a str, run: &'a str) -> Answer<'a, Described> {
        let request = DescribeWorkflowExecutionRequest { namespace: self.name(), execution: execution(id, run) };
        Box::pin(async {
            let described = history::described(
                self.call(|server| server.describe_workflow_execution(request.into_request())).await?,
            );
            Some(described).filter(|described| described.kind != workflow::TYPE).ok_or(Unanswered::Gone)
        })
    }

    fn history<'a>(&'a self, id: &'a str, run: &'a str) -> Answer<'a, History> {
        Box::pin(async move {
            let (mut reader, mut next_page_token) = (Reader::default(), Vec::new());
            loop {
                let request = GetWorkflowExecutionHistoryRequest {
                    namespace: self.name(),
                    execution: execution(id, run),
                    next_page_token,
                    ..Default::default()
                };
                let page = self.call(|server| server.get_workflow_execution_history(request.into_request())).await?;
                page.history.unwrap_or_default().events.into_iter().for_each(|event| reader.read(event));
                next_page_token = page.next_page_token;
                if next_page_token.is_empty() {
                    return Ok(reader.finish());
                }
            }
        })
    }

    fn send<'a>(&'a self, to: &'a Tracked, command: Command, actor: &'a str, reason: &'a str) -> Answer<'a, ()> {
        let (namespace, execution, identity) =
            (self.name(), execution(&to.id, &to.run), format!("{actor}{THROUGH_US}"));
        let (request_id, reason) = (Uuid::new_v4().to_string(), reason.to_owned());
        Box::pin(async move {
            match command {
                Command::Reset(id) => {
                    let activity = Some(reset_activity_request::Activity::Id(id));
                    let request =
                        ResetActivityRequest { namespace, execution, identity, activity, ..Default::default() };
                    self.call(|server| server.reset_activity(request.into_request())).await.map(drop)
                }
                Command::Pause(id) => {
                    let activity = Some(pause_activity_request::Activity::Id(id));
                    let request = PauseActivityRequest { namespace, execution, identity, activity, reason, request_id };
                    self.call(|server| server.pause_activity(request.into_request())).await.map(drop)
                }
                Command::Complete(activity_id, result) => {
                    let (workflow_id, run_id, result) = (to.id.clone(), to.run.clone(), payloads::of(&result));
                    let request = RespondActivityTaskCompletedByIdRequest {
                        namespace,
                        workflow_id,
                        run_id,
                        activity_id,
                        result,
                        identity,
                        ..Default::default()
                    };
                    self.call(|server| server.respond_activity_task_completed_by_id(request.into_request()))
                        .await
                        .map(drop)
                }
                Command::Signal(name, body) => self.signal_as(execution, identity, &name, &body).await,
                Command::Cancel => {
                    let request = RequestCancelWorkflowExecutionRequest {
                        namespace,
                        workflow_execution: execution,
                        identity,
                        request_id,
                        reason,
                        ..Default::default()
                    };
                    self.call(|server| server.request_cancel_workflow_execution(request.into_request())).await.map(drop)
                }
            }
        })
    }

    fn begin<'a>(&'a self, begin: &'a Begin, again: bool) -> Answer<'a, ()> {
        let reuse = if again {
            WorkflowIdReusePolicy::AllowDuplicateFailedOnly
        } else {
            WorkflowIdReusePolicy::RejectDuplicate
        };
        let request = StartWorkflowExecutionRequest {
            namespace: self.name(),
            workflow_id: ours(begin.id),
            workflow_type: Some(WorkflowType { name: workflow::TYPE.to_owned() }),
            task_queue: Some(TaskQueue { name: self.settings.task_queue.clone(), ..Default::default() }),
            input: payloads::of(begin),
            identity: self.options.identity.clone(),
            request_id: Uuid::new_v4().to_string(),
            workflow_id_reuse_policy: reuse.into(),
            ..Default::default()
        };
        Box::pin(async {
            match self.ask(LIMIT, |server| server.start_workflow_execution(request.into_request())).await? {
                Err(status) if status.code() != Code::AlreadyExists => Err(unanswered(status)),
                _ => Ok(()),
            }
        })
    }

    fn report(&self, id: WorkflowId) -> Answer<'_, Report> {
        let query = Some(WorkflowQuery { query_type: "report".to_owned(), ..Default::default() });
        let request = QueryWorkflowRequest {
            namespace: self.name(),
            execution: execution(&ours(id), ""),
            query,
            ..Default::default()
        };
        Box::pin(async {
            payloads::read(self.call(|server| server.query_workflow(request.into_request())).await?.query_result)
        })
    }

    fn act(&self, id: WorkflowId, act: Act) -> Answer<'_, Result<Report, Problem>> {
        self.update(id, &act.actor, "act", &act)
    }

    fn cancel(&self, id: WorkflowId, cancel: Cancel) -> Answer<'_, Result<Report, Problem>> {
        self.update(id, &cancel.cancellation.actor, "cancel", &cancel)
    }

    fn wake(&self, id: WorkflowId) -> Answer<'_, ()> {
        Box::pin(
            async move { self.signal_as(execution(&ours(id), ""), self.options.identity.clone(), "wake", &()).await },
        )
    }

    fn post(&self, id: WorkflowId, letters: Vec<model::machine::Letter>) -> Answer<'_, ()> {
        Box::pin(async move {
            self.signal_as(execution(&ours(id), ""), self.options.identity.clone(), "mail", &letters).await
        })
    }

    fn signal(&self, id: WorkflowId, signal: Signal) -> Answer<'_, ()> {
        Box::pin(async move {
            self.signal_as(execution(&ours(id), ""), format!("{}{THROUGH_US}", signal.actor), "signal", &signal).await
        })
    }
}
