//! The closed loop: each lane starts a saga, waits for its end, and starts the next.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use http::Method;
use uuid::Uuid;

use crate::{percentile, progress, site::Site, web::Connection};

pub const WARM_UP: Duration = Duration::from_secs(3);

pub struct Measured {
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

/// A payload of 200 bytes.
pub fn order(flow: &str) -> String {
    let (id, customer) = (Uuid::new_v4(), rand::random_range(0..1_000_000));
    let rest = r#""sku":"sku-000123","quantity":2,"cents":4999,"currency":"EUR","address":"4 Harbour Lane, Unit 17, 48058 Portsmere, Northern Islands""#;
    format!(r#"{{"flow":"{flow}","key":"{id}","payload":{{"id":"{id}","customer":"c-{customer:06}",{rest}}}}}"#)
}

/// Lanes are spread over the nodes. It fails unless every saga completed, with exactly four calls each.
pub async fn measure(site: &Site, what: &str, lanes: usize, length: Duration) -> Result<Measured> {
    let (bar, began, calls_before) = (progress(what, length.as_secs()), Instant::now(), site.heard.calls.load(Relaxed));
    let lane = async |number: usize| {
        let (mut connection, mut times) =
            (Connection::open(site.nodes[number % site.nodes.len()].address, &site.token).await?, Vec::new());
        while began.elapsed() < length {
            let sent = Instant::now();
            let reply = connection.send(Method::POST, "/api/v1/workflows?wait=60s", order("order")).await?;
            ensure!(reply.contains(r#""status":"completed""#), "a saga did not complete: {reply}");
            times.push(sent.elapsed().as_secs_f64() * 1000.0);
            if number == 0 {
                bar.set_position(began.elapsed().as_secs());
            }
        }
        Ok(times)
    };
    let mut times = try_join_all((0..lanes).map(lane)).await?.concat();
    let (per_second, calls) =
        (times.len() as f64 / began.elapsed().as_secs_f64(), site.heard.calls.load(Relaxed) - calls_before);
    ensure!(calls == 4 * times.len() as u64, "{} sagas made {calls} calls", times.len());
    Ok(Measured { per_second, p50_ms: percentile(&mut times, 0.5), p99_ms: percentile(&mut times, 0.99) })
}

/// Starts that many, and waits for each to be blocked, stuck or ended.
pub async fn start_many(site: &Site, flow: &str, count: usize) -> Result<()> {
    let (bar, taken) = (progress(format!("Starting {count} of {flow}"), count as u64), AtomicUsize::new(0));
    let lane = async |_| {
        let mut connection = site.connect().await?;
        while taken.fetch_add(1, Relaxed) < count {
            connection.send(Method::POST, "/api/v1/workflows?wait=60s", order(flow)).await?;
            bar.inc(1);
        }
        anyhow::Ok(())
    };
    try_join_all((0..count.min(128)).map(lane)).await.map(drop)
}
