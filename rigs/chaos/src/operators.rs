//! People at the desk, who mend what is wrong, meddle with what is not, and race one another.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    client::{Client, text},
    customers::{POSTCODE, STOCK, TOO_MANY},
    site::Site,
};

const BETWEEN_LOOKS: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Operators {
    /// The reason of each action that was acknowledged. No two are alike.
    pub acknowledged: Mutex<Vec<String>>,
}

impl Operators {
    /// Returns only with an error. They never state `not_applied` or mark a step done, having checked with nobody.
    pub async fn work(&self, client: &Client) -> Result<()> {
        let watch = async |(status, at_once): (&str, usize)| -> Result<()> {
            loop {
                let workflows = client.first_page(&format!("workflows?status={status}&limit=200")).await?;
                let chosen: Vec<&Value> = workflows.sample(&mut rand::rng(), at_once).collect();
                try_join_all(chosen.into_iter().map(|workflow| self.act_on(client, workflow))).await?;
                tokio::time::sleep(BETWEEN_LOOKS).await;
            }
        };
        let desks = [("blocked", 8), ("blocked", 8), ("stuck", 4), ("running", 1), ("compensating", 1)];
        tokio::try_join!(try_join_all(desks.map(watch)), self.retry_parked(client)).map(drop)
    }

    async fn act_on(&self, client: &Client, listed: &Value) -> Result<()> {
        let mut path = format!("workflows/{}", text(&listed["id"]));
        let mut workflow = client.get(&path).await?;
        // Mostly they follow a trouble down to its branch.
        while let Some(branch) = troubled_branch(&workflow).filter(|_| rand::random_ratio(3, 4)) {
            path = format!("workflows/{branch}");
            workflow = client.get(&path).await?;
        }
        // A refund that can only fail is left in the queue.
        if workflow["status"] == "stuck" && workflow["payload"]["card"] == "stolen-no-refunds" {
            return Ok(());
        }
        if workflow["status"] == "blocked" && workflow["payload"]["item"]["quantity"] == TOO_MANY {
            return Ok(());
        }
        let fix = json!({ "address": { "postcode": POSTCODE }, "item": { "sku": STOCK[0].0 } });
        let (action, patch) = match rand::random_range(0..10) {
            0 => ("compensate", Value::Null),
            1 => ("pause", Value::Null),
            2..5 => ("retry", Value::Null),
            _ => ("retry", fix),
        };
        self.send(client, &path, json!({ "action": action, "patch": patch, "revision": workflow["revision"] })).await
    }

    async fn retry_parked(&self, client: &Client) -> Result<()> {
        loop {
            for (source, _) in Site::outboxes() {
                for message in client.first_page(&format!("outbox/{source}?state=parked")).await? {
                    let path = format!("outbox/{source}/{}", text(&message["id"]));
                    self.send(client, &path, json!({ "action": "retry" })).await?;
                }
            }
            tokio::time::sleep(10 * BETWEEN_LOOKS).await;
        }
    }

    async fn send(&self, client: &Client, path: &str, mut request: Value) -> Result<()> {
        let reason = format!("chaos {:032x}", rand::random::<u128>());
        request["reason"] = reason.clone().into();
        if let Some((200, _)) = client.send(Method::POST, &format!("{path}/actions"), &request).await? {
            self.acknowledged.lock().push(reason);
        }
        Ok(())
    }
}

fn troubled_branch(workflow: &Value) -> Option<String> {
    workflow["branches"].as_array()?.iter().find(|branch| branch["cause"].is_object()).map(|branch| text(&branch["id"]))
}
