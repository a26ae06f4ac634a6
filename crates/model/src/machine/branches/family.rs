//! A workflow and its branches in memory, for a rehearsal or a simulation, which have no database.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Letter, Mail, Post};
use crate::{
    ids::WorkflowId,
    json::Json,
    machine::{Decision, Workflow},
    time::Time,
};

/// Does with each decision's posts what the store does.
#[derive(Default)]
pub struct Family {
    /// In the order in which they began.
    pub members: IndexMap<WorkflowId, Workflow>,
    mail: BTreeMap<i64, (WorkflowId, Mail)>,
    sent: i64,
    results: BTreeMap<WorkflowId, Json>,
    halted: BTreeSet<WorkflowId>,
}

impl Family {
    /// Keeps the workflow as a decision left it, and carries its posts out.
    pub fn store(&mut self, workflow: Workflow, posts: Vec<Post>, now: Time) {
        let id = workflow.id;
        self.members.insert(id, workflow.clone());
        for post in posts {
            match post {
                Post::Begin { step, numbers } => {
                    for Decision { workflow, posts, .. } in workflow.begin_branches(step, &numbers, now) {
                        self.store(workflow, posts, now);
                    }
                }
                Post::Send { to, mail } => self.send(to, mail),
                Post::Leave(result) => drop(self.results.insert(id, result)),
                Post::Gather { step } => {
                    let numbers = 0..workflow.fan(step).map_or(0, |fan| fan.stages.len());
                    let left = |number| Some((number, self.results.get(&id.of_branch(step, number))?.clone()));
                    self.send(id, Mail::Results { step, results: Some(numbers.filter_map(left).collect()) });
                }
                Post::Halt { id, is_halted: true } => drop(self.halted.insert(id)),
                Post::Halt { id, is_halted: false } => drop(self.halted.remove(&id)),
                Post::Taken(letter) => drop(self.mail.remove(&letter)),
            }
        }
    }

    fn send(&mut self, to: WorkflowId, mail: Mail) {
        self.sent += 1;
        self.mail.insert(self.sent, (to, mail));
    }

    /// What a member is to be given before its next call.
    pub fn letters_for(&self, id: WorkflowId) -> Vec<Letter> {
        let stored = self.mail.iter().filter(|(_, (to, _))| *to == id);
        let letters = stored.map(|(id, (_, mail))| Letter { id: Some(*id), mail: mail.clone() });
        let is_halted = self.members[&id].halted_by().iter().any(|ancestor| self.halted.contains(ancestor));
        letters.chain(is_halted.then_some(Letter::HALT)).collect()
    }

    /// The members that have mail and no call in flight, in the order of their oldest.
    pub fn addressees(&self) -> Vec<WorkflowId> {
        let all: indexmap::IndexSet<WorkflowId> = self.mail.values().map(|(to, _)| *to).collect();
        all.into_iter().filter(|id| !self.members[id].is_calling()).collect()
    }

    /// Whether any mail or mark is left.
    pub fn is_tidy(&self) -> bool {
        self.mail.is_empty() && self.halted.is_empty()
    }
}
