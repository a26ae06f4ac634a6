//! What the check is given: what was acknowledged, what the API says now, and what the shop's own tables hold.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    ops::Range,
};

use anyhow::Result;
use sqlx::AssertSqlSafe;

use crate::{
    client::text,
    customers::{Customers, Order},
    node::Time,
    site::Site,
};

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

/// A call is given up for lack of time if that leaves its workflow stuck, or turns it back with neither a person, a
/// lapsing hold, its parent nor a step that is undone on a refusal as the cause.
const EXPIRIES: &str = "
    select w.key, first.at as first_failed_at, last.at as given_up_at
    from timeline last join workflows w on w.id = last.workflow_id
    join timeline first on (first.workflow_id, first.step, first.kind, first.detail::json ->> 'op')
                         = (last.workflow_id, last.step, 'failed', last.detail::json ->> 'op')
    where last.kind = 'stuck' and last.detail::json -> 'stop' ->> 'why' = 'out_of_time'
       or last.kind = 'compensating' and last.step in ('reserve', 'ship') and not exists (
              select from timeline where workflow_id = w.id and kind in ('compensate', 'cancel', 'lapsing'))
          and not exists (select from workflows left join open_workflows o using (id)
                          where id = w.id and coalesce(o.state, workflows.state) like '%\"is_cancelled\":true%')";

/// A call that ran out of time.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Expiry {
    pub key: String,
    pub first_failed_at: Time,
    pub given_up_at: Time,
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
    pub cancelled: Vec<String>,
    pub expiries: Vec<Expiry>,
    pub outages: Vec<Range<Time>>,
}

impl Evidence {
    pub async fn gather(site: &Site, customers: Customers, actions: Vec<String>) -> Result<Self> {
        let expiries = sqlx::query_as(EXPIRIES).fetch_all(&site.pools["sagadesk"]).await?;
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
            orders: customers.orders,
            cancelled: customers.cancelled.into_inner(),
            outages: site.outages.lock().clone(),
            expiries,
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
        let (cancelled, expiries) = (self.cancelled.len(), self.expiries.len());
        write!(f, "{orders} orders {statuses:?}, {cancelled} cancelled, {expiries} out of time, ")?;
        write!(f, "{actions} actions, {messages} messages in {deliveries} deliveries")
    }
}
