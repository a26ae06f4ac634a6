use sink_rig::{answer, assert_down, envelope, free_port};

use crate::server::Server;

#[tokio::test]
async fn a_server_that_is_down_at_first_or_later_is_found_when_it_is_back() {
    let mut server = Server::stopped(false);
    let sink = server.sink();
    for id in ["1", "2"] {
        assert_down(sink.deliver(&envelope(id, "order.placed")).await, "");
        server.start().await;
        answer(&*sink, &envelope(id, "order.placed")).await.unwrap();
        server.kill();
    }
    server.start().await;
    assert_eq!(server.consume_ids().await, ["1", "2"]);
}

#[tokio::test]
async fn one_server_of_a_list_is_enough() {
    let server = Server::started(false).await;
    let list = format!("nats://127.0.0.1:{}, {}, nats://127.0.0.1:{}", free_port(), server.url(), free_port());
    for id in ["1", "2", "3"] {
        server.open(&format!("nats: '{list}'")).unwrap().deliver(&envelope(id, "order.placed")).await.unwrap();
    }
    assert_eq!(server.consume_ids().await, ["1", "2", "3"]);
}

#[tokio::test]
async fn a_server_that_accepts_and_says_nothing_is_down() {
    let server = Server::stopped(false);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let sink = server.open(&format!("nats: 'nats://{}', timeout: 200ms", silent.local_addr().unwrap())).unwrap();
    assert_down(sink.deliver(&envelope("1", "order.placed")).await, "no connection");
}

#[tokio::test]
async fn tls_needs_the_right_authority_and_a_wrong_password_is_not_quoted() {
    let server = Server::started(true).await;
    let deliver = async |id, password, ca_file| {
        let settings = format!("nats: 'tls://kim:{password}@127.0.0.1:{}', ca_file: {ca_file}", server.port);
        server.open(&settings).unwrap().deliver(&envelope(id, "order.placed")).await
    };
    assert_down(deliver("1", "p%40ss", "another.pem").await, "certificate");
    let denied = deliver("2", "hunter2", "ca.pem").await;
    assert!(!format!("{denied:?}").contains("hunter2"));
    assert_down(denied, "authorization violation");
    deliver("3", "p%40ss", "ca.pem").await.unwrap();
    assert_eq!(server.consume_ids().await, ["3"]);
}

#[test]
fn a_file_of_the_wrong_kind_is_named_at_start() {
    let server = Server::stopped(false);
    for (setting, words) in [
        ("ca_file: server.key", "`ca_file` holds no"),
        ("credentials_file: ca.pem", "`credentials_file` holds no"),
        ("credentials_file: absent.creds", "absent.creds"),
    ] {
        let error = server.open(&format!("nats: '{}', {setting}", server.url())).err().unwrap();
        assert!(error.starts_with("sink \"bus\": ") && error.contains(words), "{error}");
    }
}
