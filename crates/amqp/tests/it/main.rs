//! The sink against a real RabbitMQ. One takes seconds to start, so each test puts its own to several uses.

#![allow(clippy::unwrap_used)]

mod server;

use futures::future::join_all;
use lapin::types::{AMQPValue, FieldTable};
use relay::sinks::Envelope;
use server::{MESSAGE_BYTES, Server, header};
use sink_rig::{KEY, PAYLOAD, answer, assert_down, assert_refused, envelope, envelope_of_size};

#[tokio::test]
async fn a_confirmed_korean_message_outlives_the_broker_and_the_sink_finds_the_broker_again() {
    let mut server = Server::stopped();
    let sink = server.open(&format!("amqp: '{}/'", server.url()));
    let (first, second) = (envelope("1", "주문.생성"), envelope("2", "order.paid"));

    assert_down(sink.deliver(&first).await, "no connection");
    server.start().await;
    sink.deliver(&first).await.unwrap();
    server.kill();
    assert_down(sink.deliver(&second).await, "connection");
    server.start().await;
    answer(&*sink, &second).await.unwrap();

    let [first, second] = &server.consume().await[..] else { panic!("not two messages") };
    assert_eq!((first.routing_key.as_str(), &first.data[..]), ("주문.생성", PAYLOAD.as_bytes()));
    assert_eq!(first.properties.content_type(), &Some("application/json".into()));
    assert_eq!(second.properties.message_id(), &Some("shop:2".into()));
    for (name, value) in [
        ("specversion", "1.0"),
        ("id", "1"),
        ("source", "shop"),
        ("type", "주문.생성"),
        ("subject", KEY),
        ("partitionkey", KEY),
        ("time", "2026-03-01T09:30:00Z"),
    ] {
        assert_eq!(header(first, &format!("cloudEvents_{name}")), value);
    }
}

#[tokio::test]
async fn only_a_message_that_reached_a_queue_counts_as_delivered() {
    let mut server = Server::stopped();
    server.start().await;
    let sink = server.open(&format!("amqp: '{}'", server.url()));

    for (message, words) in [
        (envelope_of_size(MESSAGE_BYTES, "order.placed"), "larger than"),
        (envelope("long", &"주".repeat(86)), "over 255 bytes"),
        (Envelope { key: "k".repeat(200_000), ..envelope("wide", "order.placed") }, "64 KiB"),
    ] {
        assert_refused(sink.deliver(&message).await, words);
    }

    let mut full = FieldTable::default();
    full.insert("x-max-length".into(), AMQPValue::LongInt(0));
    full.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    server.bind("full", &["full.#"], full).await;
    sink_rig::assert_busy(sink.deliver(&envelope("full", "full.up")).await, "a queue is full");
    let astray = server.open(&format!("amqp: '{}', exchange: absent", server.url()));
    assert_down(astray.deliver(&envelope("astray", "order.placed")).await, "no exchange 'absent'");

    // More at once than there are channels, and every other one unroutable.
    let topics = ["order.placed", "refund.made"];
    let messages: Vec<_> = (0..300).map(|n| envelope(&format!("{n:03}"), topics[n % 2])).collect();
    let results = join_all(messages.iter().map(|message| sink.deliver(message))).await;
    for pair in results.chunks(2) {
        assert_eq!(pair[0], Ok(()));
        assert_refused(pair[1].clone(), "routes \"refund.made\" to no queue");
    }
    let mut ids = server.consume_ids().await;
    ids.sort();
    assert_eq!(ids, messages.into_iter().step_by(2).map(|message| message.id).collect::<Vec<_>>());
}

#[tokio::test]
async fn tls_needs_the_right_authority_and_a_wrong_password_is_not_quoted() {
    let mut server = Server::stopped();
    server.start().await;
    let deliver = async |id, password, ca_file| {
        let settings = format!("amqp: 'amqps://guest:{password}@127.0.0.1:{}', ca_file: {ca_file}", server.tls_port);
        server.open(&settings).deliver(&envelope(id, "order.placed")).await
    };
    assert_down(deliver("1", "guest", "another.pem").await, "certificate");
    let denied = deliver("2", "hunter2", "ca.pem").await;
    assert!(!format!("{denied:?}").contains("hunter2"));
    assert_down(denied, "ACCESS_REFUSED");
    deliver("3", "guest", "ca.pem").await.unwrap();
    assert_eq!(server.consume_ids().await, ["3"]);
}

#[tokio::test]
async fn a_message_is_read_again_until_it_is_acknowledged() {
    let mut server = Server::stopped();
    server.start().await;
    sink_rig::assert_read_until_acknowledged(&*server.open(&format!("amqp: '{}'", server.url())), "stock.replies")
        .await;
}
