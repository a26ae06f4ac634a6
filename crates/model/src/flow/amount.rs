//! Where a flow's payload has the money that is at stake.

use serde::Deserialize;

use crate::{
    json::{Path, Pattern, Values},
    money::{Money, is_currency},
};

/// A flow's `amount`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amount {
    value: Path,
    currency: Currency,
    /// The value counts the currency's smallest unit, such as cents.
    #[serde(default)]
    minor_units: bool,
}

/// A currency's code, or the path of one.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
enum Currency {
    Code(String),
    At(Path),
}

impl TryFrom<String> for Currency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.starts_with('$') && text.len() > 1 {
            return text.parse().map(Self::At);
        }
        if is_currency(&text) {
            return Ok(Self::Code(text));
        }
        Err(format!("{text:?} is not a currency.\nWrite a code such as KRW, or a path such as $.currency."))
    }
}

impl Amount {
    /// The amount in this payload. `None` if it is missing, or is no number.
    pub fn of(&self, payload: &impl Values) -> Option<Money> {
        let currency = match &self.currency {
            Currency::Code(code) => code.clone(),
            Currency::At(path) => payload.at(path)?.scalar_text()?,
        };
        Money::read(&payload.at(&self.value)?.scalar_text()?, &currency, self.minor_units)
    }

    /// The payload values that it is made of.
    pub fn reads(&self) -> impl Iterator<Item = &Path> {
        let currency = if let Currency::At(path) = &self.currency { Some(path) } else { None };
        [&self.value].into_iter().chain(currency)
    }

    /// Whether one of those values is among these private fields.
    pub fn is_among(&self, private: &[Pattern]) -> bool {
        self.reads().any(|path| private.iter().any(|pattern| pattern.overlaps(path)))
    }
}
