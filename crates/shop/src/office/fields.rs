use std::{collections::HashMap, fmt::Display, ops::RangeInclusive, str::FromStr};

use serde::Deserialize;
use strum::IntoEnumIterator;

use super::failure::Failure;

/// A posted form. Each reader's error names the field and says what it takes.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn text(&self, name: &str) -> Result<String, Failure> {
        let text = self.get(name);
        if !(1..=100).contains(&text.chars().count()) || text.contains(char::is_control) {
            return Err(Failure::bad_input(format!("The {name} must be one line of 1 to 100 characters.")));
        }
        Ok(text.into())
    }

    pub fn number<N: FromStr + PartialOrd + Display>(
        &self,
        name: &str,
        range: RangeInclusive<N>,
    ) -> Result<N, Failure> {
        self.get(name).parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            Failure::bad_input(format!("The {name} must be a whole number from {} to {}.", range.start(), range.end()))
        })
    }

    pub fn choice<C: FromStr + IntoEnumIterator + Into<&'static str>>(&self, name: &str) -> Result<C, Failure> {
        self.get(name).parse().map_err(|_| one_of(name, C::iter().map(Into::into)))
    }
}

pub fn one_of(name: &str, choices: impl IntoIterator<Item = &'static str>) -> Failure {
    Failure::bad_input(format!("The {name} must be one of: {}.", Vec::from_iter(choices).join(", ")))
}
