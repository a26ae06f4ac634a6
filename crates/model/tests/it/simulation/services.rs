//! Services that keep to the participant's rules, and the checks of what they were asked.

use std::collections::{HashMap, hash_map::Entry};

use sagadesk_model::{
    flow::{NeedsApproval, Op, Step, When},
    json::{Json, Path},
    machine::{Call, EntryKind, Phase, Progress, Request, Response},
    status::Status,
    time::Time,
};
use uuid::Uuid;

use crate::run::{Run, marked_final, reply};

#[derive(Default)]
pub struct Services {
    /// For each key, what came with it first.
    requests: HashMap<Uuid, String>,
    /// Whether each key was accepted. An undo that comes first refuses its call's key.
    answers: HashMap<Uuid, bool>,
    pub effects: HashMap<String, Effect>,
    has_confirmed: bool,
    has_undone: bool,
    /// The totals that the caller sent or a person typed, and those of them that nobody approved.
    pub totals: Vec<Json>,
    pub unapproved_totals: Vec<Json>,
    pub is_cancelled: bool,
}

#[derive(Debug)]
pub struct Effect {
    /// None if it was made by hand.
    pub key: Option<Uuid>,
    pub made_at: Time,
    pub settled: Option<Op>,
}

fn op_of(request: &Request) -> Op {
    serde_json::from_value(request.target.split('/').nth(1).into()).unwrap()
}

fn value_in(request: &Request, name: &str) -> Option<Json> {
    request.body.as_ref()?.at(&Path::member(name))
}

impl Services {
    pub fn has_applied(&self, key: Uuid) -> bool {
        self.answers.get(&key) == Some(&true)
    }

    /// How the call with this key has ended, if it has arrived.
    pub fn state_of(&self, key: Uuid) -> Option<&'static str> {
        self.answers.get(&key).map(|is_accepted| if *is_accepted { "DONE" } else { "FAILED" })
    }

    pub fn body(key: Uuid, state: &str) -> String {
        format!(r#"{{"id": "{key}", "state": "{state}", "total": 0, "order": 7}}"#)
    }

    /// What the coordinator may send, whether or not it arrives.
    pub fn note_sent(&mut self, request: &Request, run: &Run) {
        let (op, bytes) =
            (op_of(request), format!("{:?}", (&request.target, &request.body, &request.headers, request.forward_key)));
        assert_eq!(
            *self.requests.entry(request.key).or_insert(bytes.clone()),
            bytes,
            "one key was sent with two requests"
        );
        let said = |kind: EntryKind| {
            run.timeline.iter().any(|entry| {
                entry.kind == kind && entry.step.as_ref() == Some(&request.step) && entry.detail.op == Some(op)
            })
        };
        assert!(
            !said(EntryKind::Done) && !said(EntryKind::Undone) && !said(EntryKind::MarkDone),
            "a finished call was made again"
        );
        assert!(op != Op::Check || self.effects.is_empty(), "a check came after a step");
        let steps = &run.workflow.flow.steps;
        let is_final = |name: &String| steps.iter().any(|step| step.name == *name && step.is_irreversible());
        let has_shipped = self.effects.keys().any(is_final);
        assert!(op != Op::Undo || !has_shipped, "an undo was sent after a step with no undo");
        // An optional step with no undo that was skipped in doubt is a point of no return too.
        let is_left_in_doubt = |call: &Call| call.progress == Progress::Skipped && call.in_doubt && call.op == Op::Run;
        let may_have_shipped =
            run.workflow.state.calls.iter().any(|it| is_left_in_doubt(it) && is_final(&steps[it.step].name));
        let is_first_try = run.workflow.current().is_some_and(|call| call.tries == 1);
        if op == Op::Run && is_final(&request.step) && !has_shipped && !may_have_shipped && is_first_try {
            for (step, hold) in steps.iter().filter_map(|step| {
                Some((step, self.effects.get(&step.name).filter(|hold| hold.key.is_some() && hold.settled.is_none())?))
            }) {
                assert!(
                    step.hold_for.is_none_or(|span| span.after(hold.made_at) > run.now),
                    "a step with no undo ran on a lapsed hold"
                );
            }
        }
        assert!(!self.is_cancelled || op == Op::Undo, "a forward call started after a cancellation");
        if let Some(total) = value_in(request, "total") {
            assert!(self.totals.contains(&total), "a reply or a signal changed the total");
            let is_marked = |step: &Step| match step.approval {
                NeedsApproval::If(_) => total.as_str().len() < 4,
                ref fixed => *fixed == NeedsApproval::Always,
            };
            let needs_approval = op == Op::Run && steps.iter().any(|step| step.name == request.step && is_marked(step));
            assert!(!(needs_approval && self.unapproved_totals.contains(&total)), "a total got past its approval");
        }
        self.note_decision(op, run);
    }

    /// The `id` that a step's reply has, which a person can look up at the service.
    pub fn id_of(&self, step: &str) -> String {
        self.effects.get(step).and_then(|effect| effect.key).map_or("none".to_owned(), |key| key.to_string())
    }

    fn note_decision(&mut self, op: Op, run: &Run) {
        self.has_confirmed |= op == Op::Confirm;
        self.has_undone |= op == Op::Undo && run.workflow.state.phase != Phase::Forward;
        assert!(!(self.has_confirmed && self.has_undone), "one workflow both confirmed and cancelled");
        let is_decided = run.timeline.iter().any(|entry| entry.kind == EntryKind::Confirming);
        assert!(op != Op::Confirm || is_decided, "a confirm went out before its decision was recorded");
    }

    pub fn observe(&mut self, run: &mut Run) {
        for emit in std::mem::take(&mut run.emitted) {
            if let Some(key) = emit.key {
                assert!(!self.is_cancelled || emit.topic == "undo", "a forward call started after a cancellation");
                let request = Request {
                    service: String::new(),
                    method: Default::default(),
                    target: format!("/{}", emit.topic),
                    headers: Vec::new(),
                    body: Some(emit.payload),
                    step: emit.step,
                    key,
                    forward_key: emit.forward_key,
                    timeout: Default::default(),
                    reads_headers: Vec::new(),
                };
                self.serve(&request, emit.topic == "undo" || !run.timeline.len().is_multiple_of(4), run);
                continue;
            }
            self.note_decision(Op::Confirm, run);
            assert_eq!(self.effects[&emit.step].key, emit.forward_key);
            self.settle(&emit.step, Op::Confirm);
        }
    }

    fn settle(&mut self, step: &str, op: Op) {
        if let Some(effect) = self.effects.get_mut(step) {
            assert_eq!(effect.settled.replace(op), None, "{step} was settled twice");
        }
    }

    fn apply(&mut self, step: &str, key: Option<Uuid>, made_at: Time) {
        let before = self.effects.insert(step.to_owned(), Effect { key, made_at, settled: None });
        assert!(before.is_none(), "{step} had its effect twice");
    }

    pub fn do_by_hand(&mut self, step: &str, op: Op) {
        match op {
            Op::Check => {}
            Op::Run => self.apply(step, None, Time::default()),
            Op::Confirm | Op::Undo => self.settle(step, op),
        }
    }

    pub fn serve(&mut self, request: &Request, accepts: bool, run: &Run) -> Response {
        let op = op_of(request);
        if let Entry::Vacant(answer) = self.answers.entry(request.key) {
            answer.insert(accepts);
            match (op, request.forward_key.filter(|_| accepts)) {
                (Op::Run, _) if accepts => self.apply(&request.step, Some(request.key), run.now),
                (_, Some(forward)) if *self.answers.entry(forward).or_insert(false) => {
                    let step = run.workflow.flow.steps.iter().find(|step| step.name == request.step).unwrap();
                    let in_path = request.target.split('/').nth(2).filter(|id| *id != "1042").map(|id| Json::of(&id));
                    // A step that saves no id is sent the one that an earlier step saved, as part of the order.
                    let saves_id = step.saved_names(Op::Run).next().is_some();
                    let id = in_path.or(value_in(request, "id").filter(|_| saves_id));
                    assert!(id.is_none_or(|id| id == Json::of(&forward)), "a call got another step's value");
                    self.settle(&request.step, op);
                }
                _ => {}
            }
        }
        let step = run.workflow.flow.steps.iter().find(|step| step.name == request.step).unwrap();
        match self.answers[&request.key] {
            _ if step.pending(op).is_some() && request.key.as_bytes()[0] < 192 => {
                reply(200, Self::body(request.key, "PENDING"))
            }
            true => reply(200, Self::body(request.key, "DONE")),
            false => marked_final(422),
        }
    }

    pub fn check_the_end(&self, run: &Run) {
        for (index, step) in run.workflow.flow.steps.iter().enumerate().filter(|(_, step)| step.wait.is_none()) {
            let is_skipped = matches!(&step.when, Some(When::Flag(path)) if path.root() == Some("no"));
            let may_be_left_out = step.optional || matches!(step.when, Some(When::Holds(_)));
            let left_out = run.workflow.state.call(index, Op::Run).filter(|run| run.progress == Progress::Skipped);
            let settled = self.effects.get(&step.name).map(|effect| effect.settled);
            match run.status() {
                Status::Completed if is_skipped => assert_eq!(settled, None, "a skipped step ran"),
                Status::Completed if may_be_left_out && left_out.is_some() => {
                    let is_told = step.call(Op::Undo).is_none() && left_out.is_some_and(|run| run.in_doubt);
                    assert!(
                        is_told || settled.is_none_or(|op| op == Some(Op::Undo)),
                        "skipped, though {} stands",
                        step.name
                    );
                }
                Status::Completed => assert_eq!(
                    settled,
                    Some(step.confirm.as_ref().map(|_| Op::Confirm)),
                    "completed without {}",
                    step.name
                ),
                Status::Compensated if step.is_irreversible() => {
                    assert_eq!(settled, None, "compensated, though {} stands", step.name)
                }
                Status::Compensated if step.call(Op::Undo).is_some() => {
                    assert!(settled.is_none_or(|op| op == Some(Op::Undo)), "compensated, though {} stands", step.name);
                }
                _ => {}
            }
        }
    }
}
