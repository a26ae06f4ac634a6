use std::path::Path;

use config::Config;
use model::view::IdempotencyHealth;

use super::{MANY_CLAIMS, OWN_TABLE, Team};

const EXPIRE_CLAIMS: &str = "writable: true, idempotency: { table: claims, expire: true }";

fn has_run(health: &IdempotencyHealth) -> bool {
    health.expiry.as_ref().is_some_and(|expiry| expiry.at.is_some())
}

#[tokio::test]
async fn expired_keys_go_in_bounded_batches_and_the_rest_stay() {
    let setup = "
        select sagadesk.first_delivery('mail', n::text, null, '-1 second') from generate_series(1, 2500) as n;
        select sagadesk.first_delivery('mail', 'fresh');
        create table batches (size bigint);
        create function note() returns trigger language plpgsql as
            'begin insert into batches select count(*) from gone; return null; end';
        create trigger note after delete on sagadesk.idempotency referencing old table as gone execute function note()";
    let team = Team::new(setup, "writable: true, idempotency: { expire: true }").await;
    team.until_health(|health| has_run(health) && health.keys == 1 && health.expired == 0).await;
    assert_eq!(team.column("select key from sagadesk.idempotency").await, ["mail:fresh"]);
    assert_eq!(team.tables.count("select max(size) from batches").await, 1000);
}

async fn expiry_spares_a_running_claim_and_a_key_that_is_being_renewed() {
    let more =
        "insert into claims values ('running', 'running', null, '2020-01-01'), ('renewed', 'done', null, '2020-01-01')";
    let tables = Team::database(&[OWN_TABLE, more].concat()).await;
    let renew = "update claims set expires_at = now() + interval '1 day' where key = 'renewed'";
    let service = tables.begin(renew).await;

    let team = Team::on(tables, EXPIRE_CLAIMS).await;
    team.until_health(has_run).await;
    service.commit().await;
    let left = team.column("select key from claims order by expires_at").await;
    assert_eq!(left, ["running", "renewed", "o-1:ship", "o-1:pay", "o-10:pay"]);
}

async fn expiry_reaches_the_end_of_a_large_table_without_an_index() {
    let last = "insert into claims values ('last', 'done', [[to_jsonb||json_quote]](repeat('x', 900)), '2020-01-01')";
    let team = Team::new(&[OWN_TABLE, MANY_CLAIMS, last].concat(), EXPIRE_CLAIMS).await;
    team.tables.until_some_row("select count(*) from claims having min(expires_at) > now()").await;
    assert_eq!(team.tables.count("select count(*) from claims").await, 12_003);
}

async fn expiry_in_seconds_is_not_taken_for_milliseconds_long_past() {
    let setup = "create table claims (key text primary key, expires_at bigint);
                 insert into claims values ('seconds', 4102444800), ('future', 4102444800000), ('past', 1577836800000)";
    let team = Team::new(setup, EXPIRE_CLAIMS).await;
    team.until_health(has_run).await;
    assert_eq!(team.column("select key from claims order by expires_at").await, ["seconds", "future"]);
}

async fn expiry_that_cannot_work_says_why_in_its_heartbeat() {
    let team = Team::new("create table claims (key text)", EXPIRE_CLAIMS).await;
    let health = team.until_health(|health| health.expiry.as_ref().unwrap().error.is_some()).await;
    assert!(!has_run(&health) && health.expiry.unwrap().error.unwrap().contains("Map `expires_at`"));
    crate::harness::until_alert(&team.engine, model::view::AlertKind::IdempotencyUnfit, "Map `expires_at`").await;
}

#[test]
fn watched_source_cannot_be_handed_to_the_expiry() {
    let text = "sources:\n  team:\n    postgres: postgres://127.0.0.1/team\n    idempotency: { expire: true }\n";
    let error = Config::parse(text.as_bytes(), Path::new("sagadesk.yaml")).err().unwrap().to_string();
    assert!(error.starts_with("sagadesk.yaml:4") && error.contains("writable: true"), "{error}");
}

async fn a_state_that_may_mean_running_keeps_its_key_until_it_is_explained() {
    for column in ["state", "status"] {
        let setup = format!(
            "create table claims (key text primary key, {column} text, expires_at timestamptz default '2020-01-01');
             insert into claims (key, {column}) values ('charging', 'IN_PROGRESS'), ('charged', 'COMPLETED')"
        );
        let team = Team::new(&setup, EXPIRE_CLAIMS).await;

        let health = team.until_health(|health| has_run(health) && health.unfit.is_some()).await;

        assert!(health.unfit.unwrap().contains("may mean a running claim"));
        assert_eq!(team.column("select key from claims").await, ["charging"]);
    }
}

async fn our_own_table_is_read_and_expired_with_no_zone_named() {
    let team = Team::new("", "writable: true, idempotency: { expire: true }").await;
    for (message, seconds) in [("lapsed", -5), ("Live", 3600), ("live", 3600)] {
        let first = format!(
            "[[select sagadesk.first_delivery('mail', '{message}', 'o-1', '{seconds} s')||call sagadesk_first_delivery('mail', '{message}', 'o-1', {seconds})]]"
        );
        team.tables.begin(&first).await.commit().await;
    }

    team.tables.until_some_row("select count(*) from sagadesk.idempotency having count(*) = 2").await;

    let found = team.look_up("mail:live").await;
    assert_eq!(
        (super::names(&found), found[0].step.as_deref(), found[0].status),
        (vec!["mail:live"], Some("mail"), Some(204))
    );
    assert_eq!((found[0].expires_at.unwrap() - team.engine.desk.clock.now()).num_minutes(), 59);
}

crate::tables::on_both!(
    expiry_spares_a_running_claim_and_a_key_that_is_being_renewed,
    expiry_reaches_the_end_of_a_large_table_without_an_index,
    expiry_in_seconds_is_not_taken_for_milliseconds_long_past,
    expiry_that_cannot_work_says_why_in_its_heartbeat,
    a_state_that_may_mean_running_keeps_its_key_until_it_is_explained,
    our_own_table_is_read_and_expired_with_no_zone_named,
);
