//! The running claims that we follow from one measurement to the next, and when one counts as hung.

use model::{
    access::{Caller, Right},
    time::Time,
    view::{Key, KeyState},
};
use serde::{Deserialize, Serialize};

use super::table::KeyRow;
use crate::Source;

pub(super) const MOST_FOLLOWED: usize = 200;

/// The running claims that are followed, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Claims(Vec<Claim>);

#[derive(Serialize, Deserialize)]
struct Claim {
    key: String,
    version: String,
    step: Option<String>,
    since: Time,
    expires_at: Option<Time>,
}

impl Claims {
    /// Their keys.
    pub fn keys(&self) -> Vec<String> {
        self.0.iter().map(|claim| claim.key.clone()).collect()
    }

    /// The claims among `rows`. One that was written to since we last saw it counts as new.
    pub fn followed_by(&self, rows: Vec<KeyRow>, now: Time) -> Self {
        let claim = |row: KeyRow| {
            let since = self.since(&row).unwrap_or(now);
            Claim { key: row.key, version: row.version, step: row.step, since, expires_at: row.expires_at }
        };
        let mut claims: Vec<Claim> = rows.into_iter().filter(|row| row.is_running).map(claim).collect();
        claims.sort_by(|a, b| (a.since, &a.key).cmp(&(b.since, &b.key)));
        claims.dedup_by(|a, b| a.key == b.key && a.version == b.version);
        claims.truncate(MOST_FOLLOWED);
        Self(claims)
    }

    fn since(&self, row: &KeyRow) -> Option<Time> {
        let followed = self.0.iter().find(|claim| claim.key == row.key && claim.version == row.version);
        row.created_at.into_iter().chain(followed.map(|claim| claim.since)).min()
    }

    /// A row as the viewer sees it.
    pub fn view(&self, row: &KeyRow, viewer: Viewer) -> Key {
        let since = self.since(row);
        let state = if row.is_running { viewer.state_of_claim(since) } else { KeyState::Stored };
        Key {
            source: viewer.source.name.clone(),
            key: row.key.clone(),
            state,
            step: row.step.clone(),
            status: row.status.as_ref().and_then(|status| status.parse().ok()),
            reply: row.reply().map(|reply| viewer.caller.sight_of(reply)),
            since,
            expires_at: row.expires_at,
            can_release: state == KeyState::Hung && viewer.may_release(),
        }
    }

    /// The claims that count as hung.
    pub fn hung(&self, viewer: Viewer) -> impl Iterator<Item = Key> {
        let hung = self.0.iter().filter(move |claim| viewer.state_of_claim(Some(claim.since)) == KeyState::Hung);
        hung.map(move |claim| Key {
            source: viewer.source.name.clone(),
            key: claim.key.clone(),
            state: KeyState::Hung,
            step: claim.step.clone(),
            status: None,
            reply: None,
            since: Some(claim.since),
            expires_at: claim.expires_at,
            can_release: viewer.may_release(),
        })
    }
}

/// Who is looking at which source, and as of when.
#[derive(Clone, Copy)]
pub struct Viewer<'a> {
    pub caller: &'a Caller,
    pub source: &'a Source,
    pub at: Time,
}

impl Viewer<'_> {
    fn state_of_claim(self, since: Option<Time>) -> KeyState {
        let hung_at = since.zip(self.source.config.idempotency.as_ref()).map(|(at, keys)| keys.hung_after.after(at));
        if hung_at.is_some_and(|hung_at| hung_at <= self.at) { KeyState::Hung } else { KeyState::Running }
    }

    fn may_release(self) -> bool {
        self.source.config.may_release_keys() && self.caller.may(Right::Act)
    }
}
