//! Flows and their versions.

mod fields;
mod linking;
mod load;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use config::Config;
use model::{
    access::Caller,
    document::nearest,
    flow::{Checked, Flow, is_name},
    problem::{Problem, ProblemKind},
    search::Fields,
};
use parking_lot::RwLock;
use sqlx::PgPool;

use self::load::Load;
use crate::{NewRecord, Pool, Result};

/// How long a node may go on starting workflows on a version after another node has loaded a newer one.
const CURRENT_FOR: Duration = Duration::from_secs(1);

/// A flow's name and version, and the version of each flow that it includes.
type Link = (String, i32, BTreeMap<String, i32>);

/// The stored flows, read through a cache.
pub struct Flows {
    pool: Pool,
    /// A version never changes.
    versions: RwLock<HashMap<(String, i32), Arc<Flow>>>,
    linked: RwLock<HashMap<Link, Arc<Flow>>>,
    current: RwLock<HashMap<String, (i32, Instant)>>,
    /// Read together with `current`.
    retired: RwLock<HashSet<String>>,
    fields: RwLock<HashMap<String, (Arc<Fields>, Instant)>>,
}

impl Flows {
    pub fn new(pool: &Pool) -> Self {
        let (versions, linked, current, retired, fields) = Default::default();
        Self { pool: pool.clone(), versions, linked, current, retired, fields }
    }

    /// Makes the flow current on every node, and gives its version.
    pub async fn make_current(&self, caller: &Caller, checked: &Checked) -> Result<i32> {
        self.check_links(&[checked]).await?;
        let mut load = Load::begin(&self.pool, &checked.flow.name).await?;
        let (version, _) = load.add(&checked.content).await?;
        load.revive(caller).await?;
        load.commit(caller, version).await?;
        self.retired.write().remove(&checked.flow.name);
        self.note_current(&checked.flow.name, version);
        Ok(version)
    }

    /// Stores a watched flow. Its versions count down from -1, apart from those of a flow of ours with the same name.
    pub async fn add_watched(&self, name: &str, content: &str) -> Result<(i32, Arc<Flow>)> {
        let mut tx = self.pool.begin().await?;
        sqlx::query("select pg_advisory_xact_lock(hashtext('sagadesk.watched'))").execute(&mut *tx).await?;
        let version = sqlx::query_scalar(
            "with seen as (select version from flow_versions where name = $1 and content = $2 and version < 0),
             added as (
                 insert into flow_versions (name, version, content)
                 select $1, (select least(min(version), 0) - 1 from flow_versions where name = $1), $2
                 where not exists (table seen) returning version)
             table seen union all table added",
        );
        let version = version.bind(name).bind(content).fetch_one(&mut *tx).await?;
        tx.commit().await?;
        self.forget_fields(name);
        Ok((version, self.version(name, version).await?))
    }

    /// The named version of a flow of ours, or else its current one.
    pub async fn version_of(&self, name: &str, version: Option<i32>) -> Result<(i32, Arc<Flow>)> {
        let Some(version) = version else { return self.current(name).await };
        let exists = sqlx::query_scalar(
            "select exists (select from flow_versions where name = $1 and version = $2 and version > 0)",
        );
        match exists.bind(name).bind(version).fetch_one(&self.pool).await? {
            true => Ok((version, self.with_current_includes(name, version).await?)),
            false => Err(Problem::not_found(format!("version {version} of the flow {name}")).into()),
        }
    }

    /// A flow's last file becomes current only if it is new. A node that restarts with the folder of an earlier
    /// deploy must not take every node back to it.
    pub async fn load_configured_flows(&self, config: &Config) -> Result<()> {
        self.check_links(&config.flow_files.iter().collect::<Vec<_>>()).await?;
        let mut contents: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Checked { flow, content, .. } in &config.flow_files {
            contents.entry(&flow.name).or_default().push(content);
        }
        for (flow, contents) in contents {
            let mut load = Load::begin(&self.pool, flow).await?;
            let (mut version, mut is_new) = (0, false);
            for content in contents {
                (version, is_new) = load.add(content).await?;
            }
            let current = if is_new { version } else { load.current };
            load.commit(&Caller::command_line(), current).await?;
            self.forget_fields(flow);
            if current == version {
                tracing::info!(flow, version, "loaded");
            } else {
                tracing::warn!(
                    flow,
                    version,
                    current,
                    "this file was loaded before, and another version is current; `sagadesk flow load` goes back to it"
                );
            }
        }
        Ok(())
    }

    fn note_current(&self, name: &str, version: i32) {
        self.current.write().insert(name.to_owned(), (version, Instant::now()));
        self.forget_fields(name);
    }

    /// The version that new workflows start on, with its number. The flows that it includes are linked in.
    pub async fn current(&self, name: &str) -> Result<(i32, Arc<Flow>)> {
        let version = self.current_version(name).await?;
        Ok((version, self.with_current_includes(name, version).await?))
    }

    /// Whether the flow took no more starts when [`Flows::current`] last read it.
    pub fn is_retired(&self, name: &str) -> bool {
        self.retired.read().contains(name)
    }

    async fn current_version(&self, name: &str) -> Result<i32> {
        let cached = self.current.read().get(name).copied().filter(|(_, read_at)| read_at.elapsed() < CURRENT_FOR);
        Ok(match cached {
            Some((version, _)) => version,
            None => {
                let asked_at = Instant::now();
                let all: Vec<(String, i32, bool)> =
                    sqlx::query_as("select name, version, is_retired from flows").fetch_all(&self.pool).await?;
                let Some(&(_, version, _)) = all.iter().find(|(known, ..)| known == name) else {
                    return Err(unknown_flow(name, all.iter().map(|(known, ..)| known.as_str())).into());
                };
                *self.retired.write() =
                    all.into_iter().filter(|(.., is_retired)| *is_retired).map(|(name, ..)| name).collect();
                let mut current = self.current.write();
                let entry = current.entry(name.to_owned()).or_insert((version, asked_at));
                // A version that this node stored while we were asking is the newer.
                if entry.1 < asked_at {
                    *entry = (version, asked_at);
                }
                entry.0
            }
        })
    }

    /// One version of a flow, ours or watched, without the flows that it includes.
    pub async fn version(&self, name: &str, version: i32) -> Result<Arc<Flow>> {
        let id = (name.to_owned(), version);
        if let Some(flow) = self.versions.read().get(&id) {
            return Ok(flow.clone());
        }
        let query = sqlx::query_scalar("select content from flow_versions where name = $1 and version = $2");
        let content: String = query.bind(name).bind(version).fetch_one(&self.pool).await?;
        let flow = Arc::new(Flow::from_content(&content)?);
        self.versions.write().insert(id, flow.clone());
        Ok(flow)
    }

    /// The current version of our flow of this name, and then the latest of a watched one. Either may be missing.
    pub async fn latest(&self, name: &str) -> Result<Vec<Arc<Flow>>> {
        let query = sqlx::query_as(
            "select (select version from flows where name = $1), (select min(version) from flow_versions where name = $1 and version < 0)",
        );
        let (own, watched): (Option<i32>, Option<i32>) = query.bind(name).fetch_one(&self.pool).await?;
        let mut latest = Vec::new();
        if let Some(version) = own {
            latest.push(self.with_current_includes(name, version).await?);
        }
        if let Some(version) = watched {
            latest.push(self.version(name, version).await?);
        }
        Ok(latest)
    }

    /// The names of all flows, ours and watched.
    pub async fn names(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("select distinct name from flow_versions order by name").fetch_all(&self.pool).await?)
    }
}

fn unknown_flow<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    let remedy = match is_name(name).then(|| nearest(name, known)).flatten() {
        Some(meant) => format!("Did you mean {meant:?}?"),
        None => "Put it in the flows folder, or load it with PUT /api/v1/flows/{name}.".to_owned(),
    };
    Problem::new(ProblemKind::NotFound, format!("There is no flow {:?}. {remedy}", model::text::clip(name, 80)))
}

/// Makes the flow current with no running node, and gives its version.
pub async fn load_flow(pool: PgPool, checked: &Checked) -> Result<i32> {
    Flows::new(&pool.into()).make_current(&Caller::command_line(), checked).await
}

/// Has every node refuse starts of the flow, within a second. Gives the number of its workflows that are still open.
pub async fn retire_flow(pool: PgPool, name: &str) -> Result<i64> {
    let flows = Flows::new(&pool.into());
    flows.current_version(name).await?;
    let mut tx = flows.pool.begin().await?;
    let retire = sqlx::query("update flows set is_retired = true where name = $1 and not is_retired");
    if retire.bind(name).execute(&mut *tx).await?.rows_affected() > 0 {
        NewRecord::new(&Caller::command_line(), "retire_flow", format!("flow {name}")).commit_with(tx).await?;
    }
    let open = sqlx::query_scalar("select count(*) from open_workflows where flow_name = $1 and not is_branch(id)");
    Ok(open.bind(name).fetch_one(&flows.pool).await?)
}
