use std::time::Duration;

use anyhow::bail;
use serde_json::json;

use crate::checkout::Order;

const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(500);

/// sagadesk's HTTP API.
#[derive(Clone)]
pub struct Desk {
    client: reqwest::Client,
    workflows_url: String,
    token: String,
}

impl Desk {
    pub fn new(client: reqwest::Client, url: &str, token: String) -> Self {
        Self { client, workflows_url: format!("{}/api/v1/workflows", url.trim_end_matches('/')), token }
    }

    /// Starts the order's workflow, trying for as long as the desk gives no answer. One key starts one workflow,
    /// however often it is sent.
    pub async fn start(&self, flow: &str, order: &Order) -> anyhow::Result<()> {
        let body = json!({ "flow": flow, "key": order.id, "payload": order.payload });
        loop {
            let request = self.client.post(&self.workflows_url).bearer_auth(&self.token).timeout(TIMEOUT).json(&body);
            match request.send().await {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(response) if !response.status().is_server_error() => {
                    let status = response.status();
                    bail!("the desk refused order {} with {status}: {}", order.id, response.text().await?)
                }
                Err(error) if error.is_builder() => return Err(error.into()),
                outcome => tracing::debug!(?outcome, order = order.id, "the desk has not taken an order yet"),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}
