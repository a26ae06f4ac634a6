//! Breaks the sink `hook` on purpose.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use strum::{EnumIter, EnumString, IntoStaticStr};

use super::Message;

#[derive(Clone, Copy, Default, PartialEq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SinkHealth {
    #[default]
    Up,
    Down,
    Refusing,
}

#[derive(Clone, Default)]
pub struct Switch {
    pub health: SinkHealth,
    pub refused: BTreeSet<Refused>,
}

/// An order whose messages are refused while the others are taken.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refused {
    pub order: String,
    pub only_topic: Option<&'static str>,
}

impl Switch {
    pub fn set(&mut self, health: SinkHealth) {
        self.health = health;
        if health == SinkHealth::Up {
            self.refused.clear();
        }
    }

    pub fn refuse(&mut self, order: &str, only_topic: Option<&'static str>) {
        self.refused.insert(Refused { order: order.into(), only_topic });
    }

    pub(super) fn turns_away(&self, message: &Message) -> Option<(StatusCode, &'static str)> {
        let covers = |it: &Refused| it.order == message.key && it.only_topic.is_none_or(|topic| topic == message.topic);
        match self.health {
            SinkHealth::Down => Some((StatusCode::SERVICE_UNAVAILABLE, "The sink is switched off in the back office.")),
            SinkHealth::Up if !self.refused.iter().any(covers) => None,
            _ => Some((StatusCode::PAYLOAD_TOO_LARGE, "Refused until the sink is set to up in the back office.")),
        }
    }
}
