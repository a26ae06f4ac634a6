//! Times in every type of column. Nothing is deleted on a guess at what one means.

use model::view::{AlertKind, KeyState};

use super::Team;
use crate::harness::until_alert;

const EXPIRE: &str = "writable: true, idempotency: { table: claims, expire: true }";

async fn left_after_expiry(team: &Team) -> Vec<String> {
    team.until_health(|health| health.expiry.as_ref().is_some_and(|expiry| expiry.at.is_some())).await;
    team.column("select key from claims order by 1").await
}

fn written_in(zone: &str) -> String {
    format!(
        "create table claims (key text primary key, state text, created_at timestamp, expires_at timestamp);
         insert into claims select key, state, now() at time zone '{zone}', (now() + life::interval) at time zone '{zone}'
         from (values ('charging', 'running', '1 hour'), ('live', 'done', '1 hour'), ('lapsed', 'done', '-1 hour'), ('old', 'done', '-2 days'))
              as rows(key, state, life);"
    )
}

#[tokio::test]
async fn local_times_are_read_in_the_databases_zone_and_deleted_only_once_past_in_every_zone() {
    for (zone, services_zone, hours_off) in
        [("Asia/Seoul", "Asia/Seoul", 0), ("Asia/Seoul", "Etc/GMT+8", -17), ("5.5", "Asia/Kolkata", 0)]
    {
        let set = format!(
            "do $$ begin execute format('alter database %I set timezone = %L', current_database(), '{zone}'); end $$"
        );
        let team = Team::new(&[written_in(services_zone), set].concat(), EXPIRE).await;

        assert_eq!(left_after_expiry(&team).await, ["charging", "lapsed", "live"]);

        let (claim, stored) = (team.look_up("charging").await.remove(0), team.look_up("live").await.remove(0));
        assert_eq!((claim.state, claim.can_release), (KeyState::Running, false));
        assert_eq!((stored.since.unwrap() - team.engine.desk.clock.now()).num_hours(), hours_off);
    }
}

#[tokio::test]
async fn a_declared_zone_is_believed() {
    let team = Team::new(&written_in("America/Los_Angeles"), &format!("zone: America/Los_Angeles, {EXPIRE}")).await;
    assert_eq!(left_after_expiry(&team).await, ["charging", "live"]);
}

#[tokio::test]
async fn a_number_is_read_in_the_unit_that_its_size_shows_and_a_date_lasts_its_whole_day() {
    let numbers = "create table claims (key text, expires_at numeric);
        insert into claims select state, (extract(epoch from now()) + seconds + since) * unit
        from (values ('past', -3600), ('live', 3600)) as times(state, seconds),
             (values (1, 0), (1e3, 0), (1e6, 0), (1e9, 0), (1e7, 62135596800)) as units(unit, since);
        insert into claims values ('no time', 3600), ('no time', 20200101000000), ('no time', 0)";
    assert_eq!(
        left_after_expiry(&Team::new(numbers, EXPIRE).await).await,
        [&["live"; 5][..], &["no time"; 3]].concat()
    );

    let dates = "create table claims (key text, expires_at date);
        insert into claims values ('today', now() + interval '5 minutes'), ('past', current_date - 1), ('never', 'infinity')";
    assert_eq!(left_after_expiry(&Team::new(dates, &format!("zone: UTC, {EXPIRE}")).await).await, ["never", "today"]);
}

#[tokio::test]
async fn a_column_that_holds_no_instant_is_refused() {
    for type_name in ["time without time zone", "text"] {
        let team = Team::new(&format!("create table claims (key text, expires_at {type_name})"), EXPIRE).await;
        until_alert(&team.engine, AlertKind::IdempotencyDown, &format!("of type {type_name}, which is not a time"))
            .await;
    }
}

#[tokio::test]
async fn the_clean_up_keeps_a_message_whose_local_time_may_be_recent() {
    let setup = "create table mine (id serial primary key, topic text, key text, payload json, published_at timestamp);
        insert into mine (key, published_at) values ('new', now() at time zone 'America/Los_Angeles'), ('old', now() - interval '2 days')";
    let team = Team::new(setup, "writable: true, outbox: { table: mine, keep_for: 1h }").await;

    team.tables.until_some_row("select from mine having count(*) < 2").await;

    assert_eq!(team.column("select key from mine").await, ["new"]);
}

async fn a_local_time_is_deleted_by_its_zone_or_else_only_once_past_in_every_zone() {
    let in_seoul = |hours: i64| (chrono::Utc::now() + chrono::TimeDelta::hours(9 + hours)).format("%F %T");
    let setup = format!(
        "create table claims (key text primary key, expires_at timestamp); create index by_expiry on claims (expires_at);
         insert into claims values ('live', '{}'), ('lapsed', '{}'), ('old', '{}')",
        in_seoul(1),
        in_seoul(-1),
        in_seoul(-22),
    );
    assert_eq!(left_after_expiry(&Team::new(&setup, &format!("zone: Asia/Seoul, {EXPIRE}")).await).await, ["live"]);
    assert_eq!(left_after_expiry(&Team::new(&setup, EXPIRE).await).await, ["lapsed", "live"]);
}

crate::tables::on_both!(a_local_time_is_deleted_by_its_zone_or_else_only_once_past_in_every_zone,);
