//! The whole path: a service's transaction, its outbox on the server that `DATABASE_URL` names, the relay, a stream.

use std::path::Path;

use config::Config;
use engine::Engine;
use model::access::Caller;
use relay::sinks::Sinks;
use sink_rig::{KEY, PAYLOAD, eventually};
use sqlx::{AssertSqlSafe, ConnectOptions, PgPool, postgres::PgConnectOptions};
use store::database;

use crate::server::{BROKERS, Server, header};

#[tokio::test]
async fn messages_enqueued_while_the_server_is_down_reach_the_stream_in_order() {
    let url = std::env::var("DATABASE_URL").expect("DATABASE_URL should name a PostgreSQL server; ./run test sets it");
    let postgres: PgConnectOptions = url.parse().unwrap();
    let admin = PgPool::connect_with(postgres.clone()).await.unwrap();
    let names = ["ours", "shop"].map(|owner| format!("nats_{owner}_{}", uuid::Uuid::new_v4().simple()));
    for name in &names {
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}"))).execute(&admin).await.unwrap();
    }
    let [ours, shop] = names.clone().map(|name| postgres.clone().database(&name));

    // In a task of its own, so that the databases are dropped even if it fails.
    let result =
        tokio::task::LocalSet::new().run_until(async { tokio::task::spawn_local(relay(ours, shop)).await }).await;
    for name in &names {
        sqlx::raw_sql(AssertSqlSafe(format!("drop database {name} with (force)"))).execute(&admin).await.unwrap();
    }
    result.unwrap();
}

async fn relay(ours: PgConnectOptions, shop: PgConnectOptions) {
    let mut server = Server::stopped(false);
    let text = format!(
        "sinks: {{ bus: {{ nats: '{}' }} }}\n\
         sources: {{ shop: {{ postgres: '{}', writable: true, outbox: {{ relay_to: bus }} }} }}",
        server.url(),
        shop.to_url_lossy()
    );
    let shop = PgPool::connect_with(shop).await.unwrap();
    sqlx::raw_sql(participant::SQL).execute(&shop).await.unwrap();
    let topics = ["주문.생성", "order.paid", "order.shipped"];
    for topic in topics {
        let enqueue = sqlx::query("select sagadesk.enqueue($1, $2, $3::json)");
        enqueue.bind(topic).bind(KEY).bind(PAYLOAD).execute(&shop).await.unwrap();
    }

    let config = Config::parse(text.as_bytes(), Path::new("sagadesk.yaml")).unwrap();
    let (pool, sinks) = (database::connect(ours).await.unwrap(), Sinks::open(&config, BROKERS).unwrap());
    database::migrate(&pool).await.unwrap();
    let engine = Engine::launch_with(pool, config, sinks).await.unwrap();
    eventually(async || {
        let outboxes = engine.desk.messages.outboxes(&Caller::command_line()).await.unwrap();
        let error = outboxes.into_iter().find(|outbox| outbox.source == "shop").and_then(|outbox| outbox.sink_error);
        error.filter(|error| error.contains("no connection")).ok_or("the sink is not shown as down")
    })
    .await;
    server.start().await;

    let published = "select event_id::text from sagadesk.outbox where published_at is not null order by id";
    let ids = eventually(async || {
        let ids: Vec<String> = sqlx::query_scalar(published).fetch_all(&shop).await.unwrap();
        if ids.len() == topics.len() { Ok(ids) } else { Err(format!("{} are published", ids.len())) }
    })
    .await;
    engine.shutdown().await;

    let messages = server.consume().await;
    assert_eq!(messages.iter().map(|message| header(message, "ce-id")).collect::<Vec<_>>(), ids);
    for (message, topic) in messages.iter().zip(topics) {
        assert_eq!((message.subject.as_str(), &message.payload[..]), (topic, PAYLOAD.as_bytes()));
        assert_eq!(header(message, "ce-subject"), "%EC%A3%BC%EB%AC%B8%20100%25");
    }
}
