//! The outbox relay: its rate, and its delay when lightly loaded.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::future::try_join_all;

use crate::{Options, percentile, progress, site::Site};

const MESSAGES: u64 = 100_000;
const SAMPLES: usize = 60;

fn settings(capture: &str) -> String {
    format!(
        "sinks: {{ hook: {{ webhook: 'MOCK/hook', secret: s3cret }} }}\nsources: {{ shop: {{ postgres: 'DATABASE', writable: true, outbox: {{ relay_to: hook, capture: {capture} }} }} }}"
    )
}

/// A site with no node yet, whose outbox has 1 KB messages. `key` is SQL for the key of message `n`.
async fn with_backlog(options: &Options, messages: u64, key: &str) -> Result<Site> {
    let site = Site::create(options, engine::database::LOGICAL_WAL).await?;
    site.execute(participant::SQL).await?;
    site.execute(&format!(
        "insert into sagadesk.outbox (topic, key, payload)
         select 'order.paid', {key}, json_build_object('note', repeat(md5(n::text), 32)) from generate_series(1, {messages}) as n"
    ))
    .await?;
    site.execute("vacuum analyze").await?;
    site.execute("checkpoint").await?;
    Ok(site)
}

pub async fn rate(options: &Options) -> Result<()> {
    let site = with_backlog(options, MESSAGES, "n").await?;
    let (_bar, began) = (progress("Claiming and marking with no sink", 1), Instant::now());
    let claim = "update sagadesk.outbox set published_at = now() where id = any(array(
                     select id from sagadesk.outbox where published_at is null order by id limit 100 for update skip locked))
                 returning id, payload";
    let lane = async |_| {
        while !sqlx::query(claim).fetch_all(&site.pool).await?.is_empty() {}
        anyhow::Ok(())
    };
    try_join_all((0..4).map(lane)).await?;
    let floor = MESSAGES as f64 / began.elapsed().as_secs_f64();
    drop(site);
    println!("bare SQL, 100 at a time on 4 connections: {floor:.0} rows/s");

    for (what, key, others) in [
        ("each with its own key", "n", MESSAGES),
        ("beside a key that has every other message", "case when n % 2 = 0 then 'hot' else n::text end", MESSAGES / 2),
    ] {
        let mut site = with_backlog(options, MESSAGES, key).await?;
        site.add_node(&settings("poll"))?;
        let (bar, began) = (progress("Relaying", others), Instant::now());
        while site.heard.messages.load(Relaxed) < others {
            bar.set_position(site.heard.messages.load(Relaxed));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let per_second = |count: u64| count as f64 / began.elapsed().as_secs_f64();
        let (rate, hot) = (per_second(others), per_second(site.heard.hot_messages.load(Relaxed)));
        println!(
            "to a webhook, {what}: {rate:.0} messages/s, {:.0}% of that; and {hot:.0} of the hot key",
            100.0 * rate / floor
        );
    }
    Ok(())
}

pub async fn delay(options: &Options) -> Result<()> {
    for capture in ["poll", "cdc"] {
        let mut site = with_backlog(options, 0, "n").await?;
        site.add_node(&settings(capture))?;
        tokio::time::sleep(Duration::from_secs(3)).await;
        let (bar, mut delays) = (progress(format!("Timing {capture}"), SAMPLES as u64), Vec::new());
        for sent in 0..SAMPLES as u64 {
            tokio::time::sleep(Duration::from_millis(rand::random_range(0..250))).await;
            let began = Instant::now();
            site.execute("select sagadesk.enqueue('order.paid', '1042', '{}'::json)").await?;
            while site.heard.messages.load(Relaxed) <= sent {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            delays.extend(site.heard.last_message_at.lock().map(|at| (at - began).as_secs_f64() * 1000.0));
            bar.inc(1);
        }
        println!(
            "from enqueue to sink with {capture}: p50 {:.1} ms, p99 {:.1} ms",
            percentile(&mut delays, 0.5),
            percentile(&mut delays, 0.99)
        );
    }
    Ok(())
}
