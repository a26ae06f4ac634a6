//! A hand-built idempotency table: its columns, and how it says that a claim is running.

use config::layout::Sort;

use super::{
    found::{Candidate, Found, Role},
    print::list,
    recognise::CREATED,
    sample::Sampler,
    words::is_one_of,
};
use sources::catalogue::ColumnKind;

const ROLES: [&Role; 8] = [
    &Role("key", &[], "key idempotencykey idempotentkey dedupkey dedupekey messageid requestid eventid id"),
    &Role("state", &[ColumnKind::Other], "state status"),
    &Role("workflow", &[], "workflow"),
    &Role("step", &[], "step consumerid consumer consumername handler"),
    &Role("status", &[ColumnKind::Number], "status statuscode responsestatus responsecode"),
    &Role("reply", &[], "reply body result response responsebody"),
    &CREATED,
    &Role("expires_at", &[ColumnKind::Time, ColumnKind::Number], "expiresat expireat expireson expiry validuntil"),
];
const RUNNING: &str = "running inprogress processing started pending locked";

/// The settings for an idempotency table. An error says why it is left out.
pub(super) async fn describe(sampler: &Sampler<'_>, candidate: &Candidate) -> Result<Found, String> {
    let mut found = Found::new(Sort::Idempotency, candidate);
    found.map(&ROLES);
    found.column("key").ok_or_else(|| candidate.lacks("an idempotency table", "key"))?;
    let Some(state) = found.column("state") else { return Ok(found) };
    let mut running = sampler.values(candidate, state).await;
    running.retain(|value| is_one_of(RUNNING, value));
    if running.is_empty() {
        found
            .notes
            .push(format!("No claim in {} is running now. Set `running` to its word for that.", candidate.shown));
    } else if running != ["running"] {
        found.settings.push(format!("running: {}", list(&running)));
    }
    Ok(found)
}
