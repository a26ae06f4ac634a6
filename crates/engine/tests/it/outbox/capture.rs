//! Change data capture, and what its slot costs.

use model::{problem::ProblemKind, view::AlertKind};
use sources::drop_slot;
use sqlx::ConnectOptions;
use store::database::Embedded;

use super::{Team, refuse_poison, until_health};
use crate::harness::{eventually, problem};

/// With no poll to speak of, only the log can wake the relay.
const ONLY_THE_LOG: &str = "capture: cdc, poll_every: 1h, tries: 1";
const OTHER_WRITES: &str =
    "create table if not exists other (n int); insert into other select generate_series(1, 50000)";

#[tokio::test]
async fn the_log_wakes_the_relay_and_rows_older_than_the_slot_go_out_too() {
    let team = Team::new().await;
    team.enqueue("k", "1").await;
    let node = team.node(ONLY_THE_LOG).await;
    until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active) && health.pending == Some(0))
        .await;
    team.tables
        .until_some_row(
            "select from pg_stat_replication r join pg_replication_slots s on s.active_pid = r.pid
        where s.database = current_database() and r.backend_start < now() - interval '3 seconds'",
        )
        .await;

    team.enqueue("k", "2").await;

    team.inbox.until_taken(2).await;
    assert_eq!(team.inbox.of("k"), ["1", "2"]);
    node.shutdown().await;
}

#[tokio::test]
async fn the_slot_moves_past_a_parked_message_and_past_what_other_tables_write() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    let node = team.node(ONLY_THE_LOG).await;
    until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active)).await;
    team.enqueue("k", r#""poison""#).await;
    until_health(&node, |health| health.parked == 1).await;

    team.tables.execute(OTHER_WRITES).await;

    let written = team.tables.count("select (pg_current_wal_lsn() - '0/0')::int8").await;
    let passed = format!(
        "select from pg_replication_slots where database = current_database() and confirmed_flush_lsn - '0/0' >= {written}"
    );
    team.tables.until_some_row(&passed).await;
    node.shutdown().await;
}

#[tokio::test]
async fn a_slot_left_behind_shows_its_lag_fires_an_alert_and_can_be_dropped() {
    let team = Team::new().await;
    let node = team.node(ONLY_THE_LOG).await;
    until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active)).await;
    assert_eq!(problem(drop_slot(&team.config(ONLY_THE_LOG), "team").await).kind, ProblemKind::NotOpen);
    assert!(problem(drop_slot(&team.config(""), "team").await).detail.contains("in use"));
    node.shutdown().await;
    let mut polling = team.config("");
    polling.alerts.slot_lag = bytesize::ByteSize::mb(1);
    let node = super::launch(team.desk.options(), polling, team.inbox.clone()).await;

    team.tables.execute(OTHER_WRITES).await;

    until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| !slot.active && slot.lag_bytes > 1_000_000))
        .await;
    eventually(async || {
        let alerts = node.desk.alerts.list(&model::access::Caller::command_line()).await.unwrap();
        alerts.iter().any(|alert| alert.kind == AlertKind::SlotLag).then_some(()).ok_or(format!("{alerts:?}"))
    })
    .await;
    assert!(drop_slot(&team.config(""), "team").await.unwrap().retained_bytes > 1_000_000);
    until_health(&node, |health| health.slot.is_none()).await;
    assert_eq!(team.tables.count("select count(*) from pg_publication").await, 0);
}

#[tokio::test]
async fn the_log_is_read_over_the_embedded_clusters_socket() {
    let (team, folder) = (Team::new().await, tempfile::tempdir().unwrap());
    let cluster = Embedded::open(folder.path(), "-c wal_level=logical").unwrap();
    let pool = sqlx::PgPool::connect_lazy_with(cluster.options());
    participant::install(&pool).await.unwrap();
    let mut config = team.config(ONLY_THE_LOG);
    config.sources.get_mut("team").unwrap().url = cluster.options().to_url_lossy().to_string().try_into().unwrap();
    let node = super::launch(team.desk.options(), config, team.inbox.clone()).await;
    until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active)).await;

    sqlx::query("select sagadesk.enqueue('t', 'k', '1')").execute(&pool).await.unwrap();

    team.inbox.until_taken(1).await;
    node.shutdown().await;
}

#[tokio::test]
async fn a_publication_that_is_dropped_and_a_table_that_is_made_anew_are_followed_again() {
    let team = Team::new().await;
    let node = team.node(ONLY_THE_LOG).await;
    let name =
        until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active)).await.slot.unwrap().name;

    for (taken, change) in
        [(2, format!("drop publication {name}")), (4, format!("drop table sagadesk.outbox; {}", participant::SQL))]
    {
        team.tables.execute(&change).await;
        team.enqueue("k", "1").await;
        let written = team.tables.count("select (pg_current_wal_lsn() - '0/0')::int8").await;
        let is_followed = format!(
            "select from pg_replication_slots s join pg_stat_replication r on r.pid = active_pid, pg_publication_tables
             where slot_name = '{name}' and pubname = slot_name and confirmed_flush_lsn - '0/0' >= {written}
               and backend_start < now() - interval '3 seconds'"
        );
        team.tables.until_some_row(&is_followed).await;
        team.enqueue("k", "2").await;
        team.inbox.until_taken(taken).await;
    }
    node.shutdown().await;
}

#[tokio::test]
async fn databases_that_publish_all_of_their_tables_are_relayed_from_and_written_to() {
    let team = Team::new().await;
    for database in [&team.tables, &team.desk] {
        database.execute("create publication everything for all tables").await;
    }
    let node = team.node("keep_for: 1d").await;
    until_health(&node, |health| health.clean_up.as_ref().is_some_and(|beat| beat.at.is_some())).await;

    team.enqueue("k", "1").await;

    team.until_drained().await;
    let without_identity = "select count(*) from pg_publication_tables join pg_class c on c.oid = format('%I.%I', schemaname, tablename)::regclass
        where relreplident = 'd' and not exists (select from pg_index where indrelid = c.oid and indisprimary)";
    assert_eq!((team.tables.count(without_identity).await, team.desk.count(without_identity).await), (0, 0));
}
