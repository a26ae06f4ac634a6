//! Reading a column that holds a document, whether as JSON, as text or as bytes.

use sqlx::{Database, Decode, MySql, Postgres, Type, ValueRef, error::BoxDynError};

use super::column::{Column, ColumnKind};
use crate::database::{Dialect, Values};

impl Column {
    /// Whether its value is the document itself. That of an `oid`, for one, only points to it.
    pub fn holds_documents(&self) -> bool {
        let is_marked_up = matches!(self.type_name.as_str(), "json" | "jsonb" | "xml");
        is_marked_up
            || self.is_text()
            || self.is_bytes()
            || matches!(self.kind(), ColumnKind::Number | ColumnKind::Boolean)
    }

    /// An expression that is read as a [`Document`], and that `octet_length` and `substring` take.
    pub fn document(&self) -> String {
        if self.is_bytes() { self.to_string() } else { self.text() }
    }

    /// An expression that gives this column a document.
    pub fn holding(&self, document: &str, values: &mut Values) -> String {
        let text = values.text(document);
        match self.dialect {
            Dialect::Postgres if self.is_bytes() => format!("convert_to({text}, 'UTF8')"),
            Dialect::Postgres => format!("{text}::{}", self.type_name),
            Dialect::MySql => text,
        }
    }

    /// A condition that the document has one of these texts somewhere in it.
    pub fn mentions(&self, texts: &[String], values: &mut Values) -> String {
        let has = |text: &str| format!("position({text} in {}) > 0", self.document());
        if self.dialect == Dialect::MySql {
            return super::any_of(texts.iter().map(|text| has(&values.text(text))));
        }
        let texts = values.array(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let wanted = if self.is_bytes() { "convert_to(wanted, 'UTF8')" } else { "wanted" };
        format!("exists (select from unnest({texts}) wanted where {})", has(wanted))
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

impl Document {
    fn of(bytes: &[u8], is_text: bool) -> Self {
        // Short Protobuf messages are often valid UTF-8, but for their control characters.
        let is_control = |byte: &u8| *byte < b' ' && !byte.is_ascii_whitespace();
        match str::from_utf8(bytes) {
            Ok(text) if is_text || !bytes.iter().any(is_control) => {
                Self::Text(text.trim_start_matches('\u{feff}').to_owned())
            }
            _ => Self::Binary(bytes.to_vec()),
        }
    }
}

macro_rules! read_from {
    ($database:ty) => {
        impl Type<$database> for Document {
            fn type_info() -> <$database as Database>::TypeInfo {
                <String as Type<$database>>::type_info()
            }

            fn compatible(other: &<$database as Database>::TypeInfo) -> bool {
                <String as Type<$database>>::compatible(other) || <Vec<u8> as Type<$database>>::compatible(other)
            }
        }

        impl Decode<'_, $database> for Document {
            fn decode(value: <$database as Database>::ValueRef<'_>) -> Result<Self, BoxDynError> {
                let is_text = <String as Type<$database>>::compatible(&value.type_info());
                Ok(Self::of(<&[u8] as Decode<$database>>::decode(value)?, is_text))
            }
        }
    };
}
read_from!(Postgres);
read_from!(MySql);
