//! Who hears of what: checking levels, teams and approvers against the sinks and hours that are declared.

use model::{
    escalation::{Levels, Names},
    json,
    time::Time,
};
use serde::Deserialize;

use crate::{Config, place};

/// How and when some people are reached.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    #[serde(default)]
    pub notify: Names,
    /// The name of their working hours.
    pub hours: Option<String>,
}

impl Config {
    /// The first moment at or after `at` that is in the named working hours. A stored flow may name hours that are no
    /// longer declared, and then nothing waits for them.
    pub fn opening(&self, hours: &str, at: Time) -> Time {
        self.hours.get(hours).map_or(at, |hours| hours.opening(at))
    }

    pub(crate) fn check_people(&self) -> Result<(), (json::Path, String)> {
        self.check_reach(&self.alerts.notify, None, &["alerts", "notify"])?;
        for (name, team) in &self.teams {
            self.check_reach(&team.notify, team.hours.as_deref(), &["teams", name])?;
        }
        self.approvers.iter().try_for_each(|it| self.check_reach(&it.notify, it.hours.as_deref(), &["approvers"]))?;
        self.check_levels(&self.escalation)
    }

    pub(crate) fn check_levels(&self, levels: &Levels) -> Result<(), (json::Path, String)> {
        levels.all().iter().try_for_each(|it| self.check_reach(&it.notify, it.hours.as_deref(), &["escalation"]))
    }

    fn check_reach(&self, notify: &Names, hours: Option<&str>, at: &[&str]) -> Result<(), (json::Path, String)> {
        if let Some(name) = hours.filter(|name| !self.hours.contains_key(*name)) {
            return Err((place(at), format!("there are no hours {name:?}.\nDeclare them under `hours`.")));
        }
        notify.0.iter().try_for_each(|sink| self.check_sink_name(sink, at))
    }
}
