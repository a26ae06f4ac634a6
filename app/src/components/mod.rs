//! The pieces that pages are made of.

mod chart;
mod copy;
mod dialog;
mod disclosure;
mod figures;
mod form;
mod icon;
mod language;
mod live_page;
mod money;
mod outcome;
mod paged;
mod problem;
mod raw_text;
mod reason_dialog;
mod status;
mod table;

pub use chart::{Bar, Column, Series, chart};
pub use copy::CopyButton;
pub use dialog::Dialog;
pub use disclosure::Disclosure;
pub use figures::{Beat, Meter, Stat, number, size};
pub use form::{Answered, Form, FormSender, Hidden, PlainForm, answer, refusal_of, typed};
pub use icon::{Glyph, Icon};
pub use language::LanguageSwitch;
pub use live_page::{Steady, live_page, live_part};
pub use money::{money, sums, uncounted};
pub use outcome::Outcome;
pub use paged::{PAGE_ITEMS, page_of};
pub use problem::{ProblemNote, ProblemPage};
pub use raw_text::inert;
pub use reason_dialog::ReasonDialog;
pub use status::{StatusPill, look_of};
pub use table::{Empty, Table};
