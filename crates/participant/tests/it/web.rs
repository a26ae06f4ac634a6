use axum::{Router, extract::State, routing::post};
use reqwest::{Client, Response};
use sagadesk_participant::{Call, Error, Reply, StatusCode};
use sqlx::PgPool;
use tokio::net::TcpListener;

use crate::ledger::{Ledger, write};

async fn hold(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |db| write(db, &call.json::<String>()?, StatusCode::OK).await).await
}

async fn release(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.undo(&mut *pool.acquire().await?, async |db| write(db, "release", StatusCode::OK).await).await
}

struct Service {
    ledger: Ledger,
    client: Client,
    url: String,
}

impl Service {
    async fn start(pool: PgPool) -> Self {
        let routes = Router::new().route("/hold", post(hold)).route("/release", post(release)).with_state(pool.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        #[allow(deprecated, reason = "this client speaks plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self { ledger: Ledger::open(pool).await, client: Client::builder().no_proxy().build().unwrap(), url }
    }

    async fn post(&self, path: &str, headers: &[(&str, &str)], body: &'static str) -> Response {
        let request = self.client.post(format!("{}{path}", self.url)).body(body);
        headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value.as_bytes()))
            .send()
            .await
            .unwrap()
    }
}

#[sqlx::test(migrations = false)]
async fn quoted_and_bare_keys_are_the_same_key(pool: PgPool) {
    let service = Service::start(pool).await;
    for key in [r#"a"b\c"#, r#""a\"b\\c""#] {
        let response = service.post("/hold", &[("Idempotency-Key", key)], r#""hold""#).await;
        assert_eq!(response.headers()["content-type"], "application/json");
        assert_eq!(response.text().await.unwrap(), "1");
    }
    assert_eq!(service.ledger.take_effects().await, ["hold"]);
}

#[sqlx::test(migrations = false)]
async fn missing_or_malformed_key_is_a_bad_request(pool: PgPool) {
    let service = Service::start(pool).await;
    let long = "k".repeat(256);
    let cases: [&[&str]; 8] = [&[], &[""], &["\"\""], &["\"open"], &["\"a\"b"], &["열쇠"], &[&long], &["a", "b"]];
    for keys in cases {
        let headers: Vec<_> = keys.iter().map(|key| ("Idempotency-Key", *key)).collect();
        let response = service.post("/hold", &headers, r#""hold""#).await;
        assert_eq!(response.status(), 400, "{keys:?}");
        assert!(!response.headers().contains_key("sagadesk-final"));
        assert!(response.text().await.unwrap().contains("Idempotency-Key"));
    }
    assert!(service.ledger.take_effects().await.is_empty());
}

#[sqlx::test(migrations = false)]
async fn body_that_the_handler_cannot_read_is_refused_finally(pool: PgPool) {
    let response = Service::start(pool).await.post("/hold", &[("Idempotency-Key", "k")], "{").await;
    assert_eq!(response.status(), 400);
    assert_eq!(response.headers()["sagadesk-final"], "true");
}

#[sqlx::test(migrations = false)]
async fn database_error_is_a_500_that_gives_nothing_away(pool: PgPool) {
    let service = Service::start(pool).await;
    sqlx::query("drop table effects").execute(&service.ledger.0).await.unwrap();
    let response = service.post("/hold", &[("Idempotency-Key", "k")], r#""hold""#).await;
    assert_eq!(response.status(), 500);
    assert!(!response.text().await.unwrap().contains("effects"));
}

#[sqlx::test(migrations = false)]
async fn keys_of_a_workflow_can_be_listed(pool: PgPool) {
    let service = Service::start(pool).await;
    let [workflow, step] = [("Sagadesk-Workflow", "w"), ("Sagadesk-Step", "reserve")];
    service.post("/hold", &[("Idempotency-Key", "k"), workflow, step], r#""hold""#).await;
    service.post("/release", &[("Idempotency-Key", "u"), ("Sagadesk-Forward-Key", "k"), workflow, step], "").await;

    let rows = "select concat(key, ',', step, ',', forward_key, ',', undone_by)
                from sagadesk.idempotency where workflow = 'w' order by key";
    let rows: Vec<String> = sqlx::query_scalar(rows).fetch_all(&service.ledger.0).await.unwrap();
    assert_eq!(rows, ["k,reserve,,u", "u,reserve,k,"]);
}
