//! All that runs: two PostgreSQL clusters, the shop, and three nodes that reach them only through links.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use shop::Shop;
use sqlx::{AssertSqlSafe, PgPool};
use store::database::LOGICAL_WAL;
use tokio::process::Command;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Options,
    client::Client,
    customers::STOCK,
    database::Database,
    http_link::HttpLink,
    node::{Node, Time},
};

pub const SERVICES: [&str; 4] = ["orders", "payments", "inventory", "shipping"];
pub const LEASE: Duration = Duration::from_secs(3);
/// Every step's `fix_within` and `undo_within`.
pub const DEADLINE: Duration = Duration::from_secs(15);
const FORGETFUL: &str = "-c synchronous_commit=off -c wal_writer_delay=10s";

/// The fields are dropped in this order, the databases last.
pub struct Site {
    pub client: Client,
    pub nodes: Vec<Node>,
    pub links: Vec<Arc<HttpLink>>,
    /// The times in which no node was running.
    pub outages: parking_lot::Mutex<Vec<Range<Time>>>,
    /// By the name of the service, and ours as `sagadesk`. No fault of a link touches them.
    pub pools: BTreeMap<&'static str, PgPool>,
    _closing: DropGuard,
    pub desk: Database,
    pub shop: Database,
}

impl Site {
    pub async fn open(options: &Options, folder: &Path) -> Result<Self> {
        let desk = Database::open(&folder.join("desk"), if options.sabotage { FORGETFUL } else { "" }).await?;
        let (shop, closing) = (Database::open(&folder.join("shop"), LOGICAL_WAL).await?, CancellationToken::new());
        let config = Shop::open(shop.url().parse()?, closing.clone()).await?.config();
        let (config, links) = through_links(config, options.sabotage).await?;
        // The shop has five connections a service. With more calls waiting than it can answer in time, it never recovers.
        let config = config.replace("{ url: ", "{ max_in_flight: 24, url: ");
        fs::write(folder.join("sagadesk.yaml"), format!("lease: {LEASE:?}\n{config}"))?;
        fs::create_dir(folder.join("flows"))?;
        shop::FLOWS
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.join("flows").join(name), with_short_deadlines(text)))?;

        let pools = SERVICES.map(|name| (name, shop.directly(&format!("shop_{name}")))).into_iter();
        let pools = pools.chain([("sagadesk", desk.directly("postgres"))]);
        let pools: BTreeMap<_, _> = pools.map(|(name, options)| (name, PgPool::connect_lazy_with(options))).collect();
        for (sku, quantity) in STOCK {
            sqlx::query("insert into stock values ($1, $2)")
                .bind(sku)
                .bind(quantity)
                .execute(&pools["inventory"])
                .await?;
        }

        let (binary, url) = (options.binary.canonicalize().context("--binary")?, desk.url());
        let nodes = try_join_all((1..=3).map(|number| Node::start(&binary, folder, &url, number))).await?;
        let create = ["token", "create", "chaos", "--role", "manager", "--database-url", &url];
        let token = String::from_utf8(Command::new(&binary).args(create).output().await?.stdout)?;
        // So that even a cluster which is made forgetful keeps the token and the flows.
        sqlx::query("checkpoint").execute(&pools["sagadesk"]).await?;
        let client = Client::new(nodes.iter().map(|node| node.address.clone()).collect(), token.trim().to_owned())?;
        Ok(Self {
            client,
            nodes,
            links,
            outages: Default::default(),
            pools,
            _closing: closing.drop_guard(),
            desk,
            shop,
        })
    }

    /// Each source's name and its outbox table.
    pub fn outboxes() -> impl Iterator<Item = (&'static str, &'static str)> {
        SERVICES.map(|name| (name, "sagadesk.outbox")).into_iter().chain([("sagadesk", "announcements")])
    }

    /// Waits for as long as the backlog shrinks. What has not within `patience` is left for the check to find.
    pub async fn settle(&self, patience: Duration) -> Result<()> {
        // The branches of a stuck order rest with it, but only once they have nothing left to do.
        let moving = "open_workflows where stuck_at is null and not is_branch(id)
                      or wake_at is not null or owner is not null or exists (table branch_mail)";
        let moving = ("sagadesk", moving.to_owned());
        let pending = Self::outboxes().map(|(name, table)| (name, format!("{table} where published_at is null")));
        for (name, rows) in [moving].into_iter().chain(pending) {
            let (mut fewest, mut shrank_at) = (i64::MAX, Instant::now());
            while shrank_at.elapsed() < patience {
                let count = sqlx::query_scalar(AssertSqlSafe(format!("select count(*) from {rows}")));
                match count.fetch_one(&self.pools[name]).await? {
                    0 => break,
                    left if left < fewest => (fewest, shrank_at) = (left, Instant::now()),
                    _ => {}
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
        try_join_all(self.nodes.iter().map(Node::check_alive)).await.map(drop)
    }
}

fn with_short_deadlines(flow: &str) -> String {
    let shortened = |line: &str| match line.split_once("_within: ") {
        Some((key, _)) => format!("{key}_within: {DEADLINE:?}\n"),
        None => format!("{line}\n"),
    };
    flow.lines().map(shortened).collect()
}

/// The configuration with a link in place of each HTTP address in it.
async fn through_links(config: String, sabotage: bool) -> Result<(String, Vec<Arc<HttpLink>>)> {
    let (mut parts, mut links) = (config.split("http://"), BTreeMap::new());
    let mut linked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (target, rest) = part.split_at(part.find(['/', '"']).context("an address is quoted")?);
        if !links.contains_key(target) {
            links.insert(target, HttpLink::before(target.parse()?, sabotage).await?);
        }
        linked += &format!("http://{}{rest}", links[target].address);
    }
    Ok((linked, links.into_values().collect()))
}
