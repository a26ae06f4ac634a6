//! The outbox relay: its rate, and its delay when lightly loaded.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::future::try_join_all;

use crate::{Options, nats::Nats, percentile, progress, site::Site};

const MESSAGES: u64 = 100_000;
const ROUNDS: usize = 3;
const SAMPLES: usize = 60;
const WEBHOOK: &str = "webhook: 'MOCK/hook', secret: s3cret";

fn settings(sink: &str, capture: &str) -> String {
    format!(
        "sinks: {{ out: {{ {sink} }} }}\nsources: {{ shop: {{ postgres: 'DATABASE', writable: true, outbox: {{ relay_to: out, tries: 1, capture: {capture} }} }} }}"
    )
}

/// A site with no node yet, whose outbox has 1 KB messages. `key` is SQL for the key of message `n`.
async fn with_backlog(options: &Options, messages: u64, key: &str) -> Result<Site> {
    let site = Site::create(options, store::database::LOGICAL_WAL).await?;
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
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push([
            in_bare_sql(options).await?,
            to_nats(options).await?,
            to_webhook(options, MESSAGES, "n").await?,
            to_webhook(options, 2 * MESSAGES, "case when n % 2 = 0 then 'hot' else n::text end").await?,
            to_webhook(options, 2 * MESSAGES, "case when n % 2 = 0 then 'parked' else n::text end").await?,
        ]);
    }
    let names = [
        "bare SQL, 100 at a time on 4 connections",
        "to NATS",
        "to a webhook",
        "to a webhook, beside a key that has every other message",
        "to a webhook, beside such a key whose first message is parked",
    ];
    let rates = |column: usize| rounds.iter().map(|round| round[column]).collect::<Vec<_>>();
    let floor = percentile(&mut rates(0), 0.5);
    for (column, name) in names.into_iter().enumerate() {
        let median = percentile(&mut rates(column), 0.5);
        println!("{name}: {median:.0} messages/s, {:.0}%; the median of {:.0?}", 100.0 * median / floor, rates(column));
    }
    Ok(())
}

async fn in_bare_sql(options: &Options) -> Result<f64> {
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
    Ok(MESSAGES as f64 / began.elapsed().as_secs_f64())
}

async fn to_nats(options: &Options) -> Result<f64> {
    let (nats, mut site) = (Nats::start(options).await?, with_backlog(options, MESSAGES, "n").await?);
    site.add_node(&settings(&format!("nats: 'nats://{}'", nats.address), "poll"))?;
    per_second("Relaying to NATS", async || nats.messages().await).await
}

/// The rate of the messages whose key is neither `hot` nor `parked`. There must be [`MESSAGES`] of them in the `backlog`.
async fn to_webhook(options: &Options, backlog: u64, key: &str) -> Result<f64> {
    let mut site = with_backlog(options, backlog, key).await?;
    site.add_node(&settings(WEBHOOK, "poll"))?;
    per_second("Relaying to a webhook", async || Ok(site.heard.messages.load(Relaxed))).await
}

async fn per_second(what: &str, arrived: impl AsyncFn() -> Result<u64>) -> Result<f64> {
    let (bar, began) = (progress(what, MESSAGES), Instant::now());
    while bar.position() < MESSAGES {
        tokio::time::sleep(Duration::from_millis(10)).await;
        bar.set_position(arrived().await?);
    }
    Ok(MESSAGES as f64 / began.elapsed().as_secs_f64())
}

pub async fn delay(options: &Options) -> Result<()> {
    for capture in ["poll", "cdc"] {
        let mut site = with_backlog(options, 0, "n").await?;
        site.add_node(&settings(WEBHOOK, capture))?;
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
