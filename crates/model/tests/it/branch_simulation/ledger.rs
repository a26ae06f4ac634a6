//! What the services have done, and the rules that this must keep to.

use std::collections::{BTreeMap, BTreeSet};

use sagadesk_model::{
    flow::Op,
    ids::WorkflowId,
    machine::{Family, Progress, Request, Response, Workflow},
    status::Status,
};
use uuid::Uuid;

use crate::run::{marked_final, reply, status};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Refused,
    Standing,
    Held,
    Final,
    Confirmed,
    /// An undo that overtakes its call leaves this too, so the call does nothing when it comes.
    Undone,
}

/// One step of one branch.
type Place = (WorkflowId, String);

#[derive(Default)]
pub struct Ledger {
    effects: BTreeMap<Uuid, (Place, Effect)>,
    sent: BTreeSet<Uuid>,
    pub is_cancelled: bool,
}

fn is_forward(request: &Request) -> bool {
    request.forward_key.is_none()
}

fn is_within(member: &Workflow, ancestor: WorkflowId) -> bool {
    member.state.branch.as_ref().is_some_and(|branch| branch.ancestors.contains(&ancestor))
}

impl Ledger {
    pub fn note_sent(&mut self, member: &Workflow, request: &Request, family: &Family) {
        let is_new = self.sent.insert(request.key);
        assert!(!(is_forward(request) && is_new && self.is_cancelled), "a forward call began after a cancellation");
        let step = member.current().unwrap().step;
        let under = family.members.values().filter(|other| is_within(other, member.id));
        let mut later = under.filter(|other| other.route()[member.route().len()].0 > step);
        let is_undo = request.target == "/undo";
        assert!(!is_undo || later.all(|it| it.status().has_ended()), "a step was undone before the branches after it");
        if is_forward(request) && is_new {
            let parent = member.state.branch.as_ref().and_then(|branch| branch.parent());
            let has_failed = |parent| family.members[&parent].current_fan().is_some_and(|fan| fan.failed.is_some());
            assert!(!parent.is_some_and(has_failed), "a forward call began after a sibling had failed");
        }
    }

    pub fn serve(&mut self, id: WorkflowId, request: &Request, accepts: bool) -> Response {
        let (place, key) = ((id, request.step.clone()), request.forward_key.unwrap_or(request.key));
        let known = self.effects.get(&key).map(|(_, effect)| *effect);
        let effect = match (request.target.as_str(), known) {
            ("/undo" | "/confirm", _) if !accepts => return status(503),
            ("/undo", Some(Effect::Confirmed | Effect::Final)) => panic!("what was final was undone"),
            ("/undo", _) => Effect::Undone,
            ("/confirm", Some(Effect::Held | Effect::Confirmed)) => Effect::Confirmed,
            ("/confirm", _) => panic!("what was not held was confirmed"),
            (_, Some(effect)) => effect,
            (_, None) if !accepts => Effect::Refused,
            ("/try", None) => Effect::Held,
            ("/final", None) => Effect::Final,
            (_, None) => Effect::Standing,
        };
        self.effects.insert(key, (place.clone(), effect));
        assert!(self.standing().filter(|(other, _)| *other == place).count() <= 1, "an effect was doubled");
        match effect {
            Effect::Refused | Effect::Undone if is_forward(request) => marked_final(422),
            _ => reply(200, r#"{"id": 7}"#),
        }
    }

    fn standing(&self) -> impl Iterator<Item = &(Place, Effect)> {
        self.effects.values().filter(|(_, effect)| !matches!(effect, Effect::Refused | Effect::Undone))
    }

    pub fn check_the_end(&self, family: &Family) {
        let root = &family.members[0];
        assert!(family.members.values().all(|it| it.status().has_ended()), "a branch outlived its workflow");
        assert!(family.is_tidy(), "mail or a mark is left");
        assert!(!self.is_cancelled || root.status() == Status::Compensated, "a cancellation was not heeded");
        for ((id, step), effect) in self.standing() {
            assert_eq!(family.members[id].status(), Status::Completed, "{step} stands in a branch that was undone");
            assert_eq!(root.status(), Status::Completed, "{step} stands in a workflow that was undone");
            assert_ne!(*effect, Effect::Held, "{step} was never confirmed");
        }
        for member in family.members.values().filter(|member| member.status() == Status::Completed) {
            assert_eq!(root.status(), Status::Completed);
            for (index, step) in member.flow.steps.iter().enumerate() {
                let run = member.state.call(index, Op::Run).expect("a step of a completed branch was never reached");
                let stands = self.standing().any(|(place, _)| *place == (member.id, step.name.clone()));
                assert!(stands || step.fork.is_some() || run.progress == Progress::Skipped, "an effect was lost");
                if let Some(fan) = member.fan(index).filter(|_| step.kind == sagadesk_model::flow::Kind::ForEach) {
                    let is_done =
                        |number| family.members[&member.id.of_branch(index, number)].status() == Status::Completed;
                    let wanted: Vec<_> = (0..fan.stages.len()).map(|it| is_done(it).then_some(it + 1)).collect();
                    let collected = member.payload.now().field(&step.name).unwrap();
                    assert_eq!(collected.as_str(), serde_json::to_string(&wanted).unwrap());
                }
            }
        }
    }
}
