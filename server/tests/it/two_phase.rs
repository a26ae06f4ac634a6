//! A transfer between two databases, with the coordinator killed on either side of its decision.

use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use participant::{Call, Error, Reply, StatusCode};
use serde_json::json;
use sqlx::PgPool;
use tokio::sync::watch;

use crate::harness::{Api, Site, until};

const FLOW: &str = "
name: transfer
steps:
  - { name: debit, prepare: POST from/prepare, commit: POST from/commit, rollback: POST from/rollback, timeout: 2m }
  - { name: credit, prepare: POST to/prepare, commit: POST to/commit, rollback: POST to/rollback, timeout: 2m }
";

#[derive(Clone)]
struct Bank {
    pool: PgPool,
    change: i32,
    /// The call whose reply is held back, though its work is done.
    holding: watch::Sender<&'static str>,
}

async fn answer(State(bank): State<Bank>, Path(verb): Path<String>, call: Call) -> Result<Reply, Error> {
    let reply = match verb.as_str() {
        "commit" => call.commit(&bank.pool).await?,
        "rollback" => call.rollback(&bank.pool).await?,
        _ => {
            let change = sqlx::query("update account set balance = balance + $1").bind(bank.change);
            call.prepare(&bank.pool, async |db| Ok(change.execute(db).await.map(|_| Reply::empty(StatusCode::OK))?))
                .await?
        }
    };
    let _ = bank.holding.subscribe().wait_for(|held| *held != verb).await;
    Ok(reply)
}

impl Bank {
    async fn open(site: &Site, change: i32) -> (Self, String) {
        let bank =
            Self { pool: PgPool::connect(site.database_url()).await.unwrap(), change, holding: watch::Sender::new("") };
        participant::install(&bank.pool).await.unwrap();
        sqlx::raw_sql("create table account as select 100 as balance").execute(&bank.pool).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, Router::new().route("/{verb}", post(answer)).with_state(bank.clone())).into_future(),
        );
        (bank, url)
    }

    /// The balance, and the prepared transactions.
    async fn state(&self) -> (i32, i64) {
        let query =
            "select balance, (select count(*) from pg_prepared_xacts where database = current_database()) from account";
        sqlx::query_as(query).fetch_one(&self.pool).await.unwrap()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_transfer_survives_kill_9_before_and_after_the_decision() {
    let [site, first, second] = [Site::with_database().await, Site::with_database().await, Site::with_database().await];
    let ((from, from_url), (to, to_url)) = (Bank::open(&first, -10).await, Bank::open(&second, 10).await);
    site.write(
        "sagadesk.yaml",
        format!("flows: flows\nlease: 2s\nservices: {{ from: {{ url: '{from_url}' }}, to: {{ url: '{to_url}' }} }}"),
    );
    site.write("flows/transfer.yaml", FLOW);
    let (mut node, token) = (site.serve().await, site.token("root", "admin").await);

    // Both are prepared and nothing is decided; then one is committed and the other is not.
    let moments = [
        (&to, "prepare", [(100, 1), (100, 1)], [(90, 0), (110, 0)]),
        (&from, "commit", [(80, 0), (110, 1)], [(80, 0), (120, 0)]),
    ];
    for (bank, held, when_killed, afterwards) in moments {
        bank.holding.send_replace(held);
        let workflow =
            Api::new(&node.url, &token).post("workflows", json!({ "flow": "transfer", "key": held })).await.expect(201);
        until("the moment to kill", async || [from.state().await, to.state().await] == when_killed).await;

        node.kill().await;
        bank.holding.send_replace("");
        node = site.serve().await;

        Api::new(&node.url, &token).once_it_is("completed", &workflow).await;
        assert_eq!([from.state().await, to.state().await], afterwards);
    }
}
