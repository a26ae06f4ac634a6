use super::{MANY_CLAIMS, OWN_TABLE, Team, names};

async fn own_table_shows_its_size_its_expired_keys_and_its_hung_claim() {
    let team = Team::new(OWN_TABLE, "idempotency: { table: claims, hung_after: 1s }").await;
    let health = team.until_health(|health| !health.hung.is_empty()).await;
    assert_eq!((health.keys, health.expired, names(&health.hung)), (4, 1, vec!["o-1:ship"]));
    assert_eq!((team.engine.desk.clock.now() - health.oldest_expired_at.unwrap()).num_hours(), 72);
    assert!(health.bytes > 0 && health.expiry.is_none() && !health.hung[0].can_release);

    team.tables.execute("update claims set state = 'done'").await;
    team.until_health(|health| health.hung.is_empty()).await;
}

async fn claim_that_is_renewed_starts_its_time_again() {
    let team = Team::new(OWN_TABLE, "idempotency: { table: claims, hung_after: 1s }").await;
    let first = team.until_health(|health| !health.hung.is_empty()).await.hung[0].since;
    team.tables.execute("update claims set expires_at = now() + interval '14 days' where key = 'o-1:ship'").await;
    team.until_health(|health| health.hung.first().is_some_and(|claim| claim.since > first)).await;
}

#[tokio::test]
async fn large_table_with_no_helpful_index_is_never_read_whole() {
    let last = "insert into claims values ('last', 'running', null, now()), ('old', 'done', null, '2020-01-01');
                analyze claims";
    let team =
        Team::new(&[OWN_TABLE, MANY_CLAIMS, last].concat(), "idempotency: { table: claims, hung_after: 1s }").await;
    let health = team.until_health(|health| health.hung.len() == 2 && health.expired == 2).await;
    assert_eq!(names(&health.hung), ["o-1:ship", "last"]);
    assert!((11_900..12_100).contains(&health.keys), "{}", health.keys);
    team.tables
        .until_some_row("select from pg_stat_user_tables where relname = 'claims' and seq_tup_read > 12000")
        .await;
    let whole_reads = team.tables.count("select seq_scan from pg_stat_user_tables where relname = 'claims'").await;
    assert_eq!(whole_reads, 1, "only building the primary key reads it whole");
}

async fn table_that_cannot_be_read_shows_why_beside_its_last_figures() {
    let team = Team::new(OWN_TABLE, "idempotency: { table: claims }").await;
    team.until_health(|health| health.keys == 4).await;
    team.tables.execute("alter table claims rename column key to id").await;
    let health = team.until_health(|health| health.down.as_ref().is_some_and(|why| why.contains("one of: id,"))).await;
    assert_eq!(health.keys, 4);
    team.tables.execute("alter table claims rename column id to key").await;
    team.until_health(|health| health.down.is_none()).await;
}

crate::tables::on_both!(
    own_table_shows_its_size_its_expired_keys_and_its_hung_claim,
    claim_that_is_renewed_starts_its_time_again,
    table_that_cannot_be_read_shows_why_beside_its_last_figures,
);
