//! What a hand-built table is for, by its name, its columns and their values.

use config::layout::Sort;

use super::{
    delivery,
    found::{Candidate, Role},
    phases, sagas,
    sample::Sampler,
    words::{is_about_undoing, is_one_of},
};
use sources::catalogue::ColumnKind;

/// When a row was made.
pub(super) const CREATED: Role = Role(
    "created_at",
    &[ColumnKind::Time, ColumnKind::Number],
    "createdat createdon createdonutc createdatutc createdtime creationtime createtime createddate creationdate datecreated \
     created startedat startedon starttime insertedat publicationdate occurredat occurredon occurredonutc receivedat \
     timestamp senttime regdt regdate",
);

const KEY_NAMES: &str = "idempoten dedup inbox receivedmessage processedmessage processedevent consumedmessage consumedevent handledmessage";
const OWN_KEY: Role = Role("", &[], "idempotencykey idempotentkey dedupkey dedupekey");
const KEPT_REPLY: Role = Role("", &[], "response responsebody responsecode responsestatus expiresat");
/// Names that a table of posts or e-mails would not have.
const EVENT_TOPIC: Role = Role("", &[], "topic eventtype eventname messagetype routingkey aggregatetype destination");
const SAGA_ID: Role = Role("", &[], "sagaid sagatype sagastatus sagastate sagadata");

/// What the table is, if it is any of the three.
pub(super) async fn sort_of(sampler: &Sampler<'_>, candidate: &Candidate) -> Option<Sort> {
    let has = |role: &Role| candidate.column_for(role).is_some();
    if candidate.is_named("archive backup audit") {
        return None;
    }
    if candidate.is_named(KEY_NAMES) || (has(&OWN_KEY) && has(&KEPT_REPLY) && !has(&sagas::STEP)) {
        return Some(Sort::Idempotency);
    }
    if candidate.is_named("outbox") || is_one_of("eventpublication message", &candidate.table.name.name) {
        return Some(Sort::Outbox);
    }
    if has(&EVENT_TOPIC) && has(&delivery::PAYLOAD) && !candidate.is_named("webhook incoming received inbound") {
        let mut says_sent = has(&delivery::MARK);
        if let Some(status) = candidate.column_for(&delivery::STATUS).filter(|_| !says_sent) {
            says_sent =
                sampler.values(candidate, status).await.iter().any(|it| is_one_of("sent published dispatched", it));
        }
        if says_sent {
            return Some(Sort::Outbox);
        }
    }
    if candidate.is_named("definition template lock config version") {
        return None;
    }
    let status = candidate.column_for(&phases::PHASE);
    let is_named = candidate.is_named("saga workflow orchestrat processmanager");
    if is_named
        || (status.is_some() && (has(&SAGA_ID) || has(&sagas::STEP)))
        || (has(&sagas::STEP) && has(&phases::COMPENSATING))
    {
        return Some(Sort::Sagas);
    }
    sampler.values(candidate, status?).await.iter().any(|value| is_about_undoing(value)).then_some(Sort::Sagas)
}
