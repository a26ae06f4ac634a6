//! Nested branches under lost, late and repeated replies, slow mail, crashes, timers, cancellations and people.

mod flows;
mod ledger;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ledger::Ledger;
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::{
    action::{Action, ActionRequest},
    flow::NO_SERVICE_RULES,
    ids::WorkflowId,
    machine::{self, Cancellation, Decision, Family, Input, Request, Rules, Stop, Workflow, World},
    problem::Problem,
    status::Status,
    time::{Span, Time},
};

use crate::run::{DAY, json, status, timed_out};

struct Simulation {
    random: SmallRng,
    family: Family,
    ledger: Ledger,
    now: Time,
    in_flight: BTreeMap<WorkflowId, Request>,
    /// Requests that are still somewhere in the network.
    strays: Vec<(WorkflowId, Request)>,
}

fn world(now: Time) -> World<'static> {
    World { now, rules: Rules::CURRENT, replies: NO_SERVICE_RULES, keys_last: &|_| Span::from(1000 * DAY) }
}

impl Simulation {
    /// The workflow goes through its stored form after every input.
    fn give(&mut self, id: WorkflowId, input: Input) -> Result<(), Problem> {
        let Decision { workflow, request, posts, .. } =
            machine::decide(&self.family.members[&id], input, world(self.now))?;
        let state = serde_json::from_str(&serde_json::to_string(&workflow.state).unwrap()).unwrap();
        if let Some(request) = request {
            self.ledger.note_sent(&workflow, &request, &self.family);
            self.in_flight.insert(id, request);
        }
        self.family.store(Workflow { state, ..workflow }, posts, self.now);
        Ok(())
    }

    fn any(&mut self, passes: impl Fn(&Workflow) -> bool) -> Option<WorkflowId> {
        let ids: Vec<WorkflowId> = self.family.members.values().filter(|it| passes(it)).map(|it| it.id).collect();
        ids.choose(&mut self.random).copied()
    }

    /// As a node does, it reads a workflow's mail before it makes that workflow's call.
    fn wake(&mut self, id: WorkflowId) {
        for letter in self.family.letters_for(id) {
            self.give(id, Input::Letter(letter)).unwrap();
        }
        self.give(id, Input::Due).unwrap();
    }

    fn answer(&mut self, id: WorkflowId, has_faults: bool) {
        let request = self.in_flight.remove(&id).unwrap();
        let accepts = !has_faults || self.random.random_bool(0.88);
        let input = match if has_faults { self.random.random_range(0..16) } else { 15 } {
            0 => Input::Response(status(502)),
            lost @ 1..=4 => {
                if lost % 2 == 0 {
                    self.ledger.serve(id, &request, accepts);
                }
                self.strays.push((id, request));
                if lost < 3 { Input::Response(timed_out()) } else { Input::Orphaned }
            }
            _ => Input::Response(self.ledger.serve(id, &request, accepts)),
        };
        self.give(id, input).unwrap();
        if has_faults && self.random.random_bool(0.1) {
            self.give(id, Input::Response(status(200))).unwrap();
        }
    }

    /// Lets one thing happen, and returns whether there was any.
    fn advance(&mut self, has_faults: bool) -> bool {
        let (now, with_mail) = (self.now, self.family.addressees());
        let is_ready =
            |it: &Workflow| it.is_calling() || with_mail.contains(&it.id) || it.due().is_some_and(|due| due.at <= now);
        match self.any(is_ready) {
            Some(id) if self.in_flight.contains_key(&id) => self.answer(id, has_faults),
            Some(id) => self.wake(id),
            None => match self.family.members.values().filter_map(|it| Some(it.due()?.at)).min() {
                Some(next) => self.now = next,
                None => return false,
            },
        }
        true
    }

    fn act(&mut self, id: WorkflowId, action: Action, patch: Option<String>) -> Result<(), Problem> {
        let request = ActionRequest::new(action, "ticket 7", self.family.members[&id].state.revision);
        let request = ActionRequest { patch: patch.as_deref().map(json), ..request };
        self.give(id, Input::Action { actor: "kim".to_owned(), request, flow: None })
    }

    fn disturb(&mut self) {
        match self.random.random_range(0..100) {
            0..2 => self.now += Duration::from_secs(*[2, 40, 700].choose(&mut self.random).unwrap()),
            2..7 if !self.strays.is_empty() => {
                let (id, stray) = self.strays.swap_remove(self.random.random_range(0..self.strays.len()));
                self.ledger.serve(id, &stray, true);
            }
            7 => {
                let cancellation = Cancellation { actor: "shop".into(), reason: "asked".into(), by_staff: false };
                self.ledger.is_cancelled |= self.give(self.family.members[0].id, Input::Cancel(cancellation)).is_ok();
            }
            8..16 => {
                let actions =
                    [Action::Retry, Action::Retry, Action::Pause, Action::Pause, Action::Skip, Action::Compensate];
                let action = *actions.choose(&mut self.random).unwrap();
                if let Some(id) = self.any(|it| !it.status().has_ended()) {
                    let _ = self.act(id, action, None);
                }
            }
            _ => drop(self.advance(true)),
        }
    }

    fn states(&self) -> String {
        let open = self.family.members.values().filter(|it| !it.status().has_ended());
        open.map(|it| format!("\n{}", serde_json::to_string(&it.state).unwrap())).collect()
    }

    /// Once the faults have stopped, an operator gets everything to its end.
    fn finish(&mut self) {
        for turn in 0.. {
            assert!(turn < 5000, "it does not end once the faults have stopped");
            if self.advance(false) {
                continue;
            }
            let root = &self.family.members[0];
            if root.status().has_ended() {
                return;
            }
            assert_eq!(root.status(), Status::Stuck, "nothing is due, yet it is not stuck: {}", self.states());
            let id = self.any(|it| it.state.stop.is_some()).expect("it is stuck, though nothing in it is");
            let member = &self.family.members[&id];
            let is_overruled = member.state.stop == Some(Stop::NoWayBack) && member.current_fan().is_some();
            self.act(id, if is_overruled { Action::MarkDone } else { Action::Retry }, None).unwrap();
        }
    }
}

fn simulate(seed: u64) -> Status {
    let (mut random, now) = (SmallRng::seed_from_u64(seed), Time::UNIX_EPOCH);
    let (flow, id) = (Arc::new(flows::random(&mut random)), WorkflowId(uuid::Uuid::max()));
    let first = machine::start(id, flow, "1042", json(flows::PAYLOAD), "shop", world(now));
    let (family, ledger, in_flight, strays) = Default::default();
    let mut it = Simulation { random, family, ledger, now, in_flight, strays };
    it.family.store(first.workflow, first.posts, now);
    for _ in 0..it.random.random_range(0..120) {
        it.disturb();
    }
    it.finish();
    for (id, stray) in std::mem::take(&mut it.strays) {
        it.ledger.serve(id, &stray, true);
    }
    it.ledger.check_the_end(&it.family);
    it.family.members[0].status()
}

#[test]
fn no_effect_of_a_branch_is_doubled_lost_or_left_standing() {
    let endings = crate::seeds::endings(simulate);
    let seeds: usize = endings.values().sum();
    assert!(endings.len() == 2 && endings.values().all(|count| *count > seeds / 5), "too few of some ending");
}

#[test]
fn compensating_inside_a_branch_that_is_being_left_out_undoes_the_whole_workflow() {
    for seed in [17_932, 39_497] {
        assert_eq!(simulate(seed), Status::Compensated, "seed {seed}");
    }
}
