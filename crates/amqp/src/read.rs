//! Reading a topic through a durable queue of our own, bound to the sink's exchange.

use futures::StreamExt;
use lapin::{
    Connection,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions, QueueBindOptions, QueueDeclareOptions},
    types::{FieldTable, ShortString},
};
use relay::sinks::{Received, Subscription};

const PREFETCH: u16 = 16;

pub(crate) async fn subscribe(
    connection: Connection,
    exchange: ShortString,
    topic: ShortString,
    queue: ShortString,
) -> lapin::Result<Subscription> {
    let channel = connection.create_channel().await?;
    channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
    // The default exchange routes by a queue's name, and takes no binding.
    let queue = if exchange.as_str().is_empty() { topic.clone() } else { queue };
    channel.queue_declare(queue.clone(), QueueDeclareOptions::durable(), FieldTable::default()).await?;
    if !exchange.as_str().is_empty() {
        channel.queue_bind(queue.clone(), exchange, topic, QueueBindOptions::default(), FieldTable::default()).await?;
    }
    let deliveries = channel.basic_consume(queue, "".into(), BasicConsumeOptions::default(), FieldTable::default());
    let messages = deliveries.await?.map(move |delivery| {
        // Dropping either would close it.
        let _open = (&connection, &channel);
        let delivery = delivery.map_err(|error| error.to_string())?;
        let acker = delivery.acker;
        let acknowledge =
            async move { acker.ack(BasicAckOptions::default()).await.map(drop).map_err(|it| it.to_string()) };
        Ok(Received { body: delivery.data, acknowledge: Box::pin(acknowledge) })
    });
    Ok(messages.boxed())
}
