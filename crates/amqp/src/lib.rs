//! The RabbitMQ sink. A message's topic is its routing key.

mod read;

use std::{path::Path, sync::Arc, time::Duration};

use config::sink;
use futures::future::BoxFuture;
use lapin::{
    BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, DefaultConnectionBuilder, ErrorKind,
    options::{BasicPublishOptions, ConfirmSelectOptions},
    protocol::{AMQPErrorKind, AMQPSoftError},
    tcp::OwnedTLSConfig,
    types::{AMQPValue, FieldTable, ShortString},
    uri::AMQPUri,
};
use parking_lot::Mutex;
use relay::sinks::{Envelope, Link, Sink, Subscription, Undelivered};
use tokio::sync::Semaphore;

const CHANNELS: usize = 128;
const HEARTBEAT_SECONDS: u16 = 10;
const PERSISTENT: u8 = 2;
/// All headers travel in one frame, and the broker closes the connection on a frame of over 128 KiB.
const HEADER_BYTES: usize = 64 * 1024;

struct Amqp {
    uri: AMQPUri,
    exchange: ShortString,
    authorities: Option<String>,
    timeout: Duration,
    link: Link<Connected>,
    places: Semaphore,
}

/// A channel carries one message at a time. The notice that a message was unroutable has no delivery tag, so on a
/// shared channel it could be laid to another message, and the lost one counted as delivered.
struct Connected {
    connection: Connection,
    idle: Mutex<Vec<Channel>>,
}

pub fn open(settings: &sink::Amqp, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let wrong = "`amqp` has a part that AMQP does not know.\nWrite amqp://user:password@host:5672/vhost.";
    let mut uri: AMQPUri = settings.url.as_str().parse().map_err(|_| wrong)?;
    // To the letter a last slash names the virtual host "", which RabbitMQ does not have.
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    Ok(Arc::new(Amqp {
        uri,
        exchange: short(&settings.exchange).ok_or("`exchange` is over 255 bytes or holds NUL.\nCorrect its name.")?,
        authorities: settings.ca_file.as_ref().map(|file| config::read_authorities(&folder.join(file))).transpose()?,
        timeout: settings.timeout,
        link: Link::new(|connected| connected.connection.status().connected(), settings.timeout),
        places: Semaphore::new(CHANNELS),
    }))
}

impl Sink for Amqp {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(async move {
            let unfit =
                || Undelivered::Refused("the topic is over 255 bytes or holds NUL, unlike a routing key".into());
            let (routing_key, properties) = (short(&envelope.topic).ok_or_else(unfit)?, properties(envelope)?);
            let connected = self.link.connection(|| self.connect()).await?;
            if connected.connection.status().blocked() {
                return Err(Undelivered::Busy(
                    "the broker takes no messages: it is short of memory or disk".into(),
                    None,
                ));
            }
            let publishing = self.publish(&connected, routing_key, properties, envelope.payload.as_str());
            let late = |_| Undelivered::Down(format!("no confirmation within {:?}", self.timeout));
            match tokio::time::timeout(self.timeout, publishing).await.map_err(late)?.map_err(judge)? {
                Confirmation::Ack(None) => Ok(()),
                Confirmation::Ack(Some(_)) => Err(Undelivered::Refused(format!(
                    "the exchange {:?} routes {:?} to no queue; bind one",
                    self.exchange.as_str(),
                    envelope.topic
                ))),
                Confirmation::Nack(_) | Confirmation::NotRequested => {
                    Err(Undelivered::Busy("the broker did not confirm: a queue is full or away".into(), None))
                }
            }
        })
    }

    /// On a connection of its own, since the broker stops reading one that publishes while it is short of memory.
    fn subscribe<'a>(&'a self, topic: &'a str, group: &'a str) -> BoxFuture<'a, Result<Subscription, String>> {
        Box::pin(async move {
            let (topic, queue) = short(topic).zip(short(group)).ok_or("the topic is over 255 bytes or holds NUL")?;
            let connection = self.connect().await?.connection;
            read::subscribe(connection, self.exchange.clone(), topic, queue).await.map_err(|error| error.to_string())
        })
    }
}

impl Amqp {
    fn connect(&self) -> impl Future<Output = Result<Connected, String>> + use<> {
        let (uri, tls) = (self.uri.clone(), OwnedTLSConfig { identity: None, cert_chain: self.authorities.clone() });
        async move {
            let name = ConnectionProperties::default().with_connection_name("sagadesk".into());
            let builder = DefaultConnectionBuilder::new().map_err(|error| error.to_string())?;
            let connection = builder.with_uri(uri).with_properties(name).with_tls_config(tls).connect().await;
            Ok(Connected { connection: connection.map_err(|error| error.to_string())?, idle: Mutex::default() })
        }
    }

    /// A channel whose message fails or runs out of time is dropped, which closes it.
    async fn publish(
        &self,
        connected: &Connected,
        routing_key: ShortString,
        properties: BasicProperties,
        body: &str,
    ) -> lapin::Result<Confirmation> {
        let _place = self.places.acquire().await;
        let channel = connected.channel().await?;
        let options = BasicPublishOptions { mandatory: true, immediate: false };
        let sent = channel.basic_publish(self.exchange.clone(), routing_key, options, body.as_bytes(), properties);
        let confirmation = sent.await?.await?;
        connected.idle.lock().push(channel);
        Ok(confirmation)
    }
}

impl Connected {
    async fn channel(&self) -> lapin::Result<Channel> {
        if let Some(channel) = self.idle.lock().pop() {
            return Ok(channel);
        }
        let channel = self.connection.create_channel().await?;
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok(channel)
    }
}

fn properties(envelope: &Envelope) -> Result<BasicProperties, Undelivered> {
    if envelope.attributes().map(|(_, value)| value.len()).sum::<usize>() > HEADER_BYTES {
        return Err(Undelivered::Refused("the key and id make over 64 KiB of headers".into()));
    }
    let mut headers = FieldTable::default();
    for (name, value) in envelope.attributes() {
        headers.insert(format!("cloudEvents_{name}").into(), AMQPValue::LongString(value.as_ref().into()));
    }
    let properties = BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_content_type(Envelope::CONTENT_TYPE.into())
        .with_headers(headers);
    Ok(short(&envelope.id_with_source()).into_iter().fold(properties, BasicProperties::with_message_id))
}

fn short(text: &str) -> Option<ShortString> {
    ShortString::try_new(text).ok().filter(|_| !text.contains('\0'))
}

/// A message over the broker's size limit fails a precondition. A missing exchange or right is no fault of a message.
fn judge(error: lapin::Error) -> Undelivered {
    match error.kind() {
        ErrorKind::ProtocolError(answer) => match answer.kind() {
            AMQPErrorKind::Soft(AMQPSoftError::PRECONDITIONFAILED) => {
                Undelivered::Refused(answer.get_message().to_string())
            }
            _ => Undelivered::Down(answer.get_message().to_string()),
        },
        _ => Undelivered::Down(format!("broken connection: {error}")),
    }
}
