//! A nats-server on loopback, with the stream `orders`, which takes `order.>` and `주문.>`.

use std::sync::Arc;

use async_nats::{
    Client, ConnectOptions,
    jetstream::{self, consumer::pull, stream},
};
use futures::TryStreamExt;
use relay::sinks::{Brokers, Sink};
use sink_rig::{Process, Site, eventually, free_port};

pub const BROKERS: Brokers = Brokers { nats: Some(sagadesk_nats::open), amqp: None, kafka: None };
pub const STREAM_MESSAGE_BYTES: usize = 10_000;

pub struct Server {
    process: Option<Process>,
    pub site: Site,
    pub port: u16,
    has_tls: bool,
}

impl Server {
    pub fn stopped(has_tls: bool) -> Self {
        let (site, port) = (Site::create(), free_port());
        let tls = if has_tls { "tls { cert_file: server.pem, key_file: server.key }" } else { "" };
        let login = "authorization { user: kim, password: \"p@ss\", timeout: 60 }";
        let jetstream = "jetstream { store_dir: store }";
        site.write("nats.conf", &format!("listen: \"127.0.0.1:{port}\"\n{jetstream}\n{login}\n{tls}"));
        Self { process: None, site, port, has_tls }
    }

    pub async fn started(has_tls: bool) -> Self {
        let mut server = Self::stopped(has_tls);
        server.start().await;
        server
    }

    pub async fn start(&mut self) {
        self.process = Some(self.site.run("nats-server", &["-c", "nats.conf"], &[]));
        let orders = stream::Config {
            name: "orders".into(),
            subjects: vec!["order.>".into(), "주문.>".into()],
            max_message_size: STREAM_MESSAGE_BYTES as i32,
            ..Default::default()
        };
        let context = jetstream::new(self.client().await);
        eventually(async || context.get_or_create_stream(orders.clone()).await).await;
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn url(&self) -> String {
        format!("nats://kim:p%40ss@127.0.0.1:{}", self.port)
    }

    pub fn sink(&self) -> Arc<dyn Sink> {
        self.open(&format!("nats: '{}'", self.url())).unwrap()
    }

    pub fn open(&self, settings: &str) -> Result<Arc<dyn Sink>, String> {
        sink_rig::open(BROKERS, settings, self.site.folder())
    }

    pub async fn client(&self) -> Client {
        let options = || {
            let options = ConnectOptions::with_user_and_password("kim".into(), "p@ss".into());
            if self.has_tls { options.add_root_certificates(self.site.folder().join("ca.pem")) } else { options }
        };
        eventually(async || options().connect(format!("127.0.0.1:{}", self.port)).await).await
    }

    /// All that a new consumer of the stream gets.
    pub async fn consume(&self) -> Vec<jetstream::Message> {
        let stream = jetstream::new(self.client().await).get_stream("orders").await.unwrap();
        let consumer = stream.create_consumer(pull::Config::default()).await.unwrap();
        consumer.fetch().max_messages(1000).messages().await.unwrap().try_collect().await.unwrap()
    }

    pub async fn consume_ids(&self) -> Vec<String> {
        self.consume().await.iter().map(|message| header(message, "ce-id")).collect()
    }
}

pub fn header(message: &jetstream::Message, name: &str) -> String {
    message.headers.as_ref().unwrap().get(name).unwrap().to_string()
}
