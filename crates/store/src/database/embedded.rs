//! A private PostgreSQL cluster in the data directory.
//!
//! Every sagadesk process that uses the cluster holds a shared lock. The first starts it and the last stops it, so
//! `token create` works beside a server or without one, and a cluster that outlived a `kill -9` is picked up again.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            fs::{DirBuilderExt, MetadataExt},
            net::UnixStream,
        },
    },
    path::{Path, PathBuf},
};

use nix::{
    fcntl::{self, OFlag},
    sys::stat::Mode,
    unistd::{Uid, User},
};
use sqlx::postgres::PgConnectOptions;

use super::programs::Programs;

const SETTINGS: &str = "-p 5432 -c listen_addresses= -c unix_socket_permissions=0700 -c fsync=on -c max_connections=200 \
    -c shared_buffers=512MB -c max_wal_size=4GB -c checkpoint_timeout=15min -c autovacuum_naptime=10s \
    -c random_page_cost=1.1 -c work_mem=16MB -c jit=off -c max_parallel_workers_per_gather=0";
/// The setting that change data capture needs. It makes every update write more, so it is not the default.
pub const LOGICAL_WAL: &str = "-c wal_level=logical";

/// Stops the cluster when dropped, unless another process is using it.
pub struct Embedded {
    directory: PathBuf,
    cluster: Handle,
    programs: Programs,
    settings: String,
    in_use: File,
}

/// A folder, by a path that is short and needs no right to enter the folders above it.
///
/// On Linux that is an inherited descriptor under `/proc`. So the data directory may lie in root's home, which the
/// unprivileged user cannot enter, and deeper than the hundred bytes that a socket's path holds.
struct Handle {
    path: String,
    _descriptor: OwnedFd,
}

impl Handle {
    fn open(folder: &Path) -> io::Result<Self> {
        let descriptor = fcntl::open(folder, OFlag::O_RDONLY | OFlag::O_DIRECTORY, Mode::empty())?;
        let path = match cfg!(target_os = "linux") {
            true => format!("/proc/self/fd/{}", descriptor.as_raw_fd()),
            false => folder.canonicalize()?.display().to_string(),
        };
        Ok(Self { path, _descriptor: descriptor })
    }
}

impl Embedded {
    /// Creates and starts the cluster as needed. `settings` are further options for `postgres`.
    pub fn open(directory: &Path, settings: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let turn = take_turn(directory)?;
        let folder = directory.join("postgres");
        let major = fs::read_to_string(folder.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let programs = Programs::find(major, unprivileged_user(&folder)?).map_err(io::Error::other)?;
        if !folder.exists() {
            tracing::info!(directory = %directory.display(), "creating the embedded database");
            create(&folder, &programs)?;
        }
        let in_use = File::create(directory.join("in-use.lock"))?;
        in_use.lock_shared()?;
        let (directory, settings) = (directory.to_owned(), settings.to_owned());
        let embedded = Self { directory, cluster: Handle::open(&folder)?, programs, settings, in_use };
        drop(turn);
        embedded.start_if_stopped()?;
        Ok(embedded)
    }

    /// Starts the cluster, and returns whether it had stopped, as it does when its disk is full.
    pub fn start_if_stopped(&self) -> io::Result<bool> {
        let _turn = take_turn(&self.directory)?;
        let folder = self.directory.join("postgres");
        let path = &self.cluster.path;
        if UnixStream::connect(format!("{path}/.s.PGSQL.5432")).is_ok() {
            return Ok(false);
        }
        // A cluster that has a slot cannot start at a lower level, whichever command opens it.
        let level = if fs::read_dir(folder.join("pg_replslot"))?.next().is_some() { LOGICAL_WAL } else { "" };
        let log = format!("{path}/server.log");
        let options = format!("{SETTINGS} {level} -k '{path}' {}", self.settings);
        let started =
            self.programs.run("pg_ctl", &["start", "-w", "-t", "600", "-D", path, "-l", &log, "-o", &options]);
        let explain = |error| io::Error::other(format!("{error}\nIts log is {}.", folder.join("server.log").display()));
        started.map(|_| true).map_err(explain)
    }

    /// How to connect to it.
    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.cluster.path)
            .port(5432)
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
            .username("sagadesk")
            .database("postgres")
    }

    fn stop_if_last(&self) -> io::Result<()> {
        let _turn = take_turn(&self.directory)?;
        self.in_use.unlock()?;
        if self.in_use.try_lock().is_ok() {
            let stopped = self.programs.run("pg_ctl", &["stop", "-w", "-m", "fast", "-D", &self.cluster.path]);
            self.in_use.unlock()?;
            stopped.map_err(io::Error::other)?;
        }
        Ok(())
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        if let Err(error) = self.stop_if_last() {
            tracing::warn!(%error, "the embedded database was not stopped");
        }
    }
}

/// One process at a time starts or stops the cluster.
fn take_turn(directory: &Path) -> io::Result<File> {
    let file = File::create(directory.join("turn.lock"))?;
    file.lock()?;
    Ok(file)
}

/// For root: the cluster's owner, or for a new cluster `postgres` or `nobody`.
fn unprivileged_user(cluster: &Path) -> io::Result<Option<User>> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    let user = match fs::metadata(cluster) {
        Ok(existing) => User::from_uid(existing.uid().into())?,
        Err(_) => User::from_name("postgres")?.or(User::from_name("nobody")?),
    };
    let missing = || io::Error::other("PostgreSQL will not run as root. Give the `postgres` folder to another user.");
    user.filter(|user| !user.uid.is_root()).map(Some).ok_or_else(missing)
}

/// Builds the cluster beside its place, so that a crash halfway leaves nothing that looks like one.
fn create(folder: &Path, programs: &Programs) -> io::Result<()> {
    let draft = folder.with_extension("new");
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    DirBuilder::new().mode(0o700).create(&draft)?;
    if let Some(user) = &programs.run_as {
        std::os::unix::fs::chown(&draft, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
    }
    let handle = Handle::open(&draft)?;
    // TlsFiles is safe: the only way in is a socket in a folder that only its owner can enter.
    let arguments =
        ["-D", &handle.path, "-U", "sagadesk", "-E", "UTF8", "--no-locale", "--auth-local=trust", "--auth-host=reject"];
    programs.run("initdb", &arguments).map_err(io::Error::other)?;
    fs::rename(draft, folder)
}
