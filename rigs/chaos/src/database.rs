//! A PostgreSQL cluster that can crash, behind a link that can fail.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::postgres::PgConnectOptions;
use store::database::Embedded;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, UnixStream},
    sync::{Mutex, watch},
    time::sleep,
};

/// How a reply ends when it leaves no transaction open.
const IDLE: &[u8] = b"Z\0\0\0\x05I";

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Open,
    Cut,
    /// A statement is carried out, and its connection closed in place of the reply.
    LosingAcknowledgements,
}

pub struct Database {
    cluster: Arc<Embedded>,
    folder: PathBuf,
    port: u16,
    link: watch::Sender<Link>,
    lost_commits: Arc<AtomicUsize>,
    /// One fault at a time.
    turn: Mutex<()>,
}

impl Database {
    pub async fn open(folder: &Path, settings: &str) -> Result<Self> {
        let (cluster, listener) = (Embedded::open(folder, settings)?, TcpListener::bind("127.0.0.1:0").await?);
        let socket = cluster.options().get_socket().context("it has a socket")?.join(".s.PGSQL.5432");
        let (port, (link, watched), lost_commits) =
            (listener.local_addr()?.port(), watch::channel(Link::Open), Arc::default());
        let lost = Arc::clone(&lost_commits);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, socket.clone(), watched.clone(), Arc::clone(&lost)));
            }
        });
        Ok(Self {
            cluster: cluster.into(),
            folder: folder.to_owned(),
            port,
            link,
            lost_commits,
            turn: Mutex::default(),
        })
    }

    /// Through the link.
    pub fn url(&self) -> String {
        format!("postgres://sagadesk@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    pub fn directly(&self, database: &str) -> PgConnectOptions {
        self.cluster.options().database(database)
    }

    pub fn lost_commits(&self) -> usize {
        self.lost_commits.load(Relaxed)
    }

    pub async fn set_link(&self, link: Link, length: Duration) {
        let _turn = self.turn.lock().await;
        self.link.send_replace(link);
        sleep(length).await;
        self.link.send_replace(Link::Open);
    }

    /// Every process ends at once, with nothing flushed.
    pub async fn crash(&self, length: Duration) -> Result<()> {
        let _turn = self.turn.lock().await;
        let lock = self.folder.join("postgres/postmaster.pid");
        let postmaster = fs::read_to_string(&lock)?.lines().next().unwrap_or_default().parse()?;
        kill(Pid::from_raw(postmaster), Signal::SIGQUIT)?;
        sleep(length).await;
        while lock.exists() {
            sleep(Duration::from_millis(50)).await;
        }
        let cluster = self.cluster.clone();
        tokio::task::spawn_blocking(move || cluster.start_if_stopped()).await??;
        Ok(())
    }
}

async fn carry(
    mut client: TcpStream,
    socket: PathBuf,
    link: watch::Receiver<Link>,
    lost: Arc<AtomicUsize>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut server, mut cut) = (UnixStream::connect(socket).await?, link.clone());
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let replies = async {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = from_server.read(&mut buffer).await?;
            let reply = &buffer[..length];
            let is_losing = *link.borrow() == Link::LosingAcknowledgements && reply.ends_with(IDLE);
            let has_tag = |tag: &[u8]| reply.windows(tag.len()).any(|window| window == tag);
            // The coordinator's usual write is a `select` of a function, which commits by itself.
            if is_losing && (has_tag(b"COMMIT\0") || has_tag(b"SELECT ") && rand::random_ratio(1, 4)) {
                lost.fetch_add(has_tag(b"COMMIT\0").into(), Relaxed);
                return Ok(());
            } else if length == 0 {
                return Ok(());
            }
            to_client.write_all(reply).await?;
        }
    };
    tokio::select! {
        biased;
        _ = cut.wait_for(|link| *link == Link::Cut) => Ok(()),
        ended = replies => ended,
        ended = io::copy(&mut from_client, &mut to_server) => ended.map(drop),
    }
}
