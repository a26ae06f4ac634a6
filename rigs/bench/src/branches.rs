//! What branches cost: calls side by side, and an order of many lines.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};

use crate::{Options, percentile, site::Site, web::Connection};

pub async fn cost(options: &Options) -> Result<()> {
    let site = Site::open(options, "").await?;
    let mut connection = site.connect().await?;
    let step = |name: &str, path: &str| json!({ "name": name, "run": { "call": format!("POST mock/{path}"), "save": { name: "$.ref" } }, "undo": "POST mock/undo" });
    let calls = ["a", "b", "c", "d"].map(|name| step(name, "brief"));
    let lines = json!({ "name": "lines", "for_each": "$.lines", "steps": [step("line", "line")], "collect": { "all": "$.line" } });
    for (name, step) in [("together", json!({ "name": "all", "parallel": calls })), ("lines", lines)] {
        let flow = json!({ "name": name, "steps": [step] });
        connection.send(Method::PUT, &format!("/api/v1/flows/{name}"), flow.to_string()).await?;
    }

    let mut times = Vec::new();
    for _ in 0..11 {
        times.push(run(&mut connection, "together", 0).await?.1);
    }
    println!(
        "four calls of 300 ms side by side: p50 {:.0} ms, at most {:.0} ms",
        percentile(&mut times[1..], 0.5),
        percentile(&mut times[1..], 1.0)
    );

    let mut console = Connection::open(site.nodes[0].address, &site.sign_in().await?).await?;
    run(&mut connection, "lines", 100).await?;
    for lines in [100, 1000] {
        let (mut times, mut bytes, mut pages) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..3 {
            let before = site.wal_bytes().await?;
            let (id, time) = run(&mut connection, "lines", lines).await?;
            while site.number("(select count(*) from open_workflows)").await? > 0.0 {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
            bytes.push(site.wal_bytes().await? - before);
            times.push(time);
            let began = Instant::now();
            console.send(Method::GET, &format!("/workflows/{id}"), String::new()).await?;
            pages.push(began.elapsed().as_secs_f64() * 1000.0);
        }
        let [time, bytes, page] = [times, bytes, pages].map(|mut values| percentile(&mut values, 0.5));
        println!("{lines} lines: {time:.0} ms, {:.0} kB of WAL, and its page in {page:.0} ms", bytes / 1000.0);
    }
    Ok(())
}

/// Returns the workflow's id, and the milliseconds until its start was answered as completed.
async fn run(connection: &mut Connection, flow: &str, lines: usize) -> Result<(String, f64)> {
    let lines: Vec<Value> = (0..lines).map(|number| json!({ "sku": format!("SKU-{number}"), "quantity": 2 })).collect();
    let key = format!("{:?}", std::time::SystemTime::now());
    let (start, began) =
        (json!({ "flow": flow, "key": key, "payload": { "order_id": key, "lines": lines } }), Instant::now());
    let answer = connection.send(Method::POST, "/api/v1/workflows?wait=30s", start.to_string()).await?;
    let (time, answer) = (began.elapsed().as_secs_f64() * 1000.0, serde_json::from_str::<Value>(&answer)?);
    ensure!(answer["status"] == "completed", "a workflow of {flow} is {}", answer["status"]);
    Ok((answer["id"].as_str().context("it has an id")?.to_owned(), time))
}
