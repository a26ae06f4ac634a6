//! Branches. Each is a workflow of its own, with a parent, so it has its own calls, keys, tries and actions.
//!
//! A parent and its branches share no state. They send each other [`Mail`], which is stored with the decision that sent
//! it and taken exactly once. To its parent a branch is like a hold: it runs forward and rests as done, and is then
//! told to confirm or to undo.

mod begin;
mod child;
mod family;
mod fan;
mod join;
mod mail;
mod parent;

pub use self::{
    child::Branch,
    family::Family,
    fan::{Fan, Stage},
    mail::{Command, Letter, Mail, News, Post, Trouble},
};
use super::Turn;

impl Turn<'_> {
    pub(super) fn take_letter(&mut self, Letter { id, mail }: Letter) {
        self.posts.extend(id.map(Post::Taken));
        // The stored letters that came with a mark may have turned it back already.
        if self.workflow.current().is_none() || (id.is_none() && self.workflow.halted_by().is_empty()) {
            return;
        }
        match mail {
            Mail::Command(command) => self.obey(command),
            Mail::News { step, number, news } => self.hear(step, number, news),
            Mail::Results { step, results } => self.join(step, results),
        }
    }

    /// Runs after every input: moves the branches on, and tells the parent what has changed.
    pub(super) fn tend_family(&mut self) {
        if self.workflow.flow.is_arm || self.workflow.flow.has_forks() {
            while self.steer() {}
            self.tell_parent();
        }
    }
}
