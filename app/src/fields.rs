//! What a form sends, and what a page is told of how it went.

use model::problem::Problem;
use serde::{Deserialize, Serialize};

/// What a form sent, in order. The field `form` names the form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn find(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> &str {
        self.find(name).unwrap_or_default()
    }

    /// A value that the page itself put in the form.
    pub fn parsed<T: std::str::FromStr>(&self, name: &str) -> Result<T, Problem> {
        self.text(name)
            .parse()
            .map_err(|_| Problem::invalid(format!("The form's {name} is missing or wrong. Load the page again.")))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub fields: Fields,
    pub problem: Problem,
}

/// What a page that answers a posted form has to show beside its own content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Rejected(Rejected),
    /// A new token, which is shown this once.
    Token(String),
}

/// What the top of the page should say of the form that was sent last.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LastForm {
    /// Whatever the address says was done.
    #[default]
    AsAddressSays,
    /// Nothing: what the address says is of an earlier form.
    Nothing,
    /// The refusal of a form that is only a button, and so has no room for it.
    Refused(Problem),
}
