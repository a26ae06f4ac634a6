//! What a node asks of its database while it has nothing to do.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{Options, load::start_many, progress, site::Site};

/// Long enough for the deliveries of the first workflows to leave the last minute's figures.
const SETTLE: Duration = Duration::from_secs(70);
const WINDOW: Duration = Duration::from_secs(120);
const STATEMENTS: &str = "select sum(calls) from pg_stat_statements where query not like '%pg_stat_statements%'";
const WITH_A_SINK: &str = "sinks: { out: { webhook: 'MOCK/hook' } }\nevents: out\nkeep_for: 90d";

/// Each node has first run some workflows, and has one that is stuck.
pub async fn statements(options: &Options) -> Result<()> {
    let _bar = progress("Leaving two nodes alone", 1);
    let measure = async |settings: &str| {
        let mut site = Site::create(options, "-c shared_preload_libraries=pg_stat_statements").await?;
        site.execute("create extension pg_stat_statements").await?;
        site.add_node(settings)?;
        site.load_flow("order", "mock/charge", json!({})).await?;
        site.load_flow("refused", "mock/refuse", json!({ "on_refusal": "fix", "fix_within": "1s" })).await?;
        start_many(&site, "order", 100).await?;
        start_many(&site, "refused", 1).await?;
        tokio::time::sleep(SETTLE).await;
        let before = site.number(STATEMENTS).await?;
        tokio::time::sleep(WINDOW).await;
        anyhow::Ok((site.number(STATEMENTS).await? - before) / WINDOW.as_secs_f64())
    };
    let (plain, with_a_sink) = tokio::try_join!(measure(""), measure(WITH_A_SINK))?;
    println!("idle: {plain:.1} statements a second, and {with_a_sink:.1} with a sink and retention");
    Ok(())
}
