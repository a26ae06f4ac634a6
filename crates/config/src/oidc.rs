//! The OpenID Connect provider that people may sign in through.

use std::{collections::BTreeMap, path::PathBuf};

use model::{
    access::Role,
    json::{Json, Path},
};
use openidconnect::IssuerUrl;
use serde::Deserialize;

/// The settings under `oidc`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<crate::Proxy>,
    #[serde(default = "usual_scopes")]
    pub scopes: Vec<String>,
    #[serde(default = "usual_name_claim")]
    pub name_claim: Path,
    pub role_claim: Path,
    /// Whether people may also sign in with a sagadesk password.
    pub passwords: Option<bool>,
    /// The role that each value of the claim gives.
    roles: BTreeMap<String, Role>,
}

fn usual_scopes() -> Vec<String> {
    vec!["email".to_owned(), "profile".to_owned()]
}

fn usual_name_claim() -> Path {
    Path::member("email")
}

impl Oidc {
    /// The highest that the claim's value, or any value in its list, gives.
    pub fn role_of(&self, claim: &Json) -> Option<Role> {
        let values = claim.items().unwrap_or_else(|| vec![claim.clone()]);
        values.iter().filter_map(|value| self.roles.get(&value.scalar_text()?).copied()).max_by_key(|role| *role as u8)
    }

    /// An error gives the cause and the remedy.
    pub fn check(&self, has_public_url: bool) -> Result<(), &'static str> {
        if !has_public_url {
            return Err("the provider sends people back to `public_url`, which is not set.\nSet it.");
        }
        match self.roles.values().any(|role| *role == Role::Service) {
            true => {
                Err("`roles` gives the role service, which is for programs.\nGive support, operator, manager or admin.")
            }
            false => Ok(()),
        }
    }
}
