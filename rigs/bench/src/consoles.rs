//! Open consoles, as a browser's script drives them: at each pulse, the page reads its data again.

use std::time::Duration;

use anyhow::{Result, bail};
use futures::future::try_join_all;
use http::Method;
use http_body_util::BodyExt;
use serde_json::json;

use crate::{
    Options,
    load::{measure, start_many},
    percentile,
    sagas::warm,
    web::Connection,
};

pub async fn cost(options: &Options, consoles: usize) -> Result<()> {
    let site = warm(options, "").await?;
    site.load_flow("stuck", "other/down", json!({ "fix_within": "1ms" })).await?;
    start_many(&site, "stuck", 1000).await?;
    let (session, address) = (site.sign_in().await?, site.nodes[0].address);
    let ids: Vec<String> = sqlx::query_scalar("select id::text from open_workflows limit $1")
        .bind(consoles as i64)
        .fetch_all(&site.pool)
        .await?;

    // A quarter each on the queue, the dashboard, the list, and a workflow of its own.
    let console = async |number: usize| -> Result<()> {
        let (page, body) = match ["queue", "dashboard", "workflows", "workflow"][number % 4] {
            "workflow" => ("workflow", json!({ "id": ids[number % ids.len()] })),
            page => (page, json!({ "filters": { "path": format!("/{page}"), "given": {} } })),
        };
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..2000))).await;
        let (mut live, mut reads) =
            (Connection::open(address, &session).await?, Connection::open(address, &session).await?);
        let mut pulses = live.begin(Method::GET, "/live", String::new()).await?;
        while pulses.frame().await.transpose()?.is_some() {
            reads.send(Method::POST, &format!("/console/{page}"), body.to_string()).await?;
        }
        bail!("a console's stream ended")
    };
    let (mut alone, mut watched) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        alone.push(measure(&site, "With no console", options.in_flight, options.window()).await?.per_second);
        let load = async {
            tokio::time::sleep(Duration::from_secs(2)).await;
            measure(&site, "With consoles", options.in_flight, options.window()).await
        };
        tokio::select! {
            measured = load => watched.push(measured?.per_second),
            failed = try_join_all((0..consoles).map(&console)) => drop(failed?),
        }
    }
    let (alone, watched) = (percentile(&mut alone, 0.5), percentile(&mut watched, 0.5));
    println!("with {consoles} consoles open: {watched:.0} sagas/s, {:.0}% of {alone:.0}", 100.0 * watched / alone);
    Ok(())
}
