//! Exact amounts of money. No float ever holds one, and two currencies are never added together.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The most digits that a [`Decimal`] has after its point.
const FRACTION_DIGITS: u32 = 12;
/// The most digits that one workflow's amount has before its point. This leaves room to add a hundred million of them.
const WHOLE_DIGITS: u32 = 18;

/// An exact decimal number. In JSON it is text, such as `"12.5"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Decimal(i128);

impl Decimal {
    /// A number as JSON writes one, divided by ten to the power of `shift`. `None` if a digit would be lost.
    fn read(text: &str, shift: u32) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}");
        if whole.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let significant = digits.trim_end_matches('0');
        if significant.is_empty() {
            return Some(Self(0));
        }
        let zeros = (digits.len() - significant.len()) as i64;
        let power = exponent + zeros - fraction.len() as i64 + i64::from(FRACTION_DIGITS) - i64::from(shift);
        let size = significant.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(power.try_into().ok()?)?)?;
        Some(Self(if text.starts_with('-') { -size } else { size }))
    }

    /// The number with at least this many digits after its point. It is never rounded.
    pub fn with_digits(self, least: usize) -> String {
        let (size, one) = (self.0.unsigned_abs(), 10_u128.pow(FRACTION_DIGITS));
        let fraction = format!("{:0width$}", size % one, width = FRACTION_DIGITS as usize);
        let fraction = format!("{:0<least$}", fraction.trim_end_matches('0'));
        let sign = if self.0 < 0 { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{}{point}{fraction}", size / one)
    }
}

impl FromStr for Decimal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::read(text, 0).ok_or_else(|| format!("{text:?} is not a decimal number that can be held exactly."))
    }
}

impl TryFrom<String> for Decimal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Decimal> for String {
    fn from(number: Decimal) -> Self {
        number.to_string()
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_digits(0))
    }
}

/// An amount in one currency.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Money {
    /// An exact decimal, in whole units such as dollars.
    #[schema(value_type = String, example = "12.5")]
    pub value: Decimal,
    /// Three capital letters, such as KRW.
    pub currency: String,
}

impl Money {
    /// One workflow's amount, from the texts in its payload. `None` unless they are a number within the limits and a
    /// currency's code.
    pub fn read(value: &str, currency: &str, is_in_minor_units: bool) -> Option<Self> {
        let currency = is_currency(currency).then(|| currency.to_ascii_uppercase())?;
        let value = Decimal::read(value, if is_in_minor_units { minor_digits(&currency) } else { 0 })?;
        (value.0.abs() < 10_i128.pow(WHOLE_DIGITS + FRACTION_DIGITS)).then_some(Self { value, currency })
    }

    /// An amount or a sum, from the columns that hold it.
    pub fn from_columns(value: Option<&str>, currency: Option<&str>) -> Option<Self> {
        Some(Self { value: value?.parse().ok()?, currency: currency?.to_owned() })
    }

    /// The value with the digits that its currency is written with, such as `12.50`.
    pub fn number(&self) -> String {
        self.value.with_digits(minor_digits(&self.currency) as usize)
    }
}

/// Whether the text has the form of a currency's code.
pub fn is_currency(code: &str) -> bool {
    code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// How many digits a currency has after its point, by ISO 4217.
fn minor_digits(currency: &str) -> u32 {
    match currency {
        "BIF" | "CLP" | "DJF" | "GNF" | "ISK" | "JPY" | "KMF" | "KRW" | "PYG" | "RWF" | "UGX" | "VND" | "VUV"
        | "XAF" | "XOF" | "XPF" => 0,
        "BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND" => 3,
        _ => 2,
    }
}

/// The amounts of several workflows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    /// One sum for each currency, in the order of their codes.
    pub sums: Vec<Money>,
    /// How many of the workflows are in no sum, since they have no amount or a private one.
    pub without_amount: i64,
}

impl Totals {
    /// Adds this many workflows, whose amounts come to `sum`.
    pub fn add(&mut self, sum: Option<Money>, workflows: i64) {
        let Some(sum) = sum else { return self.without_amount += workflows };
        match self.sums.binary_search_by(|known| known.currency.cmp(&sum.currency)) {
            Ok(place) => self.sums[place].value.0 = self.sums[place].value.0.saturating_add(sum.value.0),
            Err(place) => self.sums.insert(place, sum),
        }
    }

    /// Adds other totals to these.
    pub fn merge(&mut self, other: &Self) {
        self.without_amount += other.without_amount;
        other.sums.iter().for_each(|sum| self.add(Some(sum.clone()), 0));
    }
}

#[cfg(test)]
mod tests {
    use super::{Money, Totals};

    fn read(value: &str, currency: &str, is_minor: bool) -> Option<String> {
        Money::read(value, currency, is_minor).map(|money| format!("{} {}", money.number(), money.currency))
    }

    #[test]
    fn every_digit_is_kept_however_the_number_is_written() {
        assert_eq!(read("9007199254740993", "KRW", false).unwrap(), "9007199254740993 KRW");
        assert_eq!(read("1.89e6", "krw", false).unwrap(), "1890000 KRW");
        assert_eq!(read("-0.125", "USD", false).unwrap(), "-0.125 USD");
        assert_eq!(read("0", "USD", false).unwrap(), "0.00 USD");
        let minor = ["usd", "jpy", "kwd"].map(|currency| read("1250", currency, true).unwrap());
        assert_eq!(minor, ["12.50 USD", "1250 JPY", "1.250 KWD"]);
    }

    #[test]
    fn what_cannot_be_held_exactly_is_no_amount() {
        for value in ["", "-", "1,000", "true", "NaN", "--1", "1e18", "1e-13", "1e999999999999", "1.2.3"] {
            assert_eq!(read(value, "USD", false), None, "{value}");
        }
        assert_eq!(read("1", "<b>", false), None);
    }

    #[test]
    fn sums_are_exact_and_kept_apart_by_currency() {
        let mut totals = Totals::default();
        for (value, currency) in [("0.1", "USD"), ("39000", "KRW"), ("0.2", "USD"), ("x", "USD")] {
            totals.add(Money::read(value, currency, false), 1);
        }
        assert_eq!(totals.sums.iter().map(Money::number).collect::<Vec<_>>(), ["39000", "0.30"]);
        assert_eq!(totals.without_amount, 1);
    }
}
