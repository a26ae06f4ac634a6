//! A RabbitMQ on loopback, with the durable queue `orders`, which `amq.topic` gives `order.#` and `주문.#`.

use std::{net::TcpStream, sync::Arc};

use lapin::{
    Channel, Connection, ConnectionProperties,
    message::Delivery,
    options::{BasicGetOptions, QueueDeclareOptions},
    types::FieldTable,
};
use relay::sinks::{Brokers, Sink};
use sink_rig::{Process, Site, eventually, free_port};

pub const MESSAGE_BYTES: usize = 10_000;

pub struct Server {
    process: Option<Process>,
    /// Left to itself Erlang starts an epmd that listens on every interface and never exits.
    _epmd: Process,
    epmd_port: u16,
    site: Site,
    pub port: u16,
    pub tls_port: u16,
}

impl Server {
    pub fn stopped() -> Self {
        let (site, port, tls_port, epmd_port) = (Site::create(), free_port(), free_port(), free_port());
        let folder = site.folder().display();
        let settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}\nlisteners.ssl.1 = 127.0.0.1:{tls_port}\n\
             ssl_options.certfile = {folder}/server.pem\nssl_options.keyfile = {folder}/server.key\n\
             ssl_options.verify = verify_none\nmax_message_size = {MESSAGE_BYTES}\n"
        );
        site.write("rabbitmq.conf", &settings);
        site.write("plugins", "[].");
        let epmd = site.run("epmd", &["-address", "127.0.0.1", "-port", &epmd_port.to_string()], &[]);
        Self { process: None, _epmd: epmd, epmd_port, site, port, tls_port }
    }

    pub async fn start(&mut self) {
        eventually(async || TcpStream::connect(("127.0.0.1", self.epmd_port))).await;
        let file = |name| self.site.folder().join(name).display().to_string();
        let variables = [
            // Makes the script become the server, rather than its parent, so that killing it leaves nothing.
            ("RUNNING_UNDER_SYSTEMD", "true".into()),
            ("ERL_AFLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 1 +sbwt none".into()),
            ("ERL_EPMD_PORT", self.epmd_port.to_string()),
            ("RABBITMQ_DIST_PORT", free_port().to_string()),
            ("RABBITMQ_NODENAME", "test@localhost".into()),
            ("RABBITMQ_CONF_ENV_FILE", file("absent.conf")),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", file("absent.config")),
            ("RABBITMQ_CONFIG_FILE", file("rabbitmq.conf")),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", file("plugins")),
            ("RABBITMQ_MNESIA_BASE", file("data")),
            ("RABBITMQ_LOG_BASE", file("log")),
            ("RABBITMQ_LOGS", "-".into()),
        ];
        self.process = Some(self.site.run("rabbitmq-server", &[], &variables));
        self.bind("orders", &["order.#", "주문.#"], FieldTable::default()).await;
        eventually(async || TcpStream::connect(("127.0.0.1", self.tls_port))).await;
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn url(&self) -> String {
        format!("amqp://guest:guest@127.0.0.1:{}", self.port)
    }

    pub fn open(&self, settings: &str) -> Arc<dyn Sink> {
        let brokers = Brokers { amqp: Some(sagadesk_amqp::open), ..Brokers::default() };
        sink_rig::open(brokers, &format!("{settings}, timeout: 1m"), self.site.folder()).unwrap()
    }

    pub async fn bind(&self, queue: &str, patterns: &[&str], arguments: FieldTable) {
        let (_connection, channel) = self.channel().await;
        channel.queue_declare(queue.into(), QueueDeclareOptions::durable(), arguments).await.unwrap();
        for &pattern in patterns {
            let (options, arguments) = Default::default();
            channel.queue_bind(queue.into(), "amq.topic".into(), pattern.into(), options, arguments).await.unwrap();
        }
    }

    /// Empties the queue `orders`.
    pub async fn consume(&self) -> Vec<Delivery> {
        let ((_connection, channel), mut deliveries) = (self.channel().await, Vec::new());
        while let Some(got) = channel.basic_get("orders".into(), BasicGetOptions { no_ack: true }).await.unwrap() {
            deliveries.push(got.delivery);
        }
        deliveries
    }

    pub async fn consume_ids(&self) -> Vec<String> {
        self.consume().await.iter().map(|delivery| header(delivery, "cloudEvents_id")).collect()
    }

    async fn channel(&self) -> (Connection, Channel) {
        let connection =
            eventually(async || Connection::connect(&self.url(), ConnectionProperties::default()).await).await;
        let channel = connection.create_channel().await.unwrap();
        (connection, channel)
    }
}

pub fn header(delivery: &Delivery, name: &str) -> String {
    delivery.properties.headers().as_ref().unwrap().inner()[name].as_long_string().unwrap().to_string()
}
