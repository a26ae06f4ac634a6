//! What an OpenID Connect provider says of a person, from each place that it may say it in.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use model::json::{Json, Path};

/// Sets of claims about one subject. An earlier set counts before a later one.
#[derive(Default)]
pub(super) struct Claims(Vec<Json>);

impl Claims {
    /// Adds a set, if it is about this subject.
    pub fn add(&mut self, claims: Json, subject: &str) {
        if claims.at(&Path::member("sub")).and_then(|sub| sub.scalar_text()).as_deref() == Some(subject) {
            self.0.push(claims);
        }
    }

    /// Adds the claims of a token that came straight from the provider's token endpoint, if it is a JWT of theirs.
    pub fn add_token(&mut self, token: &str, issuer: &str, subject: &str) {
        let bytes = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
        let Some(claims) = bytes.and_then(|bytes| serde_json::from_slice::<Json>(&bytes).ok()) else { return };
        if claims.at(&Path::member("iss")).and_then(|iss| iss.scalar_text()).as_deref() == Some(issuer) {
            self.add(claims, subject);
        }
    }

    /// The value at this path in the first set that has one.
    pub fn at(&self, path: &Path) -> Option<Json> {
        self.0.iter().find_map(|claims| claims.at(path))
    }

    /// Tells the person why their claims give them no role.
    pub fn why_no_role(&self, role_claim: &Path) -> String {
        // Microsoft Entra leaves the groups out for a person who has over 200, and says so in one of these.
        let has_too_many = ["_claim_names", "hasgroups"].iter().any(|name| self.at(&Path::member(name)).is_some());
        match self.at(role_claim) {
            Some(_) => format!("Your `{role_claim}` at the provider gives no role here."),
            None if has_too_many => format!(
                "The provider left `{role_claim}` out, as it does for a person in too many groups. An admin can have it \
                 send only the groups that are assigned to this application, or use application roles."
            ),
            None => self.lacks("role_claim", role_claim),
        }
    }

    /// Says that the claim which this setting names is missing, and which there are.
    pub fn lacks(&self, setting: &str, claim: &Path) -> String {
        let sets: Vec<_> = self.0.iter().filter_map(Json::object).collect();
        let names: BTreeSet<&str> = sets.iter().flat_map(|set| set.iter().map(|(name, _)| name)).collect();
        let names = names.into_iter().collect::<Vec<_>>().join(", ");
        format!("The provider gave no `{claim}`, which `{setting}` names. It gave: {names}.")
    }
}
