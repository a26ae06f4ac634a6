//! Random flows under lost, late and repeated replies and signals, crashes, outages, timers, cancellations and people.

mod answer;
mod flows;
mod people;
mod services;

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::{
    machine::{Call, Fault, Input, Pause, Request, Response},
    time::Time,
};
use services::Services;

use crate::run::{Run, fault, json, reply, status, timed_out};

struct Simulation {
    random: SmallRng,
    run: Run,
    services: Services,
    /// Requests that are still somewhere in the network.
    strays: Vec<Request>,
    outages: Vec<Pause>,
    /// The last outage came when a wait for an answer had run out. The time to fix gets it when the call is next read.
    owes_outage: bool,
    /// What a person saw when they last looked.
    seen: Option<people::Seen>,
}

impl Simulation {
    fn give(&mut self, input: Input) {
        self.run.give(input).unwrap();
        self.services.observe(&mut self.run);
    }

    fn serve(&mut self, request: &Request, accepts: bool) -> Response {
        let response = self.services.serve(request, accepts, &self.run);
        self.services.check_the_answer(&self.run);
        response
    }

    /// Lets the workflow do what is due. With `has_faults`, anything may happen to it.
    fn advance(&mut self, has_faults: bool) {
        if (!has_faults || self.random.random_bool(0.6)) && self.signal(has_faults) {
            return self.services.observe(&mut self.run);
        }
        let Some(due) = self.run.workflow.due().map(|due| due.at) else { return };
        self.run.now = self.run.now.max(due);
        self.give(Input::Due);
        let Some(request) = self.run.sent.last().filter(|_| self.run.workflow.is_calling()).cloned() else { return };
        if request.target.starts_with("/poll") {
            return self.poll(&request, has_faults);
        }
        self.services.note_sent(&request, &self.run);
        if has_faults && self.random.random_bool(0.02) {
            self.cancel();
        }
        let accepts = !has_faults || self.random.random_bool(0.85);
        let input = match if has_faults { self.random.random_range(0..15) } else { 14 } {
            0 => Input::Response(fault(Fault::NoConnection)),
            1 => Input::Response(status(*[303, 400, 401, 409, 429, 502].choose(&mut self.random).unwrap())),
            lost @ 2..=5 => {
                if lost % 2 == 0 {
                    self.serve(&request, accepts);
                }
                self.strays.push(request);
                if lost < 4 { Input::Response(timed_out()) } else { Input::Orphaned }
            }
            6 => match self.serve(&request, accepts) {
                Response::Reply(done) if done.status == 200 => Input::Response(reply(200, "<html>")),
                refusal => Input::Response(refusal),
            },
            _ => Input::Response(self.serve(&request, accepts)),
        };
        self.give(input);
        // A reply that comes again, or after its node was replaced.
        if has_faults && self.random.random_bool(0.1) {
            self.give(Input::Response(status(200)));
        }
    }

    /// Sends the signal that is listened for, twice, and returns whether it was taken. With `has_faults` it may say
    /// "not yet", or tell of an earlier key.
    fn signal(&mut self, has_faults: bool) -> bool {
        let workflow = &self.run.workflow;
        let Some((name, call)) = workflow.awaited().zip(workflow.current()) else { return false };
        let is_late = has_faults && call.key > 0 && self.random.random_bool(0.3);
        let key = workflow.key_of(&Call { key: call.key - u32::from(is_late), ..call.clone() });
        let body = match self.services.state_of(key) {
            _ if workflow.step(call).wait.is_some() => r#"{"id": "from a signal", "total": 0}"#.to_owned(),
            Some(_) if has_faults && self.random.random_bool(0.3) => Services::body(key, "PENDING"),
            Some(state) if call.in_doubt && (call.is_pending() || has_faults) => Services::body(key, state),
            _ => return false,
        };
        let signal = self.run.next_signal(name, &body);
        let is_taken =
            workflow.takes(&signal, self.run.world()) && (has_faults || call.key == 0 || !body.contains("FAILED"));
        for _ in 0..2 * usize::from(is_taken) {
            self.run.give(Input::Signal(signal.clone())).unwrap();
        }
        is_taken
    }

    fn poll(&mut self, request: &Request, has_faults: bool) {
        let key = request.forward_key.unwrap();
        assert!(["1042", &key.to_string()].contains(&&request.target[6..]), "a poll got another call's value");
        let input = match (if has_faults { self.random.random_range(0..8) } else { 7 }, self.services.state_of(key)) {
            (0, _) => Input::Orphaned,
            (1, _) => Input::Response(status(*[400, 409, 429, 502].choose(&mut self.random).unwrap())),
            (_, None) => Input::Response(status(404)),
            (2..4, _) => Input::Response(reply(200, Services::body(key, "PENDING"))),
            (_, Some(state)) => Input::Response(reply(200, Services::body(key, state))),
        };
        self.give(input);
    }

    fn disturb(&mut self) {
        match self.random.random_range(0..50) {
            0..3 => {
                let passed = self.a_while();
                self.run.now += passed;
            }
            3..7 if !self.strays.is_empty() => {
                let stray = self.strays.swap_remove(self.random.random_range(0..self.strays.len()));
                self.serve(&stray, true);
            }
            7..10 => self.go_down(),
            10 => self.cancel(),
            11..16 => self.look(),
            16..26 => self.act(),
            _ => self.advance(true),
        }
    }

    fn a_while(&mut self) -> Duration {
        Duration::from_secs(*[2, 20, 200, 20 * 86_400].choose(&mut self.random).unwrap())
    }

    /// Every node is down for a while. A node that reads the workflow afterwards knows of every outage so far.
    fn go_down(&mut self) {
        if self.owes_outage {
            self.run.workflow.allow_for(&self.outages, self.run.now);
        }
        let (from, left) = (self.run.now, self.deadline().map(|deadline| deadline - self.run.now));
        let is_pending = self.run.workflow.current().is_some_and(Call::is_pending);
        self.owes_outage = is_pending && left.is_some_and(|left| left.num_milliseconds() <= 0);
        let length = self.a_while();
        self.run.now += length;
        self.outages.push(Pause { until: Some(self.run.now), ..Pause::of_everything_from(from) });
        self.run.workflow.allow_for(&self.outages, self.run.now);
        if left.is_some_and(|left| left.num_milliseconds() > 0) {
            assert_eq!(
                self.deadline().map(|deadline| deadline - self.run.now),
                left,
                "an outage counted against a deadline"
            );
        }
    }

    fn deadline(&self) -> Option<Time> {
        let call = self.run.workflow.current()?;
        call.waits_until().or(call.deadline)
    }

    fn cancel(&mut self) {
        self.services.is_cancelled |= self.run.cancel().is_ok();
        self.services.observe(&mut self.run);
    }
}

fn simulate(seed: u64) -> Run {
    let mut random = SmallRng::seed_from_u64(seed);
    let run = Run::of(flows::random(&mut random), r#"{"yes": true, "no": false, "order": 1042, "total": 39000}"#);
    let mut it = Simulation {
        random,
        services: Services::default(),
        run,
        strays: Vec::new(),
        outages: Vec::new(),
        owes_outage: false,
        seen: None,
    };
    it.services.totals.push(json("39000"));
    for _ in 0..it.random.random_range(0..40) {
        it.disturb();
        it.services.check_the_answer(&it.run);
    }
    for turn in 0.. {
        if it.run.workflow.due().is_none() {
            break;
        }
        assert!(turn < 50, "it neither ends nor is stuck once the faults have stopped");
        it.advance(false);
    }
    assert!(it.run.status().has_ended() || it.run.stop().is_some(), "nothing is due, yet it is not stuck");
    for stray in std::mem::take(&mut it.strays) {
        it.serve(&stray, true);
    }
    it.services.check_the_end(&it.run);
    it.services.check_the_answer(&it.run);
    it.run
}

#[test]
fn the_rules_that_keep_money_safe_hold_and_every_workflow_ends_or_is_stuck() {
    let endings = crate::seeds::endings(|seed| simulate(seed).status());
    let seeds: usize = endings.values().sum();
    assert!(endings.len() == 3 && endings.values().all(|count| *count > seeds / 20), "too few of some ending");
}
