use relay::sinks::Envelope;
use sink_rig::{PAYLOAD, answer, assert_refused, envelope, envelope_of_size};

use crate::server::{STREAM_MESSAGE_BYTES, Server, header};

#[tokio::test]
async fn a_consumer_reads_a_korean_message_as_a_cloud_event() {
    let server = Server::started(false).await;
    server.sink().deliver(&envelope("7", "주문.생성")).await.unwrap();

    let [message] = &server.consume().await[..] else { panic!("not one message") };
    assert_eq!((message.subject.as_str(), &message.payload[..]), ("주문.생성", PAYLOAD.as_bytes()));
    for (name, value) in [
        ("Nats-Msg-Id", "shop:7"),
        ("ce-specversion", "1.0"),
        ("ce-id", "7"),
        ("ce-source", "shop"),
        ("ce-type", "%EC%A3%BC%EB%AC%B8.%EC%83%9D%EC%84%B1"),
        ("ce-subject", "%EC%A3%BC%EB%AC%B8%20100%25"),
        ("ce-partitionkey", "%EC%A3%BC%EB%AC%B8%20100%25"),
        ("ce-time", "2026-03-01T09:30:00Z"),
        ("ce-datacontenttype", "application/json"),
    ] {
        assert_eq!(header(message, name), value, "{name}");
    }
}

#[tokio::test]
async fn the_stream_drops_a_repeat_but_not_the_same_id_from_another_source() {
    let server = Server::started(false).await;
    let (sink, first) = (server.sink(), envelope("1", "order.placed"));
    for message in [&first, &first, &Envelope { source: "bank".into(), ..first.clone() }] {
        sink.deliver(message).await.unwrap();
    }
    let sources: Vec<_> = server.consume().await.iter().map(|message| header(message, "ce-source")).collect();
    assert_eq!(sources, ["shop", "bank"]);
}

#[tokio::test]
async fn a_message_that_no_stream_can_keep_is_refused_and_the_next_goes_out() {
    let server = Server::started(false).await;
    let sink = server.sink();
    let long = format!("order.{}", "x".repeat(5000));
    for (message, words) in [
        (envelope("1", "refund.made"), "no stream takes the subject \"refund.made\""),
        (envelope("2", "order.was placed"), "not a NATS subject"),
        (envelope("3", "order.*"), "not a NATS subject"),
        (envelope("4", ""), "not a NATS subject"),
        (envelope("5", &long), "too long"),
        (envelope("6", "$JS.API.STREAM.DELETE.orders"), "keeps for itself"),
        (envelope_of_size(STREAM_MESSAGE_BYTES, "order.placed"), "exceeds maximum"),
        (envelope_of_size(2 << 20, "order.placed"), "max payload"),
    ] {
        assert_refused(sink.deliver(&message).await, words);
    }
    sink.deliver(&envelope("7", "order.placed")).await.unwrap();
    assert_eq!(server.consume_ids().await, ["7"]);
}

#[tokio::test]
async fn a_subscriber_that_is_no_stream_does_not_count_as_delivery() {
    let server = Server::started(false).await;
    let client = server.client().await;
    let _listening = client.subscribe("refund.>").await.unwrap();
    client.flush().await.unwrap();
    let sink = server.open(&format!("nats: '{}', timeout: 1s", server.url())).unwrap();
    assert_refused(answer(&*sink, &envelope("1", "refund.made")).await, "no stream");
}

#[tokio::test]
async fn a_full_account_or_a_sealed_stream_is_no_fault_of_the_message() {
    let mut server = Server::stopped(false);
    let account = "accounts { shop { jetstream { max_file: 20000 }, users: [{ user: kim, password: \"p@ss\" }] } }";
    server.site.write(
        "nats.conf",
        &format!("listen: \"127.0.0.1:{}\"\njetstream {{ store_dir: store }}\n{account}", server.port),
    );
    server.start().await;
    let sink = server.sink();

    let mut answer = Ok(());
    for id in 0..10 {
        answer = sink.deliver(&Envelope { id: id.to_string(), ..envelope_of_size(5000, "order.placed") }).await;
    }
    sink_rig::assert_busy(answer, "resource limits exceeded for account");

    let context = async_nats::jetstream::new(server.client().await);
    let config = context.get_stream("orders").await.unwrap().cached_info().config.clone();
    context.update_stream(async_nats::jetstream::stream::Config { sealed: true, ..config }).await.unwrap();
    sink_rig::assert_down(sink.deliver(&envelope("sealed", "order.placed")).await, "sealed");
}

#[tokio::test]
async fn a_message_is_read_again_until_it_is_acknowledged() {
    let server = Server::started(false).await;
    sink_rig::assert_read_until_acknowledged(&*server.sink(), "order.replies").await;
    assert!(server.sink().subscribe("other", "sagadesk-test").await.err().unwrap().contains("no stream takes"));
}
