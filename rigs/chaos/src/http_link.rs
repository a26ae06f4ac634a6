//! What stands between the nodes and one of the shop's services or sinks. It works on bytes, since an HTTP library
//! would not answer twice.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::sleep,
};

/// Longer than a step or a sink is waited for.
const HANG: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    /// Before passing the request on, which then comes late, or after.
    Hang,
    /// Likewise before or after.
    Reset,
    /// The request is passed on twice, and both replies are sent back.
    Twice,
}

pub struct HttpLink {
    pub address: SocketAddr,
    target: SocketAddr,
    is_sabotaged: bool,
    trouble: Mutex<Option<Trouble>>,
    /// The id of each message that was taken, in order.
    pub delivered: Mutex<Vec<String>>,
}

type Connection = BufReader<TcpStream>;

/// A request or a reply. Those of the shop and the nodes are text, and state their length.
struct Message(String);

impl Message {
    async fn read(connection: &mut Connection) -> Result<Self> {
        let mut message = Self(String::new());
        while !message.0.ends_with("\r\n\r\n") {
            anyhow::ensure!(connection.read_line(&mut message.0).await? > 0, "the connection has ended");
        }
        let length = message.header("content-length").unwrap_or("0").parse()?;
        connection.take(length).read_to_string(&mut message.0).await?;
        Ok(message)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl HttpLink {
    pub async fn before(target: SocketAddr, is_sabotaged: bool) -> Result<Arc<Self>> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (address, trouble, delivered) = (listener.local_addr()?, Mutex::default(), Mutex::default());
        let link = Arc::new(Self { address, target, is_sabotaged, trouble, delivered });
        let serving = link.clone();
        tokio::spawn(async move {
            while let Ok((node, _)) = listener.accept().await {
                tokio::spawn(serving.clone().carry(node));
            }
        });
        Ok(link)
    }

    pub async fn suffer(&self, trouble: Trouble, length: Duration) {
        *self.trouble.lock() = Some(trouble);
        sleep(length).await;
        *self.trouble.lock() = None;
    }

    async fn connect(&self) -> Result<Connection> {
        let connection = TcpStream::connect(self.target).await?;
        connection.set_nodelay(true)?;
        Ok(BufReader::new(connection))
    }

    async fn carry(self: Arc<Self>, node: TcpStream) -> Result<()> {
        node.set_nodelay(true)?;
        let (mut node, mut shop) = (BufReader::new(node), self.connect().await?);
        loop {
            let request = Message::read(&mut node).await?;
            let share = |trouble: &Trouble| if *trouble == Trouble::Hang { 0.1 } else { 0.5 };
            let trouble = self.trouble.lock().filter(|trouble| rand::random_bool(share(trouble)));
            let reply = match (trouble, rand::random::<bool>()) {
                (None, _) => self.pass_on(&mut shop, &request).await?,
                (Some(Trouble::Hang), true) => {
                    sleep(HANG).await;
                    self.pass_on(&mut shop, &request).await?
                }
                (Some(Trouble::Hang), false) => {
                    let reply = self.pass_on(&mut shop, &request).await?;
                    sleep(HANG).await;
                    reply
                }
                (Some(Trouble::Reset), is_after) => {
                    if is_after {
                        self.pass_on(&mut shop, &request).await?;
                    }
                    return Ok(node.get_ref().set_zero_linger()?);
                }
                (Some(Trouble::Twice), _) => self.pass_on_twice(&mut shop, &request).await?,
            };
            node.write_all(reply.0.as_bytes()).await?;
        }
    }

    async fn pass_on_twice(&self, shop: &mut Connection, request: &Message) -> Result<Message> {
        let key = if self.is_sabotaged { "idempotency-key: again-" } else { "idempotency-key: " };
        let (again, mut other) = (Message(request.0.replace("idempotency-key: ", key)), self.connect().await?);
        let (first, second) = tokio::try_join!(self.pass_on(shop, request), self.pass_on(&mut other, &again))?;
        Ok(Message(first.0 + &second.0))
    }

    async fn pass_on(&self, shop: &mut Connection, request: &Message) -> Result<Message> {
        let id = request.header("ce-id");
        if self.is_sabotaged && id.is_some() && rand::random_ratio(1, 100) {
            return Ok(Message("HTTP/1.1 204 No Content\r\n\r\n".to_owned()));
        }
        shop.write_all(request.0.as_bytes()).await?;
        let reply = Message::read(shop).await.context("the shop did not answer")?;
        if reply.0.starts_with("HTTP/1.1 2") {
            self.delivered.lock().extend(id.map(str::to_owned));
        }
        Ok(reply)
    }
}
