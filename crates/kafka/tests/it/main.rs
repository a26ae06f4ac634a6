//! The sink against librdkafka's mock cluster, which speaks Kafka's protocol on loopback but is no Kafka broker.

#![allow(clippy::unwrap_used)]

use std::{path::Path, sync::Arc, time::Duration};

use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
    message::{Headers, OwnedMessage},
    mocking::MockCluster,
    producer::DefaultProducerContext,
    types::{RDKafkaApiKey, RDKafkaRespErr::*},
};
use relay::sinks::{Brokers, Sink};
use sink_rig::{KEY, PAYLOAD, answer, assert_down, assert_refused, envelope, envelope_of_size, eventually};

const PARTITIONS: i32 = 4;

/// One broker, with the topic `orders`.
struct Cluster(MockCluster<'static, DefaultProducerContext>);

impl Cluster {
    fn start() -> Self {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("orders", PARTITIONS, 1).unwrap();
        Self(cluster)
    }

    fn open(&self, settings: &str) -> Result<Arc<dyn Sink>, String> {
        let brokers = Brokers { kafka: Some(sagadesk_kafka::open), ..Brokers::default() };
        sink_rig::open(brokers, &format!("kafka: '{}', {settings}", self.0.bootstrap_servers()), Path::new(""))
    }

    /// Reads every partition of `orders` to its end.
    fn consume(&self) -> Vec<OwnedMessage> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.0.bootstrap_servers()).set("group.id", "test");
        config.set("enable.partition.eof", "true").set("enable.auto.commit", "false");
        let (consumer, mut partitions): (BaseConsumer, _) = (config.create().unwrap(), TopicPartitionList::new());
        (0..PARTITIONS).for_each(|n| partitions.add_partition_offset("orders", n, Offset::Beginning).unwrap());
        consumer.assign(&partitions).unwrap();
        let (mut records, mut ended) = (Vec::new(), 0);
        while ended < PARTITIONS {
            match consumer.poll(Duration::from_secs(60)).unwrap() {
                Err(KafkaError::PartitionEOF(_)) => ended += 1,
                record => records.push(record.unwrap().detach()),
            }
        }
        records
    }

    fn consume_ids(&self) -> Vec<String> {
        self.consume().iter().map(|record| header(record, "ce_id")).collect()
    }
}

fn header(record: &OwnedMessage, name: &str) -> String {
    let header = record.headers().unwrap().iter().find(|header| header.key == name).unwrap();
    String::from_utf8(header.value.unwrap().to_vec()).unwrap()
}

#[tokio::test]
async fn a_consumer_reads_korean_messages_as_cloud_events_in_one_partition() {
    let cluster = Cluster::start();
    let sink = cluster.open("topic: orders, timeout: 1m").unwrap();
    for id in 1..=8 {
        sink.deliver(&envelope(&id.to_string(), "주문.생성")).await.unwrap();
    }

    let records = cluster.consume();
    assert_eq!(records.iter().map(|record| header(record, "ce_id")).collect::<String>(), "12345678");
    assert!(records.iter().all(|record| record.partition() == records[0].partition()));
    assert_eq!((records[0].key(), records[0].payload()), (Some(KEY.as_bytes()), Some(PAYLOAD.as_bytes())));
    for (name, value) in [
        ("content-type", "application/json"),
        ("ce_specversion", "1.0"),
        ("ce_source", "shop"),
        ("ce_type", "주문.생성"),
        ("ce_subject", KEY),
        ("ce_partitionkey", KEY),
        ("ce_time", "2026-03-01T09:30:00Z"),
    ] {
        assert_eq!(header(&records[0], name), value);
    }
}

#[tokio::test]
async fn a_message_that_kafka_cannot_keep_is_refused_and_the_next_goes_out() {
    let cluster = Cluster::start();
    let sink = cluster.open("").unwrap();
    assert_refused(sink.deliver(&envelope("1", "주문.생성")).await, "give the sink a `topic`");
    assert_refused(sink.deliver(&envelope_of_size(2 << 20, "orders")).await, "too large");
    cluster.0.topic_error("absent", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    assert_refused(answer(&*sink, &envelope("2", "absent")).await, "\"absent\" does not exist");
    cluster.0.request_errors(RDKafkaApiKey::Produce, &[RD_KAFKA_RESP_ERR_INVALID_RECORD]);
    assert_refused(answer(&*sink, &envelope("3", "orders")).await, "InvalidRecord");

    answer(&*sink, &envelope("4", "orders")).await.unwrap();
    assert_eq!(cluster.consume_ids(), ["4"]);
}

#[tokio::test]
async fn a_broker_that_is_down_at_first_or_later_is_found_when_it_is_back() {
    let cluster = Cluster::start();
    cluster.0.broker_down(1).unwrap();
    let sink = cluster.open("timeout: 2s").unwrap();
    let tells_why = async || match sink.deliver(&envelope("1", "orders")).await.unwrap_err().to_string() {
        cause if cause.contains("Connection refused") => Ok(()),
        cause => Err(cause),
    };
    eventually(tells_why).await;
    cluster.0.broker_up(1).unwrap();
    answer(&*sink, &envelope("1", "orders")).await.unwrap();

    cluster.0.broker_down(1).unwrap();
    assert_down(sink.deliver(&envelope("2", "orders")).await, "no acknowledgement within 2s");
    cluster.0.broker_up(1).unwrap();
    answer(&*sink, &envelope("2", "orders")).await.unwrap();

    let mut ids = cluster.consume_ids();
    // On a busy machine an acknowledgement can come too late, and the message is then sent again.
    ids.dedup();
    assert_eq!(ids, ["1", "2"]);
}

#[tokio::test]
async fn a_producer_that_failed_for_good_is_replaced() {
    let cluster = Cluster::start();
    let sink = cluster.open("timeout: 1m").unwrap();
    cluster.0.request_errors(RDKafkaApiKey::Produce, &[RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED]);
    assert_down(sink.deliver(&envelope("1", "orders")).await, "");
    answer(&*sink, &envelope("2", "orders")).await.unwrap();
    assert_eq!(cluster.consume_ids(), ["2"]);
}

#[test]
fn properties_may_ask_for_sasl_and_tls_but_not_weaken_delivery() {
    let cluster = Cluster::start();
    let login = "security.protocol: SASL_SSL, sasl.mechanism: SCRAM-SHA-512, sasl.username: kim, sasl.password: x";
    assert_eq!(cluster.open(&format!("properties: {{ {login}, linger.ms: 1 }}")).err(), None);
    for (settings, words) in [
        ("properties: { acks: 0 }", "\"acks\" is one that sagadesk sets"),
        ("properties: { topic.request.required.acks: 1 }", "is one that sagadesk sets"),
        ("properties: { sasl.pasword: hunter2 }", "no property \"sasl.pasword\""),
        ("properties: { security.protocol: hunter2 }", "\"security.protocol\" cannot have this value"),
        ("topic: 주문", "`topic` cannot be used"),
    ] {
        let error = cluster.open(settings).err().unwrap();
        assert!(error.starts_with("sink \"bus\": ") && error.contains(words) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_misspelt_topic_is_not_made_and_the_largest_message_of_an_outbox_is_sent() {
    let cluster = Cluster::start();
    let sink = cluster.open("").unwrap();

    assert_refused(answer(&*sink, &envelope("1", "ordres")).await, "\"ordres\" does not exist");
    answer(&*sink, &envelope_of_size((1 << 20) - 2, "orders")).await.unwrap();

    assert_eq!(cluster.consume_ids(), ["large"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_is_read_again_until_it_is_acknowledged() {
    let cluster = Cluster::start();
    sink_rig::assert_read_until_acknowledged(&*cluster.open("timeout: 1m").unwrap(), "orders").await;
}
