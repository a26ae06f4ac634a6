//! Offering actions, saying what each will do, and carrying one out.

mod approval;
mod bar;
mod dialog;
mod fix;
#[cfg(feature = "ssr")]
mod submit;

pub use approval::ApprovalCard;
#[cfg(feature = "ssr")]
pub use approval::decide;
pub use bar::ActionBar;
pub use dialog::ActionDialog;
use model::{
    action::{Action, WhyNot},
    status::Status,
};
use strum::{EnumString, IntoStaticStr, VariantArray};
#[cfg(feature = "ssr")]
pub use submit::act;

use super::page::Story;

/// What a button offers. A fix is a retry with a patch, and some offers [begin with a pause](pauses_first).
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Offer {
    Retry,
    Fix,
    MarkDone,
    Skip,
    Compensate,
    Pause,
    Resolve,
    Move,
}

impl Offer {
    fn action(self) -> Action {
        match self {
            Self::Retry | Self::Fix => Action::Retry,
            Self::MarkDone => Action::MarkDone,
            Self::Skip => Action::Skip,
            Self::Compensate => Action::Compensate,
            Self::Pause => Action::Pause,
            Self::Resolve => Action::Resolve,
            Self::Move => Action::Move,
        }
    }
}

/// Whether the offer must begin by stopping the workflow, so that what the person then sees or does stays true.
fn pauses_first(offer: Offer, story: &Story) -> bool {
    let is_unavailable =
        |action: Action, why: WhyNot| story.situation.unavailable.iter().any(|it| (it.action, it.why) == (action, why));
    let is_trying = story.situation.watch.is_none() && story.workflow.status != Status::Stuck;
    match offer {
        Offer::MarkDone => is_unavailable(Action::MarkDone, WhyNot::NotStuck),
        Offer::Fix => is_trying && story.current().is_some_and(|call| call.in_doubt),
        Offer::Compensate => {
            let needs_approval = story.situation.needs_approval.contains(&Action::Compensate);
            (is_trying && is_unavailable(Action::Compensate, WhyNot::MaybeNoWayBack))
                || (is_moving(story) && needs_approval)
        }
        _ => false,
    }
}

/// Whether it goes from step to step, so that no revision lasts until a person has given a reason.
fn is_moving(story: &Story) -> bool {
    let is_ours = story.situation.watch.is_none() && story.workflow.parent.is_none();
    story.workflow.status == Status::Running && is_ours && story.situation.wait_until.is_none()
}
