//! Reading a column that holds a document, whether as JSON, as text or as bytes.

use sqlx::{
    Decode, Postgres, Type,
    error::BoxDynError,
    postgres::{PgTypeInfo, PgValueRef},
};
use store::Result;

use super::column::{Column, ColumnKind};

impl Column {
    fn is_bytes(&self) -> bool {
        self.type_name == "bytea"
    }

    /// Whether its value is the document itself. That of an `oid`, for one, only points to it.
    pub fn holds_documents(&self) -> bool {
        let texts = ["json", "jsonb", "xml", "text", "character varying", "bpchar", "citext", "bytea"];
        texts.contains(&self.type_name.as_str()) || matches!(self.kind(), ColumnKind::Number | ColumnKind::Boolean)
    }

    /// An expression that is read as a [`Document`], and that `octet_length` and `substring` take.
    pub fn document(&self) -> String {
        if self.is_bytes() { self.to_string() } else { format!("{self}::text") }
    }

    /// An expression that gives this column the text of a parameter.
    pub fn holding(&self, parameter: &str) -> String {
        match self.is_bytes() {
            true => format!("convert_to({parameter}::text, 'UTF8')"),
            false => format!("{parameter}::text::{}", self.type_name),
        }
    }

    /// A condition that the document has this text somewhere in it.
    pub fn contains(&self, text: &str) -> String {
        let text = if self.is_bytes() { self.holding(text) } else { text.to_owned() };
        format!("position({text} in {}) > 0", self.document())
    }
}

/// What [`Column::document`] selects.
#[derive(Clone)]
pub enum Document {
    Text(String),
    /// Bytes that are not UTF-8 text, such as Avro or gzip.
    Binary(Vec<u8>),
}

impl Document {
    /// Its text, unless it is binary.
    pub fn text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            Self::Binary(_) => None,
        }
    }

    /// As much of it as a page can show. Bytes that were cut off within a character are text too.
    pub fn shown(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Binary(bytes) => model::text::storable(&String::from_utf8_lossy(&bytes)),
        }
    }
}

impl Type<Postgres> for Document {
    fn type_info() -> PgTypeInfo {
        <String as Type<Postgres>>::type_info()
    }

    fn compatible(other: &PgTypeInfo) -> bool {
        <String as Type<Postgres>>::compatible(other) || <Vec<u8> as Type<Postgres>>::compatible(other)
    }
}

impl Decode<'_, Postgres> for Document {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        let is_bytes = <Vec<u8> as Type<Postgres>>::compatible(&sqlx::ValueRef::type_info(&value));
        let bytes = value.as_bytes()?;
        // Short Protobuf messages are often valid UTF-8, but for their control characters.
        let is_control = |byte: &u8| *byte < b' ' && !byte.is_ascii_whitespace();
        Ok(match str::from_utf8(bytes) {
            Ok(text) if !(is_bytes && bytes.iter().any(is_control)) => {
                Self::Text(text.trim_start_matches('\u{feff}').to_owned())
            }
            _ => Self::Binary(bytes.to_vec()),
        })
    }
}
