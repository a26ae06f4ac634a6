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
use model::action::Action;
use strum::{EnumString, IntoStaticStr, VariantArray};
#[cfg(feature = "ssr")]
pub use submit::act;

/// What a button offers. A fix is a retry with a patch, and marking done begins with a pause unless it is stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Offer {
    Retry,
    Fix,
    MarkDone,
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
            Self::Compensate => Action::Compensate,
            Self::Pause => Action::Pause,
            Self::Resolve => Action::Resolve,
            Self::Move => Action::Move,
        }
    }
}

/// Whether marking done must begin by stopping the retries.
fn pauses_first(story: &super::page::Story) -> bool {
    story
        .situation
        .unavailable
        .iter()
        .any(|it| (it.action, it.why) == (Action::MarkDone, model::action::WhyNot::NotStuck))
}
