//! What the check is given: what was acknowledged, what the API says now, and what the shop's own tables hold.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
};

use anyhow::Result;
use sqlx::AssertSqlSafe;

use crate::{client::text, customers::Order, site::Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Order,
    Payment,
    Reservation,
    Shipment,
    Confirmation,
}

/// Each selects an [`Effect`] from a service's database.
const EFFECTS: [(Kind, &str, &str); 5] = [
    (Kind::Order, "orders", "select order_id, state, total as amount from orders"),
    (Kind::Payment, "payments", "select order_id, state, amount from payments"),
    (Kind::Reservation, "inventory", "select order_id, state, quantity as amount from reservations"),
    (Kind::Shipment, "shipping", "select order_id, 'booked' as state, 1::int8 as amount from shipments"),
    (Kind::Confirmation, "orders", "select order_id, 'sent' as state, 1::int8 as amount from confirmations"),
];

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Effect {
    order_id: String,
    pub state: String,
    pub amount: i64,
}

#[derive(Clone)]
pub struct Evidence {
    pub orders: Vec<Order>,
    /// By key.
    pub statuses: HashMap<String, String>,
    pub with_case: HashSet<String>,
    pub effects: HashMap<(String, Kind), Vec<Effect>>,
    pub available: i64,
    /// The ids of each key's messages in each outbox, in the order of their commits.
    pub committed: Vec<Vec<String>>,
    pub delivered: Vec<String>,
    pub actions: Vec<String>,
    pub audited: Vec<String>,
}

impl Evidence {
    pub async fn gather(site: &Site, orders: Vec<Order>, actions: Vec<String>) -> Result<Self> {
        let (mut effects, mut committed) = (HashMap::<_, Vec<Effect>>::new(), Vec::new());
        for (kind, service, select) in EFFECTS {
            for effect in sqlx::query_as::<_, Effect>(select).fetch_all(&site.pools[service]).await? {
                effects.entry((effect.order_id.clone(), kind)).or_default().push(effect);
            }
        }
        for (source, table) in Site::outboxes() {
            let select = format!("select array_agg(event_id::text order by id) from {table} group by key");
            committed.extend(
                sqlx::query_scalar::<_, Vec<String>>(AssertSqlSafe(select)).fetch_all(&site.pools[source]).await?,
            );
        }
        let available =
            sqlx::query_scalar("select sum(available)::int8 from stock").fetch_one(&site.pools["inventory"]);
        let (client, available) = (&site.client, available.await?);
        let (workflows, cases, audit) = tokio::try_join!(
            client.every_page("workflows?limit=200"),
            client.every_page("cases?late=true"),
            client.every_page("audit?q=chaos")
        )?;
        Ok(Self {
            statuses: workflows.iter().map(|workflow| (text(&workflow["key"]), text(&workflow["status"]))).collect(),
            with_case: cases.iter().map(|row| text(&row["workflow"]["key"])).collect(),
            audited: audit.iter().map(|record| text(&record["reason"])).collect(),
            delivered: site.links.iter().flat_map(|link| link.delivered.lock().clone()).collect(),
            orders,
            effects,
            available,
            committed,
            actions,
        })
    }

    pub fn effects_of(&self, key: &str, kind: Kind) -> &[Effect] {
        self.effects.get(&(key.to_owned(), kind)).map_or(&[], Vec::as_slice)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut statuses = BTreeMap::<&str, usize>::new();
        self.statuses.values().for_each(|status| *statuses.entry(status).or_default() += 1);
        let (orders, actions) = (self.orders.len(), self.actions.len());
        let (messages, deliveries) = (self.committed.iter().map(Vec::len).sum::<usize>(), self.delivered.len());
        write!(f, "{orders} orders {statuses:?}, {actions} actions, {messages} messages in {deliveries} deliveries")
    }
}
