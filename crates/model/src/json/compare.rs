//! Equality as JSON: the order of members, spacing, escapes and the spelling of a number do not count.

use std::cmp::Ordering;

use super::Json;

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        if self.as_str() == other.as_str() {
            return true;
        }
        match (self.as_str().as_bytes().first(), other.as_str().as_bytes().first()) {
            (Some(b'{'), Some(b'{')) => self.object().zip(other.object()).is_some_and(|(a, b)| {
                a.iter().len() == b.iter().len() && a.iter().all(|(name, value)| b.get(name) == Some(value))
            }),
            (Some(b'['), Some(b'[')) => self.items() == other.items(),
            (Some(b'"'), Some(b'"')) => self.scalar_text().is_some_and(|text| Some(text) == other.scalar_text()),
            _ => decimal(self.as_str()).is_some_and(|number| Some(number) == decimal(other.as_str())),
        }
    }
}

impl Json {
    /// Whether it is a number.
    pub fn is_number(&self) -> bool {
        self.as_str().starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    /// The exact order of two numbers, either of which may be written as text. `None` if one is no number.
    pub fn compare_as_number(&self, other: &Self) -> Option<Ordering> {
        let sign_and_size = |value: &Self| {
            let (is_negative, digits, power) = decimal(Self::parse(&value.scalar_text()?).ok()?.as_str())?;
            let sign = if is_negative { -1 } else { i8::from(!digits.is_empty()) };
            Some((sign, (power.checked_add(digits.len() as i64)?, digits)))
        };
        let ((sign, size), (other_sign, other_size)) = (sign_and_size(self)?, sign_and_size(other)?);
        let by_size = if sign < 0 { other_size.cmp(&size) } else { size.cmp(&other_size) };
        Some(sign.cmp(&other_sign).then(by_size))
    }

    /// Appends a spelling that all equal values share. Idempotency keys derive from it, so it must never change.
    pub fn write_canonical(&self, text: &mut String) {
        if let Some(object) = self.object() {
            let mut members: Vec<_> = object.iter().collect();
            members.sort_unstable_by_key(|(name, _)| *name);
            text.push('{');
            for (name, value) in members {
                write_counted(name, text);
                value.write_canonical(text);
            }
            text.push('}');
        } else if let Some(items) = self.items() {
            text.push('[');
            items.iter().for_each(|item| item.write_canonical(text));
            text.push(']');
        } else if let Some((is_negative, digits, power)) = decimal(self.as_str()) {
            text.extend([if is_negative { "-" } else { "+" }, &digits, "e", &power.to_string(), ","]);
        } else if let Some(string) = self.scalar_text().filter(|_| self.as_str().starts_with('"')) {
            write_counted(&string, text);
        } else {
            text.extend(["=", self.as_str(), ","]);
        }
    }
}

fn write_counted(string: &str, text: &mut String) {
    text.extend([&string.len().to_string(), ":", string]);
}

/// A number's sign, significant digits and power of ten.
fn decimal(text: &str) -> Option<(bool, String, i64)> {
    let unsigned = text.trim_start_matches('-');
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent.parse::<i64>().ok()?.checked_add(trailing_zeros as i64 - fraction.len() as i64)?;
    Some(match digits.trim_matches('0') {
        "" => (false, String::new(), 0),
        significant => (text.starts_with('-'), significant.to_owned(), power),
    })
}
