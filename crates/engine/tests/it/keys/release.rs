use model::{access::Role, problem::ProblemKind, view::AuditFilter};
use store::Result;

use super::{OWN_TABLE, Team};
use crate::harness::{caller, problem};

async fn with_hung_claim(writable: bool) -> Team {
    let team =
        Team::new(OWN_TABLE, &format!("writable: {writable}, idempotency: {{ table: claims, hung_after: 1s }}")).await;
    assert_eq!(team.until_health(|health| !health.hung.is_empty()).await.hung[0].can_release, writable);
    team
}

async fn release(team: &Team, key: &str) -> Result<()> {
    team.engine.desk.keys.release(&caller(Role::Operator), "team", key, "ticket 7").await
}

/// The records about the hung claim, oldest first.
async fn audited(team: &Team) -> Vec<String> {
    let records = team.engine.desk.audit.list(&caller(Role::Manager), &AuditFilter::default()).await.unwrap().items;
    let records = records.into_iter().rev().filter(|record| record.subject == "key team o-1:ship");
    records.map(|record| format!("{} {} {}", record.actor, record.action, record.reason.unwrap())).collect()
}

async fn hung_claim_is_released_once_and_audited_before_and_after() {
    let team = with_hung_claim(true).await;
    release(&team, "o-1:ship").await.unwrap();
    assert_eq!(team.column("select key from claims order by expires_at").await, ["o-0:pay", "o-1:pay", "o-10:pay"]);
    assert_eq!(problem(release(&team, "o-1:ship").await).kind, ProblemKind::NotFound);
    assert_eq!(audited(&team).await, ["operator-1 release_key ticket 7", "operator-1 key_released ticket 7"]);
    team.until_health(|health| health.hung.is_empty()).await;
}

async fn release_takes_an_operator_a_reference_and_a_hung_claim() {
    let team = with_hung_claim(true).await;
    for (role, source, key, reference, kind) in [
        (Role::Support, "team", "o-1:ship", "ticket 7", ProblemKind::Forbidden),
        (Role::Operator, "team", "o-1:ship", " ", ProblemKind::ReasonNeeded),
        (Role::Operator, "other", "o-1:ship", "ticket 7", ProblemKind::NotFound),
        (Role::Operator, "team", "o-1:ship\0", "ticket 7", ProblemKind::NotFound),
        (Role::Operator, "team", "o-1:pay", "ticket 7", ProblemKind::NotOpen),
    ] {
        assert_eq!(
            problem(team.engine.desk.keys.release(&caller(role), source, key, reference).await).kind,
            kind,
            "{key}"
        );
    }
    assert!(!team.engine.desk.keys.tables(&caller(Role::Support)).await.unwrap()[0].hung[0].can_release);
    assert_eq!((team.tables.count("select count(*) from claims").await, audited(&team).await), (4, vec![]));
}

async fn young_claim_and_claim_in_a_watched_source_are_not_released() {
    let young = Team::new(OWN_TABLE, "writable: true, idempotency: { table: claims }").await;
    young.until_health(|health| health.measured_at.is_some()).await;
    for (team, advice) in [(young, "long enough"), (with_hung_claim(false).await, "writable: true")] {
        assert!(problem(release(&team, "o-1:ship").await).detail.contains(advice));
        assert_eq!(team.look_up("o-1:ship").await.len(), 1);
    }
}

async fn claim_that_finishes_or_is_renewed_during_its_release_stays() {
    for change in ["update claims set state = 'done'", "update claims set expires_at = now() + interval '14 days'"] {
        let team = with_hung_claim(true).await;
        let service = team.tables.begin(change).await;
        let (released, ()) = tokio::join!(release(&team, "o-1:ship"), async {
            team.tables.until_one_waits_for_a_lock().await;
            assert_eq!(audited(&team).await, ["operator-1 release_key ticket 7"]);
            service.commit().await;
        });
        assert_eq!(problem(released).kind, ProblemKind::NotOpen);
        assert_eq!(audited(&team).await[1], "operator-1 key_not_released ticket 7");
        assert_eq!(team.look_up("o-1:ship").await.len(), 1);
    }
}

crate::tables::on_both!(
    hung_claim_is_released_once_and_audited_before_and_after,
    release_takes_an_operator_a_reference_and_a_hung_claim,
    young_claim_and_claim_in_a_watched_source_are_not_released,
    claim_that_finishes_or_is_renewed_during_its_release_stays,
);
