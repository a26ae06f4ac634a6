//! What only MySQL has: collations, packed and unsigned ids, times with no zone, and tables with no transactions.

use model::{access::Role, action::Action, status::Status, view::AlertKind};

use super::Team;
use crate::{
    harness::{action, caller, problem, until_alert},
    tables::use_mysql,
};

const SAGAS: &str = "table: sagas, flow: theirs, steps: [a, b]";

async fn with_ids(id_type: &str, ids: &[&str], settings: &str) -> Team {
    use_mysql();
    let rows: Vec<String> = ids.iter().map(|id| format!("({id}, 1, 'stuck')")).collect();
    let setup = format!(
        "[[||create table sagas (id {id_type}, step int, phase varchar(20), index (id)); insert into sagas values {}]]",
        rows.join(", ")
    );
    let team = Team::with(&setup, settings, SAGAS).await;
    team.until_watched(ids.len() as i64).await;
    team
}

async fn retry(team: &Team, key: &str) {
    let id = sqlx::query_scalar("select id from workflows where key = $1")
        .bind(key)
        .fetch_one(&team.rig.database.pool)
        .await;
    team.rig.act(&team.rig.view(model::ids::WorkflowId(id.unwrap())).await, Action::Retry).await;
}

#[tokio::test]
async fn an_action_reaches_only_the_very_id_whatever_its_type() {
    for (id_type, ids, key) in [
        ("varchar(9)", ["'cafe'", "'CAFE'", "'cafe '", "'café'"], "cafe"),
        ("varchar(9) character set latin1", ["'café'", "'cafe'", "'CAFÉ'", "'x'"], "café"),
        ("varchar(9)", ["'a\\\\''b'", "'a'", "'a\\\\'", "'b'"], "a\\'b"),
        ("bigint unsigned", ["18446744073709551615", "18446744073709551614", "0", "1"], "18446744073709551615"),
        (
            "binary(16)",
            ["x'0b0e4b5e0000400080000000000000ff'", "x'01'", "x'02'", "x'03'"],
            "0b0e4b5e-0000-4000-8000-0000000000ff",
        ),
        ("varbinary(9)", ["x'ff00'", "'0xff01'", "'plain'", "x'ff'"], "0xff00"),
    ] {
        let team = with_ids(id_type, &ids, "writable: true").await;

        retry(&team, key).await;

        let moved = format!(
            "[[||select count(*) * sum(cast(id as binary) = cast({} as binary) or id = {0}) from sagas where phase <> 'stuck']]",
            ids[0]
        );
        assert_eq!(team.tables.count(&moved).await, 1, "{id_type}");
        // A word is no number 0, and Korean is no error in a column of Latin letters.
        assert_eq!(team.rig.engine.desk.search.only_match(&caller(Role::Support), "주문").await.unwrap(), None);
        assert_eq!(team.rig.database.count("select count(*) from open_workflows").await, 4, "{id_type}");
    }
}

#[tokio::test]
async fn a_datetime_is_read_in_the_sources_zone_on_either_side_of_daylight_saving() {
    use_mysql();
    let times = [
        ("2026-03-08 01:59:59", "2026-03-08T06:59:59+00:00"),
        ("2026-03-08 03:00:00", "2026-03-08T07:00:00+00:00"),
        ("2026-11-01 00:59:59", "2026-11-01T04:59:59+00:00"),
        ("2026-11-01 01:30:00", "2026-11-01T06:30:00+00:00"),
    ];
    let rows: Vec<String> =
        times.iter().zip(1..).map(|((local, _), id)| format!("({id}, 1, 'stuck', '{local}')")).collect();
    let setup = format!(
        "create table sagas (id int primary key, step int, phase text, created_at datetime);
         insert into sagas values {}; insert ignore into sagas values (9, 1, 'stuck', '0000-00-00')",
        rows.join(", ")
    );
    let team = Team::with(&setup, "zone: America/New_York", SAGAS).await;

    for ((_, instant), id) in times.iter().zip(1..) {
        assert_eq!(team.find(&id.to_string()).await.started_at.to_rfc3339(), *instant);
    }
    assert!(team.find("9").await.situation.unwrap().watch.unwrap().first_seen);
}

#[tokio::test]
async fn a_fix_that_the_column_would_cut_short_is_refused() {
    use_mysql();
    let setup = "create table sagas (id int primary key, step int, phase text, payload varchar(12)); insert into sagas values (1, 1, 'stuck', '{}')";
    let team = Team::with(setup, "writable: true", SAGAS).await;

    let refusal = problem(team.rig.fix(&team.find("1").await, r#"{"address": "12 Long Road"}"#).await);

    assert!(refusal.detail.contains("too long"), "{refusal}");
    assert_eq!(team.tables.column("select concat(phase, payload) from sagas").await, ["stuck{}"]);
}

#[tokio::test]
async fn a_table_with_no_transactions_is_watched_and_not_written() {
    let team = with_ids("int", &["1"], "writable: true").await;
    team.tables.execute("alter table sagas engine = MyISAM").await;
    until_alert(&team.rig.engine, AlertKind::WatchUnfit, "Change its engine to InnoDB").await;

    let stuck = team.find("1").await;

    assert!(problem(team.rig.send(stuck.id, action(Action::Retry, &stuck)).await).detail.contains("MyISAM"));
    assert_eq!(team.find("1").await.status, Status::Stuck);
}

#[tokio::test]
async fn the_index_that_is_advised_serves_an_enum_and_several_flags() {
    use_mysql();
    for (columns, ended, phases) in [
        ("phase enum('forward', 'done')", "'done'", "{}"),
        (
            "is_over tinyint(1), halted bit(1)",
            "1, 0",
            "{ stuck: { halted: true }, completed: { is_over: true }, forward: {} }",
        ),
    ] {
        let setup = format!(
            "create table sagas (id int primary key, filler char(250), {columns}) character set latin1;
             insert into sagas select n, 'x', {ended} from generate_series(1, 40000) n; analyze table sagas"
        );
        let team = Team::with(&setup, "", &format!("table: sagas, flow: theirs, phases: {phases}")).await;
        team.rig.database.until_some_row("select from watches where advice is not null").await;
        let advice = team.rig.engine.desk.watches.list(&caller(Role::Support)).await.unwrap().remove(0).advice.unwrap();

        team.tables.execute(&format!("{} analyze table sagas", advice.split_once("Run: ").unwrap().1)).await;

        team.rig.database.until_some_row("select from watches where advice is null and down is null").await;
    }
}
