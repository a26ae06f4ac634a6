//! Random faults and actions against a service that stores its answer for each key.

use std::collections::HashMap;

use proptest::prelude::*;
use sagadesk_model::{
    action::Action,
    machine::{Input, Request},
    status::Status,
};
use uuid::Uuid;

use crate::run::{Run, marked_final, status, timed_out};

#[derive(Clone, Copy, Debug)]
enum Event {
    /// The try reaches the service, which would accept or refuse a new key.
    Served {
        accepts: bool,
    },
    ReplyLost {
        accepts: bool,
    },
    NodeDied {
        accepts: bool,
    },
    /// A gateway answers in the service's place.
    Gateway(u16),
    Act(Action),
    Fix,
}

fn event() -> impl Strategy<Value = Event> {
    let accepts = || prop::bool::weighted(0.75);
    prop_oneof![
        6 => accepts().prop_map(|accepts| Event::Served { accepts }),
        2 => accepts().prop_map(|accepts| Event::ReplyLost { accepts }),
        1 => accepts().prop_map(|accepts| Event::NodeDied { accepts }),
        3 => prop::sample::select(&[400, 401, 409, 429, 502][..]).prop_map(Event::Gateway),
        2 => Just(Event::Act(Action::Retry)),
        1 => prop::sample::select(&[Action::Pause, Action::Compensate][..]).prop_map(Event::Act),
        1 => Just(Event::Fix),
    ]
}

#[derive(Default)]
struct Service {
    /// For each key, the body that came with it and whether it was accepted.
    answers: HashMap<Uuid, (String, bool)>,
    applied: Vec<(String, Uuid)>,
    undone: Vec<Uuid>,
}

impl Service {
    fn serve(&mut self, request: &Request, accepts: bool) -> bool {
        let body = format!("{:?}", request.body);
        if let Some((first_body, accepted)) = self.answers.get(&request.key) {
            assert_eq!(*first_body, body, "one key was sent with two bodies");
            return *accepted;
        }
        self.answers.insert(request.key, (body, accepts));
        match request.forward_key {
            Some(key) if accepts => self.undone.push(key),
            None if accepts => self.applied.push((request.step.clone(), request.key)),
            _ => {}
        }
        accepts
    }
}

fn play(run: &mut Run, service: &mut Service, event: Event) {
    let input = match event {
        Event::Act(action) => return drop(run.try_action(action, None, false)),
        Event::Fix => return drop(run.fix(&format!(r#"{{"fix":{}}}"#, run.timeline.len()))),
        _ if run.workflow.due().is_none() || !run.wake().workflow.is_calling() => return,
        Event::Gateway(code) => Input::Response(status(code)),
        Event::Served { accepts } | Event::ReplyLost { accepts } | Event::NodeDied { accepts } => {
            let accepted = service.serve(run.sent.last().unwrap(), accepts);
            match event {
                Event::NodeDied { .. } => Input::Orphaned,
                Event::ReplyLost { .. } => Input::Response(timed_out()),
                _ => Input::Response(marked_final(if accepted { 200 } else { 422 })),
            }
        }
    };
    run.give(input).unwrap();
}

proptest! {
    #[test]
    fn no_effect_happens_twice_and_a_workflow_ends_all_done_or_all_undone(
        events in prop::collection::vec(event(), 0..40),
    ) {
        let steps = ["a, on_refusal: fix", "b, on_refusal: fix, fix_within: 3s, on_deadline: undo", "c", "d!"];
        let (mut run, mut service) = (Run::new(&steps, "{}"), Service::default());
        let mended = [Event::Act(Action::Retry), Event::Served { accepts: true }].repeat(12);
        for event in events.into_iter().chain(mended) {
            play(&mut run, &mut service, event);
        }

        let applied: String = service.applied.iter().map(|(step, _)| step.as_str()).collect();
        if run.status() == Status::Completed {
            prop_assert_eq!((applied.as_str(), service.undone.len()), ("abcd", 0));
        } else {
            prop_assert_eq!(run.status(), Status::Compensated);
            prop_assert!("abc".starts_with(&applied), "applied {}", applied);
            service.undone.retain(|undone| service.applied.iter().any(|(_, key)| key == undone));
            prop_assert!(service.applied.iter().rev().map(|(_, key)| key).eq(&service.undone));
        }
    }
}
