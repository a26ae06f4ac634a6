use serde::{Deserialize, Serialize};

/// A string that PostgreSQL can store. A NUL is refused when it is read, or it would fail every try with a 500.
#[derive(Serialize, Deserialize, sqlx::Type)]
#[serde(try_from = "String")]
#[sqlx(transparent)]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('\0') { Err("text must not contain a NUL character") } else { Ok(Self(text)) }
    }
}
