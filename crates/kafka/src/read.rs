//! Reading a topic as a consumer group. Only the offsets of acknowledged records are committed.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use rdkafka::{
    ClientConfig, Message,
    consumer::{Consumer, StreamConsumer},
    error::KafkaResult,
};
use relay::sinks::{Received, Subscription};

use crate::describe;

/// The producer's settings that mean nothing to a consumer, which would warn of each.
const PRODUCER_ONLY: [&str; 4] = ["acks", "enable.idempotence", "message.timeout.ms", "partitioner"];

/// Closing a consumer waits for its broker, so that is done on a thread of its own.
struct Reader(Arc<StreamConsumer>);

impl Drop for Reader {
    fn drop(&mut self) {
        let consumer = self.0.clone();
        std::thread::spawn(move || {
            while Arc::strong_count(&consumer) > 1 {
                std::thread::sleep(Duration::from_millis(10));
            }
        });
    }
}

pub(crate) async fn subscribe(
    mut config: ClientConfig,
    topic: &str,
    group: &str,
    timeout: Duration,
) -> Result<Subscription, String> {
    for name in PRODUCER_ONLY {
        config.remove(name);
    }
    config
        .set("group.id", group)
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "true")
        .set("enable.auto.offset.store", "false")
        // How long the partitions of a node that has died go unread.
        .set("session.timeout.ms", "10000");
    let reader = Reader(Arc::new(config.create().map_err(describe)?));
    let (consumer, name) = (reader.0.clone(), topic.to_owned());
    // A consumer that reaches no broker, or no such topic, would only be silent.
    let look = tokio::task::spawn_blocking(move || {
        let found = consumer.fetch_metadata(Some(&name), timeout).map_err(|error| error.to_string())?;
        let exists = found.topics().iter().any(|topic| topic.error().is_none());
        exists.then_some(()).ok_or(format!("the topic {name:?} does not exist; create it"))
    });
    look.await.map_err(|error| error.to_string())??;
    reader.0.subscribe(&[topic]).map_err(|error| error.to_string())?;
    let next = async |reader: Reader| Some((receive(&reader.0).await.map_err(|error| error.to_string()), reader));
    Ok(stream::unfold(reader, next).boxed())
}

async fn receive(consumer: &Arc<StreamConsumer>) -> KafkaResult<Received> {
    let record = consumer.recv().await?;
    let (topic, partition, offset) = (record.topic().to_owned(), record.partition(), record.offset());
    let body = record.payload().unwrap_or_default().to_vec();
    let consumer = consumer.clone();
    let acknowledge =
        async move { consumer.store_offset(&topic, partition, offset).map_err(|error| error.to_string()) };
    Ok(Received { body, acknowledge: Box::pin(acknowledge) })
}
