//! The name of a table in a team's database.

use serde::Deserialize;

/// `table` or `schema.table`, in the letter case that the database has.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    pub(crate) fn ours(name: &str) -> Self {
        Self { schema: Some("sagadesk".to_owned()), name: name.to_owned() }
    }
}

impl TryFrom<String> for TableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('\0') || text.splitn(2, '.').any(str::is_empty) {
            return Err(format!("{text:?} cannot name a table.\nWrite table or schema.table, without quotes."));
        }
        Ok(match text.split_once('.') {
            Some((schema, name)) => Self { schema: Some(schema.to_owned()), name: name.to_owned() },
            None => Self { schema: None, name: text },
        })
    }
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}
