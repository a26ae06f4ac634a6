//! Random flows under lost, late and repeated replies, crashes, timers and people. `SAGADESK_SEEDS` says how many.

mod flows;
mod services;

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::{
    action::Action,
    machine::{Fault, Input, Request, Response, Signal},
};
use services::Services;

use crate::run::{Run, fault, json, status, timed_out};

struct Simulation {
    random: SmallRng,
    run: Run,
    services: Services,
    /// Requests that are still somewhere in the network.
    strays: Vec<Request>,
}

impl Simulation {
    fn give(&mut self, input: Input) {
        self.run.give(input).unwrap();
        self.services.observe(&mut self.run);
    }

    fn serve(&mut self, request: &Request, accepts: bool) -> Response {
        self.services.serve(request, accepts, &self.run)
    }

    /// Lets the workflow do what is due. With `has_faults`, anything may happen to it.
    fn advance(&mut self, has_faults: bool) {
        let awaited = self.run.workflow.awaited().map(|(name, _)| name.to_owned());
        if let Some(name) = awaited.filter(|_| !has_faults || self.random.random_bool(0.7)) {
            let signal = Signal { name, actor: "carrier".into(), body: json(r#"{"id": "from a signal"}"#) };
            self.give(Input::Signal(signal.clone()));
            return self.give(Input::Signal(signal));
        }
        let Some(due) = self.run.workflow.due().map(|due| due.at) else { return };
        self.run.now = self.run.now.max(due);
        self.give(Input::Due);
        let Some(request) = self.run.sent.last().filter(|_| self.run.workflow.is_calling()).cloned() else { return };
        self.services.note_sent(&request, &self.run);
        let accepts = !has_faults || self.random.random_bool(0.85);
        let input = match if has_faults { self.random.random_range(0..14) } else { 13 } {
            0 => Input::Response(fault(Fault::NoConnection)),
            1 => Input::Response(status(*[400, 401, 409, 429, 502].choose(&mut self.random).unwrap())),
            lost @ 2..=5 => {
                if lost % 2 == 0 {
                    self.serve(&request, accepts);
                }
                self.strays.push(request);
                if lost < 4 { Input::Response(timed_out()) } else { Input::Orphaned }
            }
            _ => Input::Response(self.serve(&request, accepts)),
        };
        self.give(input);
        // A reply that comes again, or after its node was replaced.
        if has_faults && self.random.random_bool(0.1) {
            self.give(Input::Response(status(200)));
        }
    }

    fn disturb(&mut self) {
        match self.random.random_range(0..12) {
            0 => self.run.now += Duration::from_secs(*[2, 20, 200, 20 * 86_400].choose(&mut self.random).unwrap()),
            1 if !self.strays.is_empty() => {
                let stray = self.strays.swap_remove(self.random.random_range(0..self.strays.len()));
                self.serve(&stray, true);
            }
            2 | 3 => self.act(),
            _ => self.advance(true),
        }
    }

    /// People tell the truth: they work by hand, or state that a call was not applied, only when that is so for good.
    fn act(&mut self) {
        use Action::*;
        let action = *[Retry, Retry, Retry, Retry, Pause, Compensate, MarkDone].choose(&mut self.random).unwrap();
        let Some(call) = self.run.workflow.current().cloned() else { return };
        let (step, key) = (self.run.workflow.step(&call).name.clone(), self.run.workflow.key_of(&call));
        let had_no_effect = !self.services.has_applied(key) && !self.strays.iter().any(|stray| stray.key == key);
        let patch = format!(r#"{{"fix": {}, "unclear": true}}"#, self.run.timeline.len());
        let patch = (action == Retry && self.random.random_bool(0.4)).then_some(patch.as_str());
        // Work by hand cannot shut out a call that is still on its way.
        if action == MarkDone && (!had_no_effect || self.strays.iter().any(|stray| stray.step == step)) {
            return;
        }
        let not_applied = had_no_effect && self.random.random_bool(0.5);
        if self.run.try_action(action, patch, not_applied).is_ok() && action == MarkDone {
            self.services.do_by_hand(&step, call.op);
        }
        self.services.observe(&mut self.run);
    }
}

fn simulate(seed: u64) -> Run {
    let mut random = SmallRng::seed_from_u64(seed);
    let run = Run::of(flows::random(&mut random), r#"{"yes": true, "no": false}"#);
    let mut it = Simulation { random, services: Services::default(), run, strays: Vec::new() };
    for _ in 0..it.random.random_range(0..40) {
        it.disturb();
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
    it.run
}

#[test]
fn the_rules_that_keep_money_safe_hold_and_every_workflow_ends_or_is_stuck() {
    let seeds: u64 = std::env::var("SAGADESK_SEEDS").map_or(10_000, |seeds| seeds.parse().unwrap());
    let threads = std::thread::available_parallelism().unwrap().get();
    let ending = |seed| {
        std::panic::catch_unwind(|| simulate(seed).status()).unwrap_or_else(|_| panic!("seed {seed} breaks that rule"))
    };
    let share = |first: usize| {
        std::thread::spawn(move || (first as u64..seeds).step_by(threads).map(ending).collect::<Vec<_>>())
    };
    let mut endings = std::collections::BTreeMap::new();
    for status in (0..threads).map(share).collect::<Vec<_>>().into_iter().flat_map(|share| share.join().unwrap()) {
        *endings.entry(status).or_insert(0) += 1;
    }
    println!("{seeds} seeds: {endings:?}");
    assert!(endings.len() == 3 && endings.values().all(|count| *count > seeds / 20), "too few of some ending");
}
