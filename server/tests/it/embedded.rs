//! The private PostgreSQL cluster.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
};

use nix::sys::signal::Signal;

use crate::harness::{Api, Node, Site, until};

#[tokio::test]
async fn cluster_is_private_and_stops_with_the_server() {
    let site = Site::new();
    let mut node = site.serve().await;
    assert_eq!(site.clusters().len(), 1);
    for name in ["sagadesk-data", "sagadesk-data/postgres", "sagadesk-data/postgres/.s.PGSQL.5432"] {
        assert_eq!(fs::metadata(site.path(name)).unwrap().mode() & 0o777, 0o700, "{name}");
    }
    assert_ne!(fs::metadata(site.path("sagadesk-data/postgres/postmaster.pid")).unwrap().uid(), 0);
    let log = site.read("sagadesk-data/postgres/server.log");
    let sockets: Vec<_> = log.lines().filter(|line| line.contains("listening on")).collect();
    assert!(matches!(sockets[..], [only] if only.contains("Unix socket")), "{log}");

    node.signal(Signal::SIGINT);
    assert!(node.ended().await.success());
    assert_eq!(site.clusters(), []);
}

#[tokio::test]
async fn token_is_created_with_and_without_a_server_and_outlives_kill_9() {
    let site = Site::new();
    let before = site.token("before", "support").await;
    assert_eq!(site.clusters(), []);

    let mut killed = site.serve().await;
    let cluster = site.clusters();
    let beside = site.token("beside", "support").await;
    killed.kill().await;
    assert_eq!(site.clusters(), cluster);

    let mut node = site.serve().await;
    assert_eq!(site.clusters(), cluster);
    for token in [before, beside] {
        Api::new(&node.url, &token).get("workflows").await.expect(200);
    }
    node.stop().await;
    assert_eq!(site.clusters(), []);
}

#[tokio::test]
async fn data_directory_may_be_deep_in_a_folder_that_only_its_owner_can_enter() {
    let site = Site::new();
    DirBuilder::new().mode(0o700).create(site.path("home")).unwrap();
    let directory = format!("home/{0}/{0}/Mina's 자료", "long folder ".repeat(10));
    let mut node = Node::start(site.command(&["--data-dir", &directory, "serve"])).await;
    let token = site.run(&["token", "create", "t", "--role", "support", "--data-dir", &directory]).await.succeeded();
    Api::new(&node.url, token.trim()).get("workflows").await.expect(200);
    assert!(site.path(&directory).join("postgres/postmaster.pid").exists());
    node.stop().await;
    assert_eq!(site.clusters(), []);
}

#[tokio::test]
async fn signal_during_start_up_leaves_no_cluster_running() {
    for command in ["serve", "demo"] {
        let site = Site::new();
        let mut node = Node::spawn(site.command(&[command]));
        until("start-up", async || node.log().contains("creating the embedded database")).await;
        node.stop().await;
        assert_eq!(site.clusters(), []);
        Node::start(site.command(&[command])).await.stop().await;
    }
}

#[tokio::test]
async fn command_that_fails_leaves_no_cluster_running() {
    let site = Site::new();
    site.run(&["token", "create", "<b>", "--role", "admin"]).await.failed_saying(&["A name is"]);
    assert!(site.path("sagadesk-data/postgres").exists());
    assert_eq!(site.clusters(), []);
}
