//! A column of a team's table, and its values as text.

use std::fmt;

use uuid::Uuid;

use crate::database::{Dialect, quote};

/// Displays as its quoted name.
#[derive(Clone, Default)]
pub struct Column {
    pub dialect: Dialect,
    pub name: String,
    /// As a cast spells it on PostgreSQL, where a domain has the name of the type beneath it. On MySQL it has no length.
    pub type_name: String,
    pub is_nullable: bool,
    /// An update may set it. A generated column, or one that a view computes, is only read.
    pub is_writable: bool,
    /// An index that begins with it.
    pub index: Option<String>,
    /// The values of its enum, in their order.
    pub labels: Vec<String>,
    /// It is a boolean, or what MySQL has for one.
    pub is_flag: bool,
    pub(super) has_unique_index: bool,
    pub(super) is_identity: bool,
    /// The expression that fills it, or nothing.
    pub(super) default: String,
    /// On MySQL: it holds UUIDs in 16 bytes.
    pub(super) is_packed_uuid: bool,
    /// On MySQL: its character set and collation, unless that set holds every text.
    pub(super) narrow_charset: Option<(String, String)>,
    /// On MySQL: its comment says that its times are in UTC.
    pub(super) is_utc: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    Time,
    Number,
    Boolean,
    Other,
}

impl Column {
    /// Which of the types that we tell apart it has.
    pub fn kind(&self) -> ColumnKind {
        match self.type_name.as_str() {
            "timestamp with time zone" | "timestamp without time zone" | "date" | "timestamp" | "datetime" => {
                ColumnKind::Time
            }
            "smallint" | "integer" | "bigint" | "numeric" | "real" | "double precision" => ColumnKind::Number,
            "tinyint" | "mediumint" | "int" | "decimal" | "float" | "double" => ColumnKind::Number,
            "bit" if self.dialect == Dialect::MySql => ColumnKind::Number,
            "boolean" => ColumnKind::Boolean,
            _ => ColumnKind::Other,
        }
    }

    /// Whether it holds text of any length, rather than bytes or values of a narrower type.
    pub fn is_text(&self) -> bool {
        matches!(self.type_name.as_str(), "character varying" | "bpchar" | "varchar" | "char")
            || self.type_name.ends_with("text")
    }

    /// Whether it holds bytes.
    pub fn is_bytes(&self) -> bool {
        matches!(self.type_name.as_str(), "bytea" | "binary" | "varbinary") || self.type_name.ends_with("blob")
    }

    /// Whether it holds a time that means nothing without a time zone.
    pub fn is_local_time(&self) -> bool {
        matches!(self.type_name.as_str(), "timestamp without time zone" | "date" | "datetime") && !self.is_utc
    }

    /// Whether a sequence fills it.
    pub fn is_serial(&self) -> bool {
        self.is_identity || self.default.starts_with("nextval(")
    }

    /// Whether it tells every row from every other. A partitioned table cannot have a unique index on its id alone,
    /// so an id that the database makes up counts too.
    pub fn is_unique(&self) -> bool {
        let is_random_uuid = self.type_name == "uuid" && self.default.ends_with("()");
        !self.is_nullable && (self.has_unique_index || self.is_serial() || is_random_uuid)
    }

    /// Whether a row that is written later gets a greater value, even in the same transaction.
    pub fn grows_with_each_row(&self) -> bool {
        self.is_serial() || (self.default == "clock_timestamp()" && !self.is_local_time())
    }

    /// An expression for its value as text. On MySQL, bytes are a UUID if they are 16, or else text if they can be.
    pub fn text(&self) -> String {
        let as_text = self.dialect.text(self);
        match self.dialect {
            Dialect::MySql if self.is_packed_uuid => {
                let dashed = [9, 14, 19, 24]
                    .iter()
                    .fold(format!("hex({self})"), |text, at| format!("insert({text}, {at}, 0, '-')"));
                format!("lower({dashed})")
            }
            Dialect::MySql if self.is_bytes() => {
                let is_text = format!(
                    "cast({as_text} as binary) = {self} and {as_text} not regexp '[[:cntrl:]]' and left({self}, 2) <> '0x'"
                );
                format!("if({is_text}, {as_text}, concat('0x', lower(hex({self}))))")
            }
            Dialect::MySql if self.type_name == "bit" => self.dialect.text(format!("{self} + 0")),
            _ => as_text,
        }
    }

    /// A value as its database takes it for this column. None if the column cannot hold it: PostgreSQL would fail the
    /// statement, and MySQL would take a word for the number 0.
    pub fn fit(&self, value: &str) -> Option<String> {
        let is_label =
            |label: &&String| *label == value || (self.dialect == Dialect::MySql && label.eq_ignore_ascii_case(value));
        match (self.kind(), value) {
            (ColumnKind::Boolean, "true" | "1") => Some("true".to_owned()),
            (ColumnKind::Boolean, "false" | "0") => Some("false".to_owned()),
            (ColumnKind::Boolean, _) => None,
            (ColumnKind::Number, "true") => Some("1".to_owned()),
            (ColumnKind::Number, "false") => Some("0".to_owned()),
            (ColumnKind::Number, _) => self.holds_number(value).then(|| value.to_owned()),
            _ if self.type_name == "uuid" || self.is_packed_uuid => value.parse::<Uuid>().ok().map(|it| it.to_string()),
            _ if !self.labels.is_empty() => self.labels.iter().find(is_label).cloned(),
            _ => (!value.contains('\0')).then(|| value.to_owned()),
        }
    }

    fn holds_number(&self, value: &str) -> bool {
        let is_digits = |part: &str| (1..=60).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
        match (self.dialect, self.type_name.as_str()) {
            (Dialect::Postgres, "smallint") => value.parse::<i16>().is_ok(),
            (Dialect::Postgres, "integer") => value.parse::<i32>().is_ok(),
            (Dialect::Postgres, "bigint") => value.parse::<i64>().is_ok(),
            _ => value.strip_prefix('-').unwrap_or(value).splitn(2, '.').all(is_digits),
        }
    }

    /// A value written out for this column, so that an index serves a comparison with it. None if it does not fit.
    pub fn literal(&self, value: &str) -> Option<String> {
        let value = self.fit(value)?;
        let text = self.dialect.literal(&value);
        let bytes = value.strip_prefix("0x").filter(|digits| self.is_bytes() && hex::decode(digits).is_ok());
        // `text` gives bytes in hexadecimal only if they are no text, or a text that would be taken for such.
        let is_text = |digits: &&str| {
            hex::decode(digits)
                .ok()
                .and_then(|it| String::from_utf8(it).ok())
                .is_some_and(|it| !it.contains(char::is_control) && !it.starts_with("0x"))
        };
        Some(match (self.dialect, &self.narrow_charset) {
            (Dialect::Postgres, _) => text,
            _ if self.kind() == ColumnKind::Number => value,
            _ if self.is_packed_uuid => format!("x'{}'", value.replace('-', "")),
            _ if let Some(digits) = bytes.filter(|digits| !is_text(digits)) => format!("x'{digits}'"),
            (_, Some((charset, collation))) if !value.is_ascii() => {
                format!("convert({text} using {charset}) collate {collation}")
            }
            _ => text,
        })
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.name))
    }
}
