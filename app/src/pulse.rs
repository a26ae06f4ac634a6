//! What the server tells every open page, every two seconds.

use model::{access::Caller, time::Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub now: Time,
    /// Who the session belongs to now. A page that was rendered for anyone else loads again.
    pub user: Option<Caller>,
    pub open_cases: i64,
    pub alerts: Vec<model::view::Alert>,
    pub pauses: Vec<model::view::ServicePause>,
}
