//! Random writers, rollbacks, a faltering sink and relays that die.

use std::{
    collections::{BTreeMap, HashSet},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use relay::sinks::Undelivered;

use super::{Team, launch, until_health};
use crate::tables::enqueue;

const KILLS: usize = 3;

/// Each transaction enqueues on one key. It then takes the key's next number from a row whose lock it holds until it
/// commits, so `committed` is a record of commit order that owes nothing to the outbox's ids.
async fn write(team: &Team, seed: u64, is_over: &AtomicBool) {
    let mut random = StdRng::seed_from_u64(seed);
    for n in (0..).take_while(|_| !is_over.load(SeqCst)) {
        let (key, payload) = (random.random_range(0..8).to_string(), format!("\"{seed}-{n}\""));
        let mut tx = team.tables.begin(&enqueue("t", &key, &payload)).await;
        tokio::time::sleep(Duration::from_millis(random.random_range(0..30))).await;
        let record = format!(
            "update turns set n = n + 1 where key = '{key}'; insert into committed select key, n, '{payload}' from turns where key = '{key}'"
        );
        tx.execute(&record).await;
        if random.random_bool(0.25) { tx.rollback().await } else { tx.commit().await }
    }
}

/// Runs a node on a runtime of its own, and drops that runtime mid-work: nothing is finished, marked or given up.
async fn run_and_kill(team: &Team, capture: &str, deliveries: usize) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let before = team.inbox.taken.lock().len();
    runtime.spawn(launch(team.desk.options(), team.config(capture), team.inbox.clone()));
    team.inbox.until_taken(before + deliveries).await;
    runtime.shutdown_background();
}

async fn nothing_is_lost_invented_or_reordered(capture: &str) {
    let (team, seed, is_over) = (Team::new().await, rand::random::<u32>().into(), AtomicBool::new(false));
    println!("seed {seed}");
    team.tables
        .execute(
            "create table turns (key text primary key, n int); create table committed (key text, n int, payload text);
             insert into turns select n - 1, 0 from generate_series(1, 8) n",
        )
        .await;
    team.inbox.judge(|_| if rand::random_bool(0.03) { Err(Undelivered::Refused("not now".into())) } else { Ok(()) });
    let kills = async {
        let mut random = StdRng::seed_from_u64(seed);
        for _ in 0..KILLS {
            run_and_kill(&team, capture, random.random_range(20..200)).await;
        }
        is_over.store(true, SeqCst);
    };
    tokio::join!(kills, futures::future::join_all((1..=4).map(|writer| write(&team, seed + writer, &is_over))));
    let node = team.node(capture).await;
    team.until_drained().await;
    assert_eq!(until_health(&node, |health| health.pending == Some(0)).await.slot.is_some(), capture.contains("cdc"));
    node.shutdown().await;

    let by_key = |rows: Vec<(String, String)>| {
        let (mut seen, mut firsts) = (HashSet::new(), BTreeMap::<String, Vec<String>>::new());
        rows.into_iter()
            .filter(|row| seen.insert(row.clone()))
            .for_each(|(key, payload)| firsts.entry(key).or_default().push(payload));
        firsts
    };
    let committed = team.tables.column("select concat(key, payload) from committed order by n").await;
    let committed: Vec<_> = committed.iter().map(|row| (row[..1].to_owned(), row[1..].to_owned())).collect();
    assert!(committed.len() > 20 * KILLS / 2);
    assert_eq!(by_key(team.inbox.taken.lock().clone()), by_key(committed));
}

async fn polling_loses_invents_and_reorders_nothing() {
    nothing_is_lost_invented_or_reordered("capture: poll").await;
}

#[tokio::test]
async fn change_data_capture_loses_invents_and_reorders_nothing() {
    nothing_is_lost_invented_or_reordered("capture: cdc").await;
}

crate::tables::on_both!(polling_loses_invents_and_reorders_nothing,);
