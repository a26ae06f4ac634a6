//! One workflow on the state machine, with the test as its clock, its services and its store.

use std::{sync::Arc, time::Duration};

use sagadesk_model::{
    action::{Action, ActionRequest},
    flow::{Flow, NO_SERVICE_RULES, ServiceRules},
    ids::WorkflowId,
    json::Json,
    machine::{
        self, Decision, Edit, Entry, Fault, Input, Payload, Reply, Request, Response, Rules, Signal, Stop, Workflow,
        World,
    },
    problem::Problem,
    status::Status,
    time::{Span, Time},
};

pub const DAY: Duration = Duration::from_secs(86_400);

pub struct Run {
    pub workflow: Workflow,
    pub now: Time,
    pub rules: Rules,
    pub replies: ServiceRules,
    pub sent: Vec<Request>,
    pub emitted: Vec<machine::Emit>,
    pub timeline: Vec<Entry>,
    stored_edits: Vec<String>,
}

impl Run {
    /// Each step is its name and any further keys, such as `pay, on_refusal: fix`. A step `pay` calls `/pay` and is
    /// undone by `/pay/undo`, unless its name ends in `!`: then it has no undo.
    pub fn new(steps: &[&str], payload: &str) -> Self {
        let line = |step: &&str| {
            let name = step.split([',', '!']).next().unwrap();
            if step.contains(", wait:") || step.contains(", try:") || step.contains(", prepare:") {
                return format!("{{ name: {step} }}");
            }
            let run = if step.contains(", run:") { String::new() } else { format!(", run: POST shop/{name}") };
            let has_own = step.contains(", undo:") || step.contains('!');
            let undo = if has_own { String::new() } else { format!(", undo: POST shop/{name}/undo") };
            format!("{{ name: {}{run}{undo} }}", step.replace('!', ""))
        };
        let file = format!("{{ name: order, steps: [{}] }}", steps.iter().map(line).collect::<Vec<_>>().join(", "));
        let flow = Flow::from_content(&Flow::check(file.as_bytes(), None).unwrap().content).unwrap();
        Self::of(flow, payload)
    }

    pub fn of(flow: Flow, payload: &str) -> Self {
        let (id, now) = (WorkflowId(uuid::Uuid::from_u128(7)), Time::UNIX_EPOCH);
        let Decision { workflow, records, .. } =
            machine::start(id, Arc::new(flow), "1042", json(payload), "shop", world(now, Rules::CURRENT));
        let timeline = records.into_iter().map(|record| record.entry).collect();
        Self {
            workflow,
            now,
            rules: Rules::CURRENT,
            replies: ServiceRules::new(),
            sent: Vec::new(),
            emitted: Vec::new(),
            timeline,
            stored_edits: Vec::new(),
        }
    }

    /// The workflow goes through its stored form after every input, as if each came to a new node.
    pub fn give(&mut self, input: Input) -> Result<(), Problem> {
        let Decision { workflow, records, request, emits, .. } = machine::decide(&self.workflow, input, self.world())?;
        for record in records {
            self.stored_edits.extend(record.edit.map(|edit| serde_json::to_string(&edit).unwrap()));
            self.timeline.push(record.entry);
        }
        let edits: Vec<Edit> = self.stored_edits.iter().map(|edit| serde_json::from_str(edit).unwrap()).collect();
        let state = serde_json::from_str(&serde_json::to_string(&workflow.state).unwrap()).unwrap();
        self.workflow = Workflow { state, payload: Payload::new(workflow.payload.first().clone(), edits), ..workflow };
        self.sent.extend(request);
        self.emitted.extend(emits);
        Ok(())
    }

    /// Lets time pass until the workflow is due.
    #[track_caller]
    pub fn wake(&mut self) -> &mut Self {
        self.now = self.now.max(self.workflow.due().expect("nothing is due").at);
        self.give(Input::Due).unwrap();
        self
    }

    /// Makes the next try, and ends it so.
    #[track_caller]
    pub fn answer(&mut self, response: Response) -> &mut Self {
        assert!(self.wake().workflow.is_calling(), "no call was made: {:?}", self.stop());
        self.give(Input::Response(response)).unwrap();
        self
    }

    #[track_caller]
    pub fn finish(&mut self) -> Status {
        while self.workflow.due().is_some() {
            self.answer(status(200));
        }
        self.status()
    }

    pub fn try_action(&mut self, action: Action, patch: Option<&str>, not_applied: bool) -> Result<(), Problem> {
        self.request(ActionRequest { patch: patch.map(json), not_applied, ..self.asking(action) })
    }

    pub fn asking(&self, action: Action) -> ActionRequest {
        ActionRequest::new(action, "ticket 7", self.workflow.state.revision)
    }

    #[track_caller]
    pub fn retry_past_keys(&mut self) -> &mut Self {
        self.request(ActionRequest { past_keys: true, ..self.asking(Action::Retry) }).unwrap();
        self
    }

    pub fn world(&self) -> World<'_> {
        World { replies: &self.replies, ..world(self.now, self.rules) }
    }

    /// The signal that would come next under this name.
    pub fn next_signal(&self, name: &str, body: &str) -> Signal {
        let place = self.workflow.flow.place_of_signal(name);
        let number = place.and_then(|(step, op)| self.workflow.state.call(step, op)).map_or(0, |call| call.next_signal);
        Signal { name: name.into(), number, actor: "carrier".into(), body: json(body), reason: None }
    }

    pub fn signal(&mut self, name: &str, body: &str) -> &mut Self {
        self.give(Input::Signal(self.next_signal(name, body))).unwrap();
        self
    }

    pub fn cancel(&mut self) -> Result<(), Problem> {
        self.give(Input::Cancel(machine::Cancellation {
            actor: "shop".into(),
            reason: "asked".into(),
            by_staff: false,
        }))
    }

    pub fn move_to(&mut self, steps: &[&str]) -> Result<(), Problem> {
        let (request, flow) =
            (ActionRequest { version: Some(2), ..self.asking(Action::Move) }, Self::new(steps, "{}").workflow.flow);
        self.give(Input::Action { actor: "kim".into(), request, flow: Some(flow) })
    }

    pub fn request(&mut self, request: ActionRequest) -> Result<(), Problem> {
        self.give(Input::Action { actor: "kim".to_owned(), request, flow: None })
    }

    #[track_caller]
    pub fn act(&mut self, action: Action) -> &mut Self {
        self.try_action(action, None, false).unwrap();
        self
    }

    pub fn fix(&mut self, patch: &str) -> Result<(), Problem> {
        self.try_action(Action::Retry, Some(patch), false)
    }

    pub fn status(&self) -> Status {
        self.workflow.status()
    }

    pub fn stop(&self) -> Option<Stop> {
        self.workflow.state.stop.clone()
    }

    pub fn in_doubt(&self) -> bool {
        self.workflow.current().unwrap().in_doubt
    }

    pub fn targets(&self) -> Vec<&str> {
        self.sent.iter().map(|request| request.target.as_str()).collect()
    }

    pub fn bodies(&self) -> Vec<&str> {
        self.sent.iter().map(|request| request.body.as_ref().map_or("", Json::as_str)).collect()
    }

    /// A letter for each request, the same for those that share a key.
    pub fn keys(&self) -> String {
        let mut seen = indexmap::IndexSet::new();
        self.sent.iter().map(|request| char::from(b'a' + seen.insert_full(request.key).0 as u8)).collect()
    }
}

fn world(now: Time, rules: Rules) -> World<'static> {
    World { now, rules, replies: NO_SERVICE_RULES, keys_last: &|_| Span::from(14 * DAY) }
}

#[track_caller]
pub fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

pub fn status(status: u16) -> Response {
    Response::Reply(Reply { status, ..Reply::default() })
}

pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Response {
    Response::Reply(Reply { status, body: body.into(), ..Reply::default() })
}

pub fn marked_final(status: u16) -> Response {
    Response::Reply(Reply { status, is_final: true, ..Reply::default() })
}

pub fn retry_after(status: u16, seconds: u64) -> Response {
    Response::Reply(Reply { status, retry_after: Some(Duration::from_secs(seconds)), ..Reply::default() })
}

pub fn fault(fault: Fault) -> Response {
    Response::Fault(fault, "os error".to_owned())
}

pub fn timed_out() -> Response {
    fault(Fault::TimedOut)
}
