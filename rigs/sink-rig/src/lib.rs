//! What the tests of the broker sinks share: messages, sinks opened from configuration, and real servers.

#![allow(clippy::unwrap_used)]

mod port;
mod site;

use std::{path::Path, sync::Arc, time::Duration};

use config::Config;
use model::json::Json;
pub use port::free_port;
use relay::sinks::{Brokers, Envelope, Sink, Sinks, Undelivered};
pub use site::{Process, Site};

/// Far longer than a broker takes to start on a busy machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(180);

/// Parsing it and writing it again would change its spacing, its order and both numbers.
pub const PAYLOAD: &str = r#"{"z": 12345678901234567890123,  "이름": "김민준", "a": 1.10}"#;
pub const KEY: &str = "주문 100%";

pub fn envelope(id: &str, topic: &str) -> Envelope {
    Envelope {
        id: id.into(),
        source: "shop".into(),
        topic: topic.into(),
        key: KEY.into(),
        time: "2026-03-01T09:30:00Z".parse().ok(),
        payload: Json::parse(PAYLOAD).unwrap(),
    }
}

pub fn envelope_of_size(bytes: usize, topic: &str) -> Envelope {
    Envelope { payload: Json::of(&"x".repeat(bytes)), ..envelope("large", topic) }
}

/// The sink whose keys are `settings`, in a configuration file in `folder`.
pub fn open(brokers: Brokers, settings: &str, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let text = format!("sinks: {{ bus: {{ {settings} }} }}");
    let config = Config::parse(text.as_bytes(), &folder.join("sagadesk.yaml")).map_err(|error| error.to_string())?;
    Ok(Sinks::open(&config, brokers).map_err(|error| error.to_string())?.get("bus").unwrap())
}

#[track_caller]
pub fn assert_refused(result: Result<(), Undelivered>, words: &str) {
    assert!(matches!(&result, Err(Undelivered::Refused(cause)) if cause.contains(words)), "{result:?}");
}

#[track_caller]
pub fn assert_down(result: Result<(), Undelivered>, words: &str) {
    assert!(matches!(&result, Err(Undelivered::Down(cause)) if cause.contains(words)), "{result:?}");
}

#[track_caller]
pub fn assert_busy(result: Result<(), Undelivered>, words: &str) {
    assert!(matches!(&result, Err(Undelivered::Busy(cause, _)) if cause.contains(words)), "{result:?}");
}

/// Tries again while the sink is down, as the relay does, and returns its first answer.
pub async fn answer(sink: &dyn Sink, envelope: &Envelope) -> Result<(), Undelivered> {
    eventually(async || match sink.deliver(envelope).await {
        Err(Undelivered::Down(cause)) => Err(cause),
        answer => Ok(answer),
    })
    .await
}

/// Polls until `look` gives a value. Its error says what it saw instead.
pub async fn eventually<T, E: std::fmt::Display>(mut look: impl AsyncFnMut() -> Result<T, E>) -> T {
    let began = tokio::time::Instant::now();
    loop {
        match look().await {
            Ok(value) => return value,
            Err(seen) => assert!(began.elapsed() < PATIENCE, "gave up waiting: {seen}"),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Holds a broker to what reading a topic rests on: a message comes again, in its order, until it is acknowledged.
pub async fn assert_read_until_acknowledged(sink: &dyn Sink, topic: &str) {
    use futures::StreamExt;
    let subscribe = async || eventually(async || sink.subscribe(topic, "sagadesk-test").await).await;
    let mut first = subscribe().await;
    for number in 1..=3 {
        answer(sink, &Envelope { payload: Json::of(&number), ..envelope(&format!("read-{number}"), topic) })
            .await
            .unwrap();
    }
    let next = async |messages: &mut relay::sinks::Subscription| {
        tokio::time::timeout(PATIENCE, messages.next()).await.unwrap().unwrap().unwrap()
    };
    let one = next(&mut first).await;
    one.acknowledge.await.unwrap();
    assert_eq!((one.body, next(&mut first).await.body), (b"1".to_vec(), b"2".to_vec()));
    drop(first);

    let mut second = subscribe().await;
    for expected in [b"2", b"3"] {
        let message = next(&mut second).await;
        assert_eq!(message.body, expected);
        message.acknowledge.await.unwrap();
    }
}
