use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoStaticStr};

/// The test cards that the payments service knows.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Card {
    Valid,
    Declined,
    NoRefunds,
    Stolen,
    StolenNoRefunds,
}

impl Card {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_stolen(self) -> bool {
        matches!(self, Self::Stolen | Self::StolenNoRefunds)
    }

    pub fn fails_refunds(self) -> bool {
        matches!(self, Self::NoRefunds | Self::StolenNoRefunds)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Valid => "Valid",
            Self::Declined => "Declined",
            Self::NoRefunds => "Valid, but refunds fail",
            Self::Stolen => "Stolen: charged, then refunded",
            Self::StolenNoRefunds => "Stolen, and refunds fail",
        }
    }
}
