//! Which of a workflow and its branches has the next turn.

use model::{
    flow::Op,
    ids::WorkflowId,
    machine::{Input, Workflow},
};
use store::{Error, Result};

use super::{Injected, Play};

impl Play<'_> {
    /// The current call's step, numbered as the flow's leaves. A fork is none.
    pub(super) fn leaf(&self) -> Option<usize> {
        self.leaf_of(&self.workflow)
    }

    fn leaf_of(&self, workflow: &Workflow) -> Option<usize> {
        let step = workflow.current()?.step;
        self.rehearsal.flow.leaves().iter().position(|leaf| leaf.route == workflow.route() && leaf.index == step)
    }

    fn turn_to(&mut self, id: WorkflowId) {
        self.workflow = self.family.members[&id].clone();
    }

    fn has_fault(&self, workflow: &Workflow, wanted: Injected) -> bool {
        self.leaf_of(workflow).is_some_and(|leaf| self.faults.contains(&(leaf, Op::Run, wanted)))
    }

    /// Delivers the mail, and turns to whoever is stuck or first due. Returns false once all have ended.
    pub(super) fn take_turns(&mut self) -> Result<bool> {
        let last = self.workflow.id;
        loop {
            while let Some(&id) = self.family.addressees().first() {
                self.turn_to(id);
                for letter in self.family.letters_for(id) {
                    self.give(Input::Letter(letter))?;
                }
            }
            let members = || self.family.members.values();
            let stuck = members().filter(|it| it.state.stop.is_some()).min_by_key(|it| it.id != last);
            // The call that is to be in flight goes out first, and the refusal that it is to meet comes next.
            let is_racing = self.in_flight.is_some() || self.faults.iter().any(|fault| fault.2 == Injected::InFlight);
            let rank = |it: &Workflow| match (self.has_fault(it, Injected::InFlight), &self.in_flight) {
                (false, None) if is_racing && self.has_fault(it, Injected::Refusal) => 2,
                (is_next, _) => u8::from(!is_next),
            };
            let due = members().filter_map(|it| Some((it.due()?.at.max(self.now), rank(it), it.id)));
            let due = due
                .min_by_key(|(at, rank, _)| (*at, *rank))
                .filter(|(at, ..)| self.in_flight.is_none() || *at <= self.now);
            if let Some(id) = stuck.map(|it| it.id).or(due.map(|(.., id)| id)) {
                self.turn_to(id);
                return Ok(true);
            }
            let Some((id, response)) = self.in_flight.take() else { break };
            self.turn_to(id);
            self.give(Input::Response(response))?;
        }
        self.turn_to(self.workflow.root());
        match self.workflow.status().has_ended() {
            true => Ok(false),
            false => Err(Error::Internal("A rehearsed workflow has neither ended nor anything to do.".to_owned())),
        }
    }
}
