//! Users and tokens, as an admin sees them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::access::Role;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub is_disabled: bool,
    /// They sign in through the OpenID Connect provider, which sets their role each time.
    pub is_external: bool,
    pub created_at: DateTime<Utc>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum UserAction {
    SetRole,
    SetPassword,
    Disable,
    Enable,
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserRequest {
    pub action: UserAction,
    pub reason: String,
    pub role: Option<Role>,
    pub password: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub created_at: DateTime<Utc>,
    /// The person who made it, or whose token did.
    pub made_by: String,
    /// The only flows that it reaches. Empty for all.
    pub flows: Vec<String>,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// For the role `service`: the only flows that it reaches.
    #[serde(default)]
    pub flows: Vec<String>,
    /// How long it lasts. For ever, by default.
    #[schema(value_type = Option<String>, example = "90d")]
    pub expires: Option<crate::time::Span>,
    /// Names the form that asked for it, so that sending that form again makes no second token.
    #[serde(skip)]
    pub form: Option<String>,
}

impl NewToken {
    /// A request for a token that reaches every flow and never expires.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, flows: Vec::new(), expires: None, form: None }
    }
}
