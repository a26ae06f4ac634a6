//! What ten times as much costs: steps, fixes, notes, early signals and distinct causes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};

use crate::{
    Options,
    load::{order, start_many},
    percentile, progress,
    site::Site,
    web::Connection,
};

#[derive(Clone, Copy, Debug)]
enum Of {
    Steps,
    Fixes,
    Notes,
    EarlySignals,
    Causes,
}

/// Each with its smaller count.
const KINDS: [(Of, usize); 5] =
    [(Of::Steps, 10), (Of::Fixes, 20), (Of::Notes, 100), (Of::EarlySignals, 10), (Of::Causes, 200)];
const ROUNDS: usize = 3;
/// One workflow is over too quickly to time, so this many are run for steps and for signals.
const WORKFLOWS: usize = 20;

pub async fn cost(options: &Options) -> Result<()> {
    for (kind, count) in KINDS {
        let _bar = progress(format!("{kind:?}"), 1);
        let site = Site::open(options, "").await?;
        let mut console = Connection::open(site.nodes[0].address, &site.sign_in().await?).await?;
        start_many(&site, "order", 100).await?;
        let mut medians = Vec::new();
        for count in [count, 10 * count] {
            let (mut times, mut bytes, mut pages) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..ROUNDS {
                let mut work = Work { site: &site, api: site.connect().await?, count };
                work.load_flow(kind).await?;
                let (written, began) = (site.wal_bytes().await?, Instant::now());
                let page = work.run(kind).await?;
                times.push(began.elapsed().as_secs_f64() * 1000.0);
                bytes.push((site.wal_bytes().await? - written) / 1000.0);
                let began = Instant::now();
                console.send(Method::GET, &page, String::new()).await?;
                pages.push(began.elapsed().as_secs_f64() * 1000.0);
            }
            let [time, bytes, page] = [times, bytes, pages].map(|mut values| percentile(&mut values, 0.5));
            println!("{kind:?}, {count}: {time:.0} ms, {bytes:.0} kB of WAL, and the page in {page:.0} ms");
            medians.push([time, bytes, page]);
        }
        let [time, bytes, page] = [0, 1, 2].map(|figure| medians[1][figure] / medians[0][figure]);
        println!("{kind:?}, ten times as many: {time:.1} times the time, {bytes:.1} the WAL, {page:.1} the page");
    }
    Ok(())
}

/// One round of work on the flow `grown`.
struct Work<'a> {
    site: &'a Site,
    api: Connection,
    count: usize,
}

impl Work<'_> {
    async fn load_flow(&mut self, kind: Of) -> Result<()> {
        let call = |name: String| json!({ "name": name, "run": { "call": "POST mock/step", "save": { &name: "$.ref" } }, "undo": "POST mock/undo" });
        let wait = |name: String| json!({ "name": name, "wait": { "for": name, "within": "1h" } });
        let refused = |path: &str, within: &str| json!({ "name": "refused", "run": format!("POST mock/{path}"), "undo": "POST mock/undo", "on_refusal": "fix", "fix_within": within, "retry": { "first": "1h", "max": "1h" } });
        let names = (0..self.count).map(|number| format!("s{number}"));
        let steps: Vec<Value> = match kind {
            Of::Steps => names.map(call).collect(),
            Of::EarlySignals => names.map(wait).collect(),
            Of::Fixes | Of::Notes => vec![refused("refuse", "1h")],
            Of::Causes => vec![refused("refuse-anew", "1s")],
        };
        let flow = json!({ "name": "grown", "steps": steps });
        self.api.send(Method::PUT, "/api/v1/flows/grown", flow.to_string()).await.map(drop)
    }

    /// Returns the path of the page that shows what it made.
    async fn run(&mut self, kind: Of) -> Result<String> {
        let mut id = String::new();
        match kind {
            Of::Steps => {
                for _ in 0..WORKFLOWS {
                    id = self.start("60s").await?;
                }
                self.until_none("open_workflows").await?;
            }
            Of::Fixes => {
                id = self.start("60s").await?;
                for number in 0..self.count {
                    self.fix(&id, number).await?;
                }
            }
            Of::Notes => {
                id = self.start("60s").await?;
                for number in 0..self.count {
                    let note = json!({ "text": format!("Called the customer, try {number}.") });
                    self.api.send(Method::POST, &format!("/api/v1/workflows/{id}/notes"), note.to_string()).await?;
                }
            }
            Of::EarlySignals => {
                for _ in 0..WORKFLOWS {
                    id = self.start("0s").await?;
                    // The first step's comes last, so that all the others are early.
                    for number in (0..self.count).rev() {
                        let path = format!("/api/v1/workflows/{id}/signals/s{number}");
                        self.api.send(Method::POST, &path, "{}".to_owned()).await?;
                    }
                }
                self.until_none("open_workflows").await?;
            }
            Of::Causes => {
                start_many(self.site, "grown", self.count).await?;
                self.until_none("open_workflows where stuck_at is null").await?;
                self.until_none("cause_events").await?;
                let shared = self.site.number("select count(*) - count(distinct cause_id) from cases").await?;
                ensure!(shared == 0.0, "{shared} cases have the cause of another");
                return Ok("/queue".to_owned());
            }
        }
        Ok(format!("/workflows/{id}"))
    }

    async fn start(&mut self, wait: &str) -> Result<String> {
        let answer = self.api.send(Method::POST, &format!("/api/v1/workflows?wait={wait}"), order("grown")).await?;
        Ok(serde_json::from_str::<Value>(&answer)?["id"].as_str().context("it has an id")?.to_owned())
    }

    /// Fixes the payload, once the try after the last fix has been refused.
    async fn fix(&mut self, id: &str, number: usize) -> Result<()> {
        self.until_none("open_workflows where owner is not null or wake_at <= now()").await?;
        let revision = format!("select state::json ->> 'revision' from open_workflows where id = '{id}'");
        let revision = self.site.number(&revision).await? as u32;
        let fix = json!({ "action": "retry", "reason": "Another address.", "revision": revision, "patch": { "address": format!("{number} Quay Street") } });
        self.api.send(Method::POST, &format!("/api/v1/workflows/{id}/actions"), fix.to_string()).await.map(drop)
    }

    async fn until_none(&self, rows: &str) -> Result<()> {
        while self.site.number(&format!("exists (select from {rows})::int")).await? > 0.0 {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }
}
