//! What the tests stand on: a [`Site`] to run commands in, the [`Node`]s started there, an [`Api`] client, and
//! [`Services`] to call. [`Desk`] is one of each, ready to use.

mod client;
mod database;
mod node;
mod services;
mod site;

use std::time::{Duration, Instant};

pub use client::{Answer, Api};
pub use node::Node;
pub use services::{FLOW, STEPS, Services};
pub use site::{Outcome, Site};

pub const PASSWORD: &str = "hidden-password";
const PATIENCE: Duration = Duration::from_secs(120);
const POLL_EVERY: Duration = Duration::from_millis(25);

/// Polls until `probe` gives a value.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        tokio::time::sleep(POLL_EVERY).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

/// For destructors, which can neither await nor panic. Says whether the condition came to hold.
fn block_until(mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(POLL_EVERY);
    }
    true
}

/// A node that serves [`FLOW`]. The fields are dropped in this order, the node before its database.
pub struct Desk {
    pub admin: Api,
    pub node: Node,
    pub services: Services,
    pub site: Site,
}

impl Desk {
    pub async fn open() -> Self {
        Self::with("").await
    }

    /// `settings` are further lines of the configuration.
    pub async fn with(settings: &str) -> Self {
        let (site, services) = (Site::with_database().await, Services::start().await);
        site.write(
            "sagadesk.yaml",
            format!("flows: flows\nservices:\n  shop: {{ url: {} }}\n{settings}", services.url),
        );
        site.write("flows/order.yaml", FLOW);
        let node = site.serve().await;
        Self { admin: Api::new(&node.url, &site.token("root", "admin").await), node, services, site }
    }

    /// Adds a user who has this role, and the role for a name, and returns the cookie of their session.
    pub async fn session(&self, role: &str) -> String {
        let user = serde_json::json!({ "name": role, "role": role, "password": PASSWORD });
        assert_eq!(self.admin.post("users", user).await.status, 204);
        let answer = self.admin.submit(&[("form", "sign_in"), ("name", role), ("password", PASSWORD)]).await;
        answer.header("set-cookie").split(';').next().unwrap().to_owned()
    }

    /// A client whose token has this role, and the role for its name.
    pub async fn api(&self, role: &str) -> Api {
        Api::new(&self.node.url, &self.site.token(role, role).await)
    }
}
