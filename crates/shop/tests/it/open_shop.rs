//! A running shop, with a desk that only notes the workflows it is asked to start.

use std::{collections::HashMap, time::Duration};

use axum::{Json, Router, http::HeaderMap, routing::post};
use reqwest::{Client, RequestBuilder, Response, redirect::Policy};
use sagadesk_shop::Shop;
use serde_json::Value;
use sqlx::{AssertSqlSafe, ConnectOptions, postgres::PgConnectOptions};
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::CancellationToken;

pub struct OpenShop {
    name: String,
    stop: CancellationToken,
    pub client: Client,
    service_urls: HashMap<String, String>,
    started: mpsc::UnboundedReceiver<Value>,
    pub url: String,
    pub config: String,
}

fn server() -> PgConnectOptions {
    std::env::var("DATABASE_URL").expect("DATABASE_URL names a PostgreSQL server").parse().unwrap()
}

impl OpenShop {
    pub async fn new() -> Self {
        Self::named(format!("shop_test_{}", rand::random::<u64>())).await
    }

    async fn named(name: String) -> Self {
        let stop = CancellationToken::new();
        let shop = Shop::open_as(&name, server(), stop.clone()).await.unwrap();
        let config = shop.config();
        let service_urls = (config.lines())
            .filter_map(|line| line.trim().strip_suffix("\" }")?.split_once(": { url: \""))
            .map(|(service, url)| (service.to_owned(), url.to_owned()))
            .collect();

        let (note, started) = mpsc::unbounded_channel();
        let start = move |headers: HeaderMap, Json(workflow): Json<Value>| async move {
            assert_eq!(headers["authorization"], "Bearer secret");
            let _ = note.send(workflow);
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let office = shop.trade(url.clone(), "secret".into());
        let routes = Router::new().route("/api/v1/workflows", post(start)).nest("/shop", office);
        tokio::spawn(axum::serve(listener, routes).into_future());

        let client = Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        Self { name, stop, client, service_urls, started, url, config }
    }

    pub async fn reopen(self) -> Self {
        self.stop.cancel();
        Self::named(self.name).await
    }

    pub async fn close(self) {
        self.stop.cancel();
        let mut admin = server().connect().await.unwrap();
        for service in self.service_urls.keys() {
            let drop = format!("drop database {}_{service} with (force)", self.name);
            sqlx::raw_sql(AssertSqlSafe(drop)).execute(&mut admin).await.unwrap();
        }
    }

    /// The topics in a service's outbox for the order `T-1`, oldest first.
    pub async fn events(&self, service: &str) -> Vec<String> {
        let mut db = server().database(&format!("{}_{service}", self.name)).connect().await.unwrap();
        let select = "select topic from sagadesk.outbox where key = 'T-1' and payload ->> 'order_id' = key order by id";
        sqlx::query_scalar(select).fetch_all(&mut db).await.unwrap()
    }

    pub async fn next_started(&mut self) -> Value {
        tokio::time::timeout(Duration::from_secs(60), self.started.recv()).await.unwrap().unwrap()
    }

    /// Calls `service/action` for the order `T-1`.
    pub async fn call(&self, target: &str, key: &str, body: Value) -> (u16, Value) {
        let response = self.request(target, key).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn undo(&self, target: &str, forward_key: &str) -> u16 {
        let request = self.request(target, &format!("undo {forward_key}")).header("Sagadesk-Forward-Key", forward_key);
        request.send().await.unwrap().status().as_u16()
    }

    fn request(&self, target: &str, key: &str) -> RequestBuilder {
        let (service, action) = target.split_once('/').unwrap();
        self.client.post(format!("{}/orders/T-1/{action}", self.service_urls[service])).header("Idempotency-Key", key)
    }

    pub fn form(&self, path: &str, fields: &str) -> RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url));
        request.header("content-type", "application/x-www-form-urlencoded").body(fields.to_owned())
    }

    pub async fn submit(&self, path: &str, fields: &str) -> Response {
        let response = self.form(path, fields).send().await.unwrap();
        assert_eq!(response.status(), 303, "{fields}");
        response
    }

    pub async fn read(&self, path: &str) -> String {
        let response = self.client.get(format!("{}{path}", self.url)).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    }
}
