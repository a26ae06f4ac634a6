//! Cancellations.

use sagadesk_model::{action::Action, machine::Input, problem::ProblemKind, status::Status};

use crate::run::{Run, status, timed_out};

fn order() -> Run {
    Run::new(&["pay", "reserve", "ship!"], "{}")
}

#[test]
fn the_call_in_flight_ends_and_is_undone_if_it_may_have_applied() {
    for (answer, undos) in [(status(200), 2), (timed_out(), 2), (status(429), 1)] {
        let mut run = order();
        run.answer(status(200)).wake().cancel().unwrap();
        assert!(run.workflow.is_calling());

        run.give(Input::Response(answer)).unwrap();

        assert_eq!(run.finish(), Status::Compensated);
        assert_eq!(run.targets()[2..], ["/reserve/undo", "/pay/undo"][2 - undos..]);
        assert_eq!(run.cancel(), Ok(()));
    }
}

#[test]
fn it_is_too_late_once_a_step_with_no_undo_may_have_applied() {
    for answer in [status(200), timed_out()] {
        let mut run = order();
        run.answer(status(200)).answer(status(200)).wake();
        assert_eq!(run.cancel().unwrap_err().kind, ProblemKind::Busy);
        run.give(Input::Response(answer)).unwrap();
        assert_eq!(run.cancel().unwrap_err().kind, ProblemKind::TooLate);
    }
}

#[test]
fn a_paused_workflow_is_undone_only_when_its_pause_ends() {
    let mut run = order();
    run.answer(status(200)).act(Action::Pause).cancel().unwrap();
    assert_eq!((run.status(), run.workflow.due().is_none()), (Status::Stuck, true));

    assert_eq!(run.act(Action::Retry).finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/pay", "/pay/undo"]);
}
