//! The coordinator's rate, alone and under strain.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::Result;
use http::Method;
use serde_json::json;

use crate::{
    Options,
    load::{Measured, WARM_UP, measure, order, start_many},
    percentile,
    site::Site,
    web::Connection,
};

const QUEUE_TABLES: &str = "pg_total_relation_size('open_workflows') + pg_total_relation_size('tallies')";
pub const HISTORY: &str =
    "pg_total_relation_size('workflows') + pg_total_relation_size('timeline') + pg_total_relation_size('search_terms')";

pub async fn warm(options: &Options, settings: &str) -> Result<Site> {
    let site = Site::open(options, settings).await?;
    measure(&site, "Warming up", options.in_flight, WARM_UP).await?;
    Ok(site)
}

pub async fn rate(options: &Options) -> Result<()> {
    let (site, lanes) = (warm(options, "").await?, options.in_flight);
    let wal_before = site.wal_bytes().await?;
    let Measured { per_second, p50_ms, p99_ms } = measure(&site, "Under load", lanes, options.window()).await?;
    let wal_bytes = (site.wal_bytes().await? - wal_before) / (per_second * options.seconds as f64);
    println!(
        "{lanes} in flight: {per_second:.0} sagas/s, p50 {p50_ms:.0} ms, p99 {p99_ms:.0} ms, {:.0} MB at most",
        site.nodes[0].peak_megabytes()
    );
    let Measured { p50_ms, p99_ms, .. } = measure(&site, "One at a time", 1, options.window()).await?;
    println!("one alone: p50 {p50_ms:.2} ms, p99 {p99_ms:.2} ms");
    let stored = site.number(&format!("({HISTORY}) / (select count(*) from workflows)")).await?;
    println!("for each workflow: {stored:.0} bytes stored, with indexes; {wal_bytes:.0} bytes of WAL");
    Ok(())
}

pub async fn beside_blocked(options: &Options, workflows: usize) -> Result<()> {
    let site = warm(options, "").await?;
    let healthy = async |what: &str| {
        Ok::<_, anyhow::Error>(measure(&site, what, options.in_flight, options.window()).await?.per_second)
    };
    let before = healthy("Alone").await?;
    site.load_flow("blocked", "other/down", json!({})).await?;
    start_many(&site, "blocked", workflows).await?;
    let change = async |statement: &'static str| {
        site.execute(statement).await?;
        tokio::time::sleep(Duration::from_secs(2)).await;
        Ok::<_, anyhow::Error>(())
    };
    let (mut beside, mut paused, mut tries) = (Vec::new(), Vec::new(), 0);
    for _ in 0..3 {
        let tries_before = site.heard.failed_calls.load(Relaxed);
        beside.push(healthy("Beside them").await?);
        tries += site.heard.failed_calls.load(Relaxed) - tries_before;
        change("insert into service_pauses (service, actor, reason) values ('other', 'bench', 'to compare')").await?;
        paused.push(healthy("With their service paused").await?);
        change("delete from service_pauses").await?;
    }
    let (beside, paused) = (percentile(&mut beside, 0.5), percentile(&mut paused, 0.5));
    println!(
        "beside {workflows} blocked, retried {} times a second: {beside:.0} sagas/s; {:.0} MB at most",
        tries / (3 * options.seconds),
        site.nodes[0].peak_megabytes()
    );
    println!(
        "that is {:.0}% of {paused:.0} with their service paused, and {:.0}% of {before:.0} before they were started",
        100.0 * beside / paused,
        100.0 * beside / before
    );
    Ok(())
}

pub async fn steady(options: &Options, minutes: u64) -> Result<()> {
    let (site, mut rates) = (warm(options, "keep_for: 2m").await?, Vec::new());
    for minute in 1..=minutes {
        rates.push(
            measure(&site, &format!("Minute {minute}"), options.in_flight, Duration::from_secs(60)).await?.per_second,
        );
        let (queue, history) = (site.number(QUEUE_TABLES).await? / 1e6, site.number(HISTORY).await? / 1e6);
        let (kept, rate) = (site.number("select count(*) from workflows").await?, rates[rates.len() - 1]);
        println!(
            "minute {minute}: {rate:.0} sagas/s; {kept} kept; queue tables {queue:.0} MB; history {history:.0} MB"
        );
    }
    let ends = rates.len().div_ceil(2).min(5);
    let (first, last): (f64, f64) = (rates[..ends].iter().sum(), rates[rates.len() - ends..].iter().sum());
    println!(
        "the last {ends} minutes ran at {:.0}% of the first {ends}; {:.0} MB at most",
        100.0 * last / first,
        site.nodes[0].peak_megabytes()
    );
    Ok(())
}

pub async fn nodes(options: &Options) -> Result<()> {
    let mut site = warm(options, "").await?;
    for count in [2, 3] {
        site.add_node("")?;
        let per_second =
            measure(&site, &format!("{count} nodes"), options.in_flight, options.window()).await?.per_second;
        println!("{count} nodes on one machine: {per_second:.0} sagas/s");
    }

    // All are started on one node, and any node may take up a retry.
    site.load_flow("retried", "other/down", json!({ "retry": { "first": "1s", "max": "1s" }, "fix_within": "8s" }))
        .await?;
    start_many(&site, "retried", 600).await?;
    until_none(&site, "select count(*) from open_workflows where stuck_at is null").await?;
    let mut shares = Vec::new();
    for node in &site.nodes {
        let metrics =
            Connection::open(node.address, &site.token).await?.send(Method::GET, "/metrics", String::new()).await?;
        let calls = metrics.lines().find(|line| line.starts_with("sagadesk_calls_total") && line.contains("5xx"));
        shares.push(calls.and_then(|line| line.rsplit(' ').next()).unwrap_or("0").to_owned());
    }
    println!("tries of 600 failing workflows that were started on the first node, by node: {}", shares.join(", "));

    site.load_flow("slow", "mock/slow", json!({})).await?;
    let mut connection = site.connect().await?;
    for _ in 0..100 {
        connection.send(Method::POST, "/api/v1/workflows", order("slow")).await?;
    }
    let killed_at = Instant::now();
    site.nodes.remove(0);
    let left = "select count(*) from workflows where flow = 'slow' and status = 'running'";
    let orphans = site.number(left).await?;
    until_none(&site, left).await?;
    println!(
        "{orphans} workflows of a killed node had ended {:.1} s later, a one-second call included",
        killed_at.elapsed().as_secs_f64()
    );
    Ok(())
}

async fn until_none(site: &Site, count: &str) -> Result<()> {
    while site.number(count).await? > 0.0 {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
