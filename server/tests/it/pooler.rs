//! A real PgBouncer in transaction mode, with fewer server connections than the nodes open.

use std::{fs, os::unix::fs::PermissionsExt};

use futures::future::join_all;
use serde_json::json;
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};
use url::Url;

use crate::harness::{Api, FLOW, Node, STEPS, Services, Site, until};

/// Returns the address of the site's database through it.
async fn pgbouncer(site: &Site) -> (Child, Url) {
    let mut url: Url = site.database_url().parse().unwrap();
    let port = sink_rig::free_port();
    let password = url.password().map(|password| format!("password={password}")).unwrap_or_default();
    let server =
        format!("host={} port={} user={} {password}", url.host().unwrap(), url.port().unwrap_or(5432), url.username());
    let settings = format!("listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any");
    let pool = "pool_mode = transaction\ndefault_pool_size = 8\nserver_round_robin = 1";
    site.write("pgbouncer.ini", format!("[databases]\n* = {server}\n[pgbouncer]\n{settings}\n{pool}\n"));

    let mut command = Command::new("pgbouncer");
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap())).arg("-q").kill_on_drop(true);
    if nix::unistd::Uid::effective().is_root() {
        fs::set_permissions(site.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        command.args(["-u", "nobody"]);
    }
    let process =
        command.arg(site.path("pgbouncer.ini")).spawn().expect("pgbouncer is installed; `./run tools` does that");
    until("PgBouncer", async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await;
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(port)).unwrap();
    (process, url)
}

#[tokio::test(flavor = "multi_thread")]
async fn two_nodes_migrate_run_act_and_relay_through_it() {
    let (site, services) = (Site::with_database().await, Services::start().await);
    let (_pgbouncer, url) = pgbouncer(&site).await;
    site.execute(participant::SQL).await;
    site.execute("select sagadesk.enqueue('order.paid', n::text, '{}'::json) from generate_series(1, 20) as n").await;
    let sink = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!(
        "flows: flows\nservices: {{ shop: {{ url: '{}' }} }}\nevents: hook
sinks: {{ hook: {{ webhook: 'http://{}', secret: s3cret }} }}
sources: {{ shop: {{ postgres: '{url}', writable: true, outbox: {{ relay_to: hook }}, idempotency: {{}} }} }}",
        services.url,
        sink.local_addr().unwrap()
    );
    tokio::spawn(axum::serve(sink, axum::Router::new().fallback(async || ())).into_future());
    site.write("sagadesk.yaml", config);
    site.write("flows/order.yaml", FLOW);

    let serve = || Node::start(site.command(&["serve", "--database-url", url.as_str()]));
    let nodes = <[Node; 2]>::from(tokio::join!(serve(), serve()));
    let token =
        site.run(&["token", "create", "root", "--role", "admin", "--database-url", url.as_str()]).await.succeeded();
    let apis = nodes.each_ref().map(|node| Api::new(&node.url, token.trim()));

    let order = async |key: usize| {
        let blocked = apis[key % 2].order(&key.to_string(), json!({ "refuse": "ship" })).await;
        apis[1 - key % 2].act(&blocked, "retry", json!({ "refuse": null })).await.expect(200);
        assert_eq!(services.effects(&apis[0].once_it_is("completed", &blocked).await).await, STEPS);
    };
    join_all((0..20).map(order)).await;
    for source in ["shop", "sagadesk"] {
        let delivered = async || apis[0].get(&format!("outbox/{source}?state=delivered")).await.expect(200);
        until("the relay", async || delivered().await["items"].as_array().unwrap().len() == 20).await;
    }
    assert_eq!(apis[1].get("dashboard").await.expect(200)["flows"][0]["completed"], 20);
    assert_eq!(apis[1].get("audit?action=retry").await.expect(200)["items"].as_array().unwrap().len(), 20);
    for log in nodes.each_ref().map(Node::log) {
        assert!(
            log.contains("behind a pooler") && !log.contains("prepared statement") && !log.contains("ERROR"),
            "{log}"
        );
    }
}
