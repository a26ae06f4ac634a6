//! The HTTP API, at whichever node.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::Value;

use crate::node::Address;

const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(100);

pub struct Client {
    http: reqwest::Client,
    nodes: Vec<Address>,
    token: String,
}

impl Client {
    pub fn new(nodes: Vec<Address>, token: String) -> Result<Self> {
        Ok(Self { http: reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?, nodes, token })
    }

    /// Nothing if the node was away or said that it was. No fault excuses a 500.
    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Option<(u16, Value)>> {
        let url = format!("{}/api/v1/{path}", self.nodes[rand::random_range(..self.nodes.len())].lock());
        let mut request = self.http.request(method, url).bearer_auth(&self.token);
        if !body.is_null() {
            request = request.json(body);
        }
        let answer = async {
            let response = request.send().await?;
            Ok::<(u16, Value), reqwest::Error>((response.status().as_u16(), response.json().await?))
        };
        let answer = answer.await.ok().filter(|(status, _)| *status != 503);
        ensure!(answer.as_ref().is_none_or(|(status, _)| *status < 500), "{path} answered {answer:?}");
        Ok(answer)
    }

    pub async fn until_answered(&self, method: Method, path: &str, body: &Value) -> Result<(u16, Value)> {
        loop {
            match self.send(method.clone(), path, body).await? {
                Some(answer) => return Ok(answer),
                None => tokio::time::sleep(PAUSE).await,
            }
        }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.until_answered(Method::GET, path, &Value::Null).await?.1)
    }

    pub async fn first_page(&self, path: &str) -> Result<Vec<Value>> {
        items(path, &mut self.get(path).await?)
    }

    /// `path` has a query already.
    pub async fn every_page(&self, path: &str) -> Result<Vec<Value>> {
        let (mut all, mut after) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}&after={after}")).await?;
            all.extend(items(path, &mut page)?);
            let Some(next) = page["next"].as_str() else { return Ok(all) };
            after = next.to_owned();
        }
    }
}

fn items(path: &str, page: &mut Value) -> Result<Vec<Value>> {
    page["items"].as_array_mut().map(std::mem::take).with_context(|| format!("{path} answered {page}"))
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
