//! A TCP proxy between a node and its database, which can hold the traffic or drop the connections.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use sqlx::postgres::PgConnectOptions;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::watch,
};

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Open,
    Frozen,
    Cut,
    /// Open to new connections only.
    Moved,
}

pub struct Proxy {
    /// Reaches the database through the proxy.
    pub options: PgConnectOptions,
    link: watch::Sender<Link>,
    statements: Arc<AtomicU64>,
}

impl Proxy {
    pub async fn before(database: PgConnectOptions) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = (database.get_host().to_owned(), database.get_port());
        let options = database.host("127.0.0.1").port(listener.local_addr().unwrap().port());
        let (link, watched) = watch::channel(Link::Open);
        let statements = Arc::<AtomicU64>::default();
        let counter = statements.clone();
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(carry(
                    near,
                    TcpStream::connect(target.clone()).await.unwrap(),
                    watched.clone(),
                    counter.clone(),
                ));
            }
        });
        Self { options, link, statements }
    }

    /// How many statements have been sent through it.
    pub fn statements(&self) -> u64 {
        self.statements.load(Relaxed)
    }

    /// Nothing passes, and nothing fails.
    pub fn freeze(&self) {
        self.link.send_replace(Link::Frozen);
    }

    /// Every connection is closed, new ones too.
    pub fn cut(&self) {
        self.link.send_replace(Link::Cut);
    }

    /// The connections made so far go silent for ever, as in a failover; new ones work.
    pub fn strand(&self) {
        self.link.send_replace(Link::Moved);
    }

    pub fn mend(&self) {
        self.link.send_replace(Link::Open);
    }
}

async fn carry(mut near: TcpStream, mut far: TcpStream, mut link: watch::Receiver<Link>, statements: Arc<AtomicU64>) {
    let _ = (near.set_nodelay(true), far.set_nodelay(true));
    let ((from_near, to_near), (from_far, to_far)) = (near.split(), far.split());
    // The driver begins a write with the message that binds a statement, or with a plain query.
    let count = |bytes: &[u8]| _ = statements.fetch_add(u64::from(matches!(bytes[0], b'B' | b'Q')), Relaxed);
    let (out, back) = (pass(from_near, to_far, link.clone(), count), pass(from_far, to_near, link.clone(), |_| ()));
    tokio::select! {
        biased;
        _ = link.wait_for(|link| *link == Link::Cut) => {}
        _ = out => {}
        _ = back => {}
    }
}

async fn pass(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut link: watch::Receiver<Link>,
    look: impl Fn(&[u8]),
) -> Option<()> {
    let mut bytes = vec![0; 8192];
    let passing = if *link.borrow() == Link::Moved { Link::Moved } else { Link::Open };
    loop {
        let length = from.read(&mut bytes).await.ok().filter(|&length| length > 0)?;
        link.wait_for(|link| *link == passing).await.ok()?;
        look(&bytes[..length]);
        to.write_all(&bytes[..length]).await.ok()?;
    }
}
