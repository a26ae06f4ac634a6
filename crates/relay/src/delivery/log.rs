//! Change data capture: the source's log says when there is something new, and the scan then reads the table.
//!
//! So every position is confirmed as soon as it is seen. A parked message or a sink that is down never holds the slot
//! back, and rows older than the slot go out like any others.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use pgwire_replication::{ReplicationClient, ReplicationConfig, ReplicationEvent, SslMode, TlsConfig};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use store::{Error, Result};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{PAUSE_AFTER_FAULT, Part, Relay};

/// A commit is in the log a moment before queries see it, and longer with a synchronous standby. So the relay is woken
/// again these times after the last one.
const SECOND_LOOKS: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(200), Duration::from_secs(2)];

const START_TIMEOUT: Duration = Duration::from_secs(5);
const CHECK_PUBLICATION: Duration = Duration::from_secs(5);

fn fault(error: &dyn std::fmt::Display) -> Error {
    Error::Internal(format!("The log cannot be read: {error}."))
}

impl Relay {
    /// Never returns. While the log cannot be read, the relay polls each time that reading it is tried.
    pub(super) async fn keep_following_log(&self) {
        config::choose_crypto();
        let mut has_failed = false;
        loop {
            let outcome = async {
                let name = self.outbox.prepare_slot(std::mem::take(&mut has_failed)).await?;
                let client = self.connect(&name).await?;
                tokio::select! {
                    outcome = self.follow_log(client) => outcome.inspect_err(|_| has_failed = true),
                    outcome = self.until_unpublished(&name) => outcome,
                }
            };
            self.note(Part::Log, &outcome.await);
            self.wake();
            sleep(PAUSE_AFTER_FAULT).await;
        }
    }

    async fn connect(&self, name: &str) -> Result<ReplicationClient> {
        let config::SourceUrl::Postgres(options) = &self.outbox.source.config.url else {
            return Err(fault(&"only PostgreSQL's is understood"));
        };
        let settings = settings(options, name);
        let mut client = ReplicationClient::connect(settings).await.map_err(|error| fault(&error))?;
        timeout(START_TIMEOUT, client.wait_started())
            .await
            .map_err(|error| fault(&error))?
            .map_err(|error| fault(&error))?;
        Ok(client)
    }

    /// The log says nothing when a table leaves its publication. It only falls silent.
    async fn until_unpublished(&self, name: &str) -> Result<()> {
        while self.outbox.is_published(name).await? {
            sleep(CHECK_PUBLICATION).await;
        }
        Err(fault(&"its publication no longer has the table, and is being made again"))
    }

    async fn follow_log(&self, mut client: ReplicationClient) -> Result<()> {
        self.note(Part::Log, &Ok(()));
        self.wake();

        let (mut last_commit, mut looks) = (Instant::now(), SECOND_LOOKS.as_slice());
        loop {
            let event = match looks.split_first() {
                None => client.recv().await,
                Some((after, later)) => match timeout_at(last_commit + *after, client.recv()).await {
                    Ok(event) => event,
                    Err(_) => {
                        looks = later;
                        self.wake();
                        continue;
                    }
                },
            };
            match event.map_err(|error| fault(&error))? {
                Some(ReplicationEvent::Commit { end_lsn, .. }) => {
                    self.wake();
                    (last_commit, looks) = (Instant::now(), SECOND_LOOKS.as_slice());
                    client.update_applied_lsn(end_lsn);
                }
                // Without this, what other tables and databases write would pile up behind a quiet outbox.
                Some(ReplicationEvent::KeepAlive { wal_end, .. }) => client.update_applied_lsn(wal_end),
                Some(_) => {}
                None => return Err(fault(&"the server ended the stream")),
            }
        }
    }
}

fn settings(options: &PgConnectOptions, name: &str) -> ReplicationConfig {
    // The driver gives its password and certificates only as parts of an address.
    let url = options.to_url_lossy();
    let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy();
    let file = |parameter: &str| config::file_in(&url, parameter);
    let host =
        options.get_socket().map_or_else(|| options.get_host().to_owned(), |socket| socket.display().to_string());
    let mode = match options.get_ssl_mode() {
        _ if host.starts_with('/') => SslMode::Disable,
        PgSslMode::Prefer if cfg!(feature = "replication-tls") => SslMode::Prefer,
        PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer => SslMode::Disable,
        PgSslMode::Require => SslMode::Require,
        PgSslMode::VerifyCa => SslMode::VerifyCa,
        PgSslMode::VerifyFull => SslMode::VerifyFull,
    };
    let (user, database) = (options.get_username(), options.get_database().unwrap_or(options.get_username()));
    let mut settings =
        ReplicationConfig::new(&host, user, password, database, name, name).with_port(options.get_port());
    settings.tls = TlsConfig {
        mode,
        ca_pem_path: file("sslrootcert"),
        client_cert_pem_path: file("sslcert"),
        client_key_pem_path: file("sslkey"),
        // Without it the client would not check a certificate that names an IP address.
        sni_hostname: Some(host),
    };
    (settings.status_interval, settings.idle_wakeup_interval) = (Duration::from_secs(1), Duration::from_secs(1));
    // Each event may hold a whole row, which we do not read.
    settings.buffer_events = 32;
    settings
}
