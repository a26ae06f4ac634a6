//! The console. Every page is rendered on the server and works by links and forms; in a browser with scripts it is
//! then hydrated, and stays live.

#![recursion_limit = "256"]

#[macro_use]
mod words;

mod accounts;
mod alerts;
mod audit;
#[cfg(feature = "hydrate")]
mod browser;
mod bulk;
mod cases;
mod causes;
mod clock;
mod components;
mod dashboard;
mod fields;
mod filters;
mod flows;
mod forms;
mod idempotency;
mod inbound;
mod live;
mod outbox;
mod pulse;
mod services;
mod settings;
mod shell;
mod viewer;
mod visit;
mod wording;
mod workflows;

pub use ::words::Language;
pub use fields::{Answer, Fields, Rejected};
pub use filters::Filters;
#[cfg(feature = "ssr")]
pub use forms::{FormName, carry_out};
pub use pulse::Pulse;
#[cfg(feature = "ssr")]
pub use shell::document;
pub use viewer::{Theme, Viewer};
pub use visit::Failed;
#[cfg(feature = "ssr")]
pub use visit::Visit;
