//! Replays the histories that a released version left on Temporal. Temporal itself compares only the kinds of the
//! commands, so this also compares each call's request, and what each report said of the workflow.
#![allow(clippy::unwrap_used)]

use std::{fs, path::Path, sync::Arc};

use parking_lot::Mutex;
use prost::Message;
use serde::de::DeserializeOwned;
use sources::temporal::{Call, Report};
use temporalio_common::protos::temporal::api::{
    enums::v1::EventType,
    history::v1::{History, history_event::Attributes},
};
use temporalio_sdk::{
    workflow_interceptors::{
        CancellableWorkflowOutboundFuture, ScheduleActivityInput, ScheduleActivityResult, WorkflowInterceptor,
        WorkflowInterceptorConstructor, WorkflowInterceptorContext, WorkflowNext,
    },
    workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions},
};

use crate::{payloads::Exact, workflow::Hosted};

type Scheduled = CancellableWorkflowOutboundFuture<ScheduleActivityResult>;

#[derive(Clone, Default)]
struct Activities(Arc<Mutex<Vec<String>>>);

impl WorkflowInterceptor for Activities {
    fn schedule_activity(
        &self,
        _: WorkflowInterceptorContext,
        input: ScheduleActivityInput,
        next: WorkflowNext<'static, ScheduleActivityInput, Scheduled>,
    ) -> Scheduled {
        let call = input.input_ref::<Exact<Call>>().map(|call| text_of_call(&call.0));
        let report = input.input_ref::<Exact<Report>>().map(|report| text_of_report(&report.0));
        self.0.lock().push(call.or(report).unwrap_or_else(|| input.activity_type().to_owned()));
        next.run(input)
    }
}

fn text_of_call(call: &Call) -> String {
    serde_json::to_string(&call.request).unwrap()
}

fn text_of_report(report: &Report) -> String {
    serde_json::to_string(report).unwrap()
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> T {
    serde_json::from_slice(bytes).unwrap()
}

/// Without the events at its end that no worker had handled, for which there is nothing to compare with.
fn handled_part(bytes: &[u8]) -> History {
    let mut history = History::decode(bytes).unwrap();
    let unhandled = [EventType::TimerFired, EventType::WorkflowTaskScheduled, EventType::WorkflowTaskTimedOut];
    while history.events.pop_if(|event| unhandled.contains(&event.event_type())).is_some() {}
    history
}

fn recorded(history: History) -> Vec<String> {
    let scheduled = history.events.into_iter().filter_map(|event| match event.attributes? {
        Attributes::ActivityTaskScheduledEventAttributes(it) => {
            Some((it.activity_type?.name, it.input?.payloads.pop()?.data))
        }
        _ => None,
    });
    scheduled
        .map(|(name, input)| if name == "call" { text_of_call(&read(&input)) } else { text_of_report(&read(&input)) })
        .collect()
}

#[tokio::test]
async fn released_histories_replay_to_the_same_requests_and_reports() {
    let files: Vec<_> =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/d7be01c")).unwrap().collect();
    assert_eq!(files.len(), 12);
    for file in files {
        let (file, activities) = (file.unwrap().path(), Activities::default());
        let (history, listener) = (handled_part(&fs::read(&file).unwrap()), activities.clone());
        let options = WorkflowReplayerOptions::new()
            .register_workflow::<Hosted>()
            .unwrap()
            .workflow_interceptor(WorkflowInterceptorConstructor::new(move |_| listener.clone()));

        let replay = WorkflowReplayer::new(options.build()).unwrap().replay_workflow(history.clone().into()).await;

        assert!(replay.is_ok(), "{file:?}: {replay:?}");
        assert_eq!(*activities.0.lock(), recorded(history), "{file:?}");
    }
}
