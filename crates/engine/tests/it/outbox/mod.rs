//! The relay, on a team's database with what `sagadesk sql` makes.

mod actions;
mod capture;
mod delivery;
mod events;
mod fairness;
mod fitness;
mod on_mysql;
mod outages;
mod payloads;
mod property;
mod review;
mod statuses;
mod tables;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures::future::BoxFuture;
use model::{
    access::Role,
    view::{Message, MessageFilter, MessageState, OutboxHealth},
};
use parking_lot::Mutex;
use relay::sinks::{Envelope, Sink, Sinks, Undelivered};
use sagadesk_engine::Engine;

use crate::{
    harness::{Database, Service, caller, eventually},
    tables::Tables,
};

type Verdict = Box<dyn Fn(&Envelope) -> Result<(), Undelivered> + Send>;

/// A sink in this process, which keeps what it takes.
struct Inbox {
    taken: Mutex<Vec<(String, String)>>,
    verdict: Mutex<Verdict>,
    tries: AtomicUsize,
}

impl Sink for Inbox {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(async {
            self.tries.fetch_add(1, SeqCst);
            tokio::task::yield_now().await;
            self.verdict.lock()(envelope)?;
            self.taken.lock().push((envelope.key.clone(), envelope.payload.as_str().to_owned()));
            Ok(())
        })
    }
}

impl Inbox {
    fn judge(&self, verdict: impl Fn(&Envelope) -> Result<(), Undelivered> + Send + 'static) {
        *self.verdict.lock() = Box::new(verdict);
    }

    fn of(&self, key: &str) -> Vec<String> {
        self.taken.lock().iter().filter(|(taken, _)| taken == key).map(|(_, payload)| payload.clone()).collect()
    }

    async fn until_taken(&self, count: usize) {
        let taken = || self.taken.lock().len();
        eventually(async || if taken() >= count { Ok(()) } else { Err(format!("{} of {count}", taken())) }).await;
    }
}

/// The source `team`, relayed to the sink `hook`: the inbox, or the service's `/hook` for a node launched on it.
struct Team {
    inbox: Arc<Inbox>,
    service: Service,
    tables: Tables,
    desk: Database,
}

impl Team {
    async fn new() -> Self {
        let (tables, desk) = (Tables::with_ours().await, Database::create().await);
        let inbox = Inbox { taken: Mutex::default(), verdict: Mutex::new(Box::new(|_| Ok(()))), tries: 0.into() };
        Self { inbox: Arc::new(inbox), service: Service::start().await, tables, desk }
    }

    fn config(&self, outbox: &str) -> config::Config {
        self.service.config(&format!(
            "lease: 3s\nsinks: {{ hook: {{ webhook: SERVICE/hook, secret: s3cret, timeout: 5m }} }}
sources: {{ team: {{ {}, writable: true, outbox: {{ relay_to: hook, retry: {{ first: 20ms, max: 40ms }}, {outbox} }} }} }}",
            self.tables.address()
        ))
    }

    async fn node(&self, outbox: &str) -> Engine {
        launch(self.desk.options(), self.config(outbox), self.inbox.clone()).await
    }

    /// A node whose role has only what `grants` gives to `ROLE`. Returns the role too.
    async fn node_with(&self, grants: &str, outbox: &str) -> (Engine, String) {
        let (role, mut config) = (self.tables.role(grants).await, self.config(outbox));
        config.sources.get_mut("team").unwrap().url = config::SourceUrl::Postgres(self.tables.options_of(&role).into());
        (launch(self.desk.options(), config, self.inbox.clone()).await, role)
    }

    async fn node_on_webhook(&self, outbox: &str) -> Engine {
        crate::harness::Node::launch(self.desk.options(), self.config(outbox)).await.engine
    }

    async fn enqueue(&self, key: &str, payload: &str) {
        self.tables.enqueue("order.placed", key, payload).await;
    }

    async fn until_drained(&self) {
        self.tables
            .until_some_row("select where not exists (select from sagadesk.outbox where published_at is null)")
            .await;
    }
}

async fn launch(desk: sqlx::postgres::PgConnectOptions, config: config::Config, inbox: Arc<Inbox>) -> Engine {
    let pool = store::database::connect(desk).await.unwrap();
    Engine::launch_with(pool, config, Sinks::from_iter([("hook".to_owned(), inbox as Arc<dyn Sink>)])).await.unwrap()
}

async fn until_health(node: &Engine, holds: impl Fn(&OutboxHealth) -> bool) -> OutboxHealth {
    eventually(async || {
        let health = node.desk.messages.outboxes(&caller(Role::Operator)).await.unwrap().remove(0);
        if holds(&health) { Ok(health) } else { Err(format!("{health:#?}")) }
    })
    .await
}

/// Why the table is not relayed, once an alert says so too.
async fn until_unfit(node: &Engine) -> String {
    let why = until_health(node, |health| health.unfit.is_some()).await.unfit.unwrap();
    crate::harness::until_alert(node, model::view::AlertKind::OutboxUnfit, &why).await;
    why
}

async fn states(node: &Engine) -> Vec<MessageState> {
    let page = node.desk.messages.list(&caller(Role::Operator), "team", &MessageFilter::default()).await.unwrap();
    page.items.iter().rev().map(|message| message.state).collect()
}

async fn until_message(node: &Engine, state: MessageState) -> Message {
    eventually(async || {
        let filter = MessageFilter { state: Some(state), ..MessageFilter::default() };
        let found = node.desk.messages.list(&caller(Role::Operator), "team", &filter).await.unwrap().items.pop();
        found.ok_or(format!("no message is {state:?}"))
    })
    .await
}

fn refuse_poison(envelope: &Envelope) -> Result<(), Undelivered> {
    if envelope.payload.as_str().contains("poison") {
        Err(Undelivered::Refused("413 too large".into()))
    } else {
        Ok(())
    }
}
