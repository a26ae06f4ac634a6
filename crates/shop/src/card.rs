use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoStaticStr};

/// The test cards that the payments service knows. A payload has a card's token, since its bare name would be taken
/// out of an error such as `CardDeclined`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Card {
    #[serde(rename = "tok-valid", alias = "valid")]
    Valid,
    #[serde(rename = "tok-declined", alias = "declined")]
    Declined,
    #[serde(rename = "tok-no-refunds", alias = "no-refunds")]
    NoRefunds,
    #[serde(rename = "tok-stolen", alias = "stolen")]
    Stolen,
    #[serde(rename = "tok-stolen-no-refunds", alias = "stolen-no-refunds")]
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
