use model::{access::Role, view::Heartbeat};

use super::{OWN_TABLE, Team};
use crate::harness::{caller, eventually};

const HANDED_OVER: &str = "writable: true, outbox: { keep_for: 7d }";

/// Two old days with a delivered message each.
const OLD_DAYS: &str = "
    create table sagadesk.outbox_20200101 partition of sagadesk.outbox for values from ('2020-01-01Z') to ('2020-01-02Z');
    create table sagadesk.outbox_20200102 partition of sagadesk.outbox for values from ('2020-01-02Z') to ('2020-01-03Z');
    insert into sagadesk.outbox (topic, key, payload, created_at, published_at)
    values ('t', 'first', '1', '2020-01-01Z', '2020-01-01Z'), ('t', 'second', '1', '2020-01-02Z', '2020-01-02Z');";

const KEYS: &str = "select key from sagadesk.outbox order by id";
const OLD_PARTITIONS: &str = "select tablename::text from pg_tables where tablename like 'outbox_2020%' order by 1";

async fn until_clean_up(team: &Team, holds: impl Fn(&Heartbeat) -> bool) -> Heartbeat {
    eventually(async || {
        let outboxes = team.engine.desk.messages.outboxes(&caller(Role::Support)).await.unwrap();
        let heartbeat = outboxes.into_iter().find(|outbox| outbox.source == "team").unwrap().clean_up.unwrap();
        if holds(&heartbeat) { Ok(heartbeat) } else { Err(format!("{heartbeat:?}")) }
    })
    .await
}

async fn until_cleaned(team: &Team) {
    until_clean_up(team, |heartbeat| heartbeat.at.is_some()).await;
}

/// Whether a message of that many days from now would go to its own day's partition.
async fn has_partition(team: &Team, days_ahead: i32) -> bool {
    let insert = "insert into sagadesk.outbox (topic, key, payload, created_at)
                  values ('t', 'k', '1', now() + $1 * interval '24 hours')
                  returning tableoid::regclass::text = to_char(created_at at time zone 'UTC', '\"sagadesk.outbox_\"YYYYMMDD')";
    let mut rolled_back = team.tables.pool.begin().await.unwrap();
    let has = sqlx::query_scalar(insert).bind(days_ahead).fetch_one(&mut *rolled_back).await.unwrap();
    rolled_back.rollback().await.unwrap();
    has
}

#[tokio::test]
async fn days_are_made_a_week_ahead_in_utc_whatever_the_zone_of_the_database() {
    let seoul =
        "do $$ begin execute format('alter database %I set timezone = ''Asia/Seoul''', current_database()); end $$";
    let team = Team::new(seoul, HANDED_OVER).await;
    until_cleaned(&team).await;
    for days_ahead in 0..=6 {
        assert!(has_partition(&team, days_ahead).await, "{days_ahead}");
    }
    assert!(!has_partition(&team, 8).await);
}

#[tokio::test]
async fn rows_in_the_default_partition_block_no_later_day_and_go_when_delivered_and_old() {
    let setup = "select sagadesk.enqueue('t', 'today', '1');
                 insert into sagadesk.outbox (topic, key, payload, created_at, published_at) values
                     ('t', 'old', '1', '2020-01-01', '2020-01-01'), ('t', 'pending', '1', '2020-01-01', null),
                     ('t', 'recent', '1', '2020-01-01', now())";
    let team = Team::new(setup, HANDED_OVER).await;
    until_cleaned(&team).await;
    team.tables.execute("select sagadesk.enqueue('t', 'after', '1')").await;
    assert_eq!(team.column(KEYS).await, ["today", "pending", "recent", "after"]);
    assert!(has_partition(&team, 1).await);
}

#[tokio::test]
async fn large_default_partition_does_not_block_new_days() {
    let setup = "select sagadesk.enqueue('t', 'k', to_json(repeat('x', 900))) from generate_series(1, 6000)";
    let team = Team::new(setup, HANDED_OVER).await;
    until_cleaned(&team).await;
    assert!(has_partition(&team, 1).await);
    team.tables.execute("select sagadesk.enqueue('t', 'after', '1')").await;
    assert_eq!(
        team.tables.count("select count(*) from sagadesk.outbox where created_at > now() - interval '1 hour'").await,
        6001
    );
}

#[tokio::test]
async fn old_day_is_dropped_whole_but_only_once_all_of_it_is_delivered() {
    let pending =
        "insert into sagadesk.outbox (topic, key, payload, created_at) values ('t', 'pending', '1', '2020-01-01Z')";
    let team = Team::new(&[OLD_DAYS, pending].concat(), HANDED_OVER).await;
    until_cleaned(&team).await;
    assert_eq!(team.column(OLD_PARTITIONS).await, ["outbox_20200101"]);
    assert_eq!(team.column(KEYS).await, ["first", "pending"]);

    team.tables.execute("update sagadesk.outbox set published_at = now()").await;
    team.tables.until_some_row("select where to_regclass('sagadesk.outbox_20200101') is null").await;
}

#[tokio::test]
async fn message_replayed_while_the_drop_waits_for_its_lock_keeps_its_day() {
    let later_days =
        "create table sagadesk.later partition of sagadesk.outbox for values from ('2021-01-01') to (maxvalue)";
    let tables = Team::database(&[OLD_DAYS, later_days].concat()).await;
    let mut replay = tables.pool.begin().await.unwrap();
    sqlx::query("update sagadesk.outbox set published_at = null where key = 'first'")
        .execute(&mut *replay)
        .await
        .unwrap();
    // Commits the moment that the drop asks for its lock.
    let commit = "do $$ begin
                      while not exists (select from pg_locks where relation = 'sagadesk.outbox'::regclass and not granted
                          and database = (select oid from pg_database where datname = current_database()))
                      loop perform pg_sleep(0.01); end loop;
                  end $$; commit";
    let (team, committed) = tokio::join!(Team::on(tables, HANDED_OVER), sqlx::raw_sql(commit).execute(&mut *replay));
    committed.unwrap();
    until_cleaned(&team).await;
    assert_eq!(team.column(KEYS).await, ["first"]);
}

#[tokio::test]
async fn checkout_does_not_queue_behind_a_drop_that_waits_for_a_long_transaction() {
    let later_days =
        "create table sagadesk.later partition of sagadesk.outbox for values from ('2021-01-01') to (maxvalue)";
    let tables = Team::database(&[OLD_DAYS, later_days].concat()).await;
    let mut report = tables.pool.begin().await.unwrap();
    sqlx::query("select from sagadesk.outbox").execute(&mut *report).await.unwrap();

    let team = Team::on(tables, HANDED_OVER).await;
    let checkouts = async {
        loop {
            team.tables.execute("set local lock_timeout = '1500ms'; select sagadesk.enqueue('t', 'k', '1')").await;
        }
    };
    let heartbeat = tokio::select! {
        heartbeat = until_clean_up(&team, |heartbeat| heartbeat.error.is_some()) => heartbeat,
        () = checkouts => unreachable!(),
    };
    assert!(heartbeat.error.unwrap().contains("A transaction is using sagadesk.outbox"));
    assert_eq!(team.column(OLD_PARTITIONS).await.len(), 2);

    report.commit().await.unwrap();
    until_cleaned(&team).await;
    assert!(team.column(OLD_PARTITIONS).await.is_empty());
}

async fn own_outbox_loses_only_messages_that_are_delivered_and_old() {
    for (mark, delivered, pending) in [("timestamptz", "at", "null"), ("boolean", "true", "false")] {
        let setup = format!(
            "create table events (id serial primary key, topic text, key text, payload text, created_at timestamptz, sent {mark});
             insert into events (topic, key, payload, created_at, sent)
             select 't', key, '1', at, case when key = 'pending' then {pending} else {delivered} end
             from (select 'old' as key, now() - interval '30 days' as at from generate_series(1, 2500) n
                   union all select 'pending', now() - interval '30 days' union all select 'recent', now()) as kinds"
        );
        let settings = "writable: true, outbox: { table: events, columns: { published_at: sent }, keep_for: 7d }";
        let team = Team::new(&setup, settings).await;
        until_cleaned(&team).await;
        assert_eq!(team.column("select key from events order by key").await, ["pending", "recent"], "{mark}");
    }
}

#[tokio::test]
async fn tables_that_were_not_handed_over_stay_untouched() {
    let expired = "select sagadesk.first_delivery('mail', '1', null, '-1 day')";
    let kept = Team::new(&[OLD_DAYS, OWN_TABLE, expired].concat(), "writable: true, outbox: {}, idempotency: {}").await;
    let first = kept.until_health(|health| health.measured_at.is_some()).await.measured_at;
    let health = kept.until_health(|health| health.measured_at > first).await;

    assert_eq!((health.expired, health.expiry), (1, None));
    assert_eq!(kept.column(KEYS).await, ["first", "second"]);
    assert!(!has_partition(&kept, 1).await);
    let outboxes = kept.engine.desk.messages.outboxes(&caller(Role::Support)).await.unwrap();
    assert_eq!(outboxes.into_iter().find(|outbox| outbox.source == "team").unwrap().clean_up, None);
}

crate::tables::on_both!(own_outbox_loses_only_messages_that_are_delivered_and_old,);
