//! Reading a subject through a durable consumer of the stream that takes it.

use std::time::Duration;

use async_nats::jetstream::{Context, consumer::pull};
use futures::StreamExt;
use relay::sinks::{Received, Subscription};

/// How soon a message comes again that a node died with.
const ACK_WAIT: Duration = Duration::from_secs(5);

pub(crate) async fn subscribe(context: Context, subject: &str, group: &str) -> Result<Subscription, String> {
    let no_stream = |error| format!("no stream takes the subject {subject:?} ({error}); add it to a stream's subjects");
    let stream = context.stream_by_subject(subject).await.map_err(no_stream)?;
    let settings = pull::Config {
        durable_name: Some(group.replace('.', "_")),
        filter_subject: subject.to_owned(),
        ack_wait: ACK_WAIT,
        // One at a time, so that a message which comes again is not overtaken.
        max_ack_pending: 1,
        ..pull::Config::default()
    };
    let consumer = context.create_consumer_on_stream(settings, stream).await.map_err(|error| error.to_string())?;
    let pulls = consumer.stream().expires(Duration::from_secs(10)).heartbeat(Duration::from_secs(4)).messages();
    let messages = pulls.await.map_err(|error| error.to_string())?.map(|message| {
        let (message, acker) = message.map_err(|error| error.to_string())?.split();
        let acknowledge = Box::pin(async move { acker.ack().await.map_err(|error| error.to_string()) });
        Ok(Received { body: message.payload.into(), acknowledge })
    });
    Ok(messages.boxed())
}
