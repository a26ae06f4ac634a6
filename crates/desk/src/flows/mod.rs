//! Flows as people see them, and loading a new version.

mod figures;

use std::sync::Arc;

use config::Config;
use model::{
    access::{Caller, Right},
    json::{Json, Path},
    limits,
    problem::{Problem, ProblemKind},
    time::Time,
    view::{FlowView, VersionView},
};
use store::{Flows, Pool, Result};

pub(crate) use self::figures::latest_runs;

/// Older versions are listed only while workflows are on them.
const LATEST: i32 = 20;

/// A flow, one of its versions, and how many workflows are open on that.
type OpenCount = (String, i32, i64);

/// The version that a flow was stored as, with any warnings about its file.
#[derive(Debug)]
pub struct FlowVersion {
    pub name: String,
    pub version: i32,
    pub warnings: Vec<String>,
}

/// The flows that sagadesk runs, with their versions.
pub struct FlowVersions {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) flows: Arc<Flows>,
}

impl FlowVersions {
    /// Makes the flow in `file` the current version of `name`.
    pub async fn put(&self, caller: &Caller, name: &str, file: &[u8]) -> Result<FlowVersion> {
        caller.require(Right::Administer)?;
        if file.len() > limits::DOCUMENT_BYTES {
            return Err(Problem::too_large("The flow", "256 KiB").into());
        }
        let invalid = |detail: String| Problem::new(ProblemKind::InvalidFlow, detail);
        let lines = |findings: &[model::document::Finding]| -> Vec<String> {
            findings.iter().map(|finding| format!("line {}: {}", finding.line, finding.message)).collect()
        };
        let checked = self.config.check_flow(file).map_err(|found| invalid(lines(&found).join("\n")))?;
        if checked.flow.name != name {
            let detail =
                format!("The flow is named {:?}, but the path says {name:?}. Make them agree.", checked.flow.name);
            return Err(invalid(detail).into());
        }
        let version = self.flows.make_current(caller, &checked).await?;
        Ok(FlowVersion { name: name.to_owned(), version, warnings: lines(&checked.warnings) })
    }

    /// Every flow of ours, by name.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<FlowView>> {
        caller.require(Right::Read)?;
        let (open, mut views) = (self.count_open(None).await?, Vec::new());
        for name in
            sqlx::query_scalar::<_, String>("select name from flows order by name").fetch_all(&self.pool).await?
        {
            views.push(self.view(&name, None, &open).await?);
        }
        Ok(views)
    }

    /// One flow, with the steps of `version` or else of the current one.
    pub async fn show(&self, caller: &Caller, name: &str, version: Option<i32>) -> Result<FlowView> {
        caller.require(Right::Read)?;
        // A name that no flow has is refused before it reaches a query.
        self.flows.current(name).await?;
        self.view(name, version, &self.count_open(Some(name)).await?).await
    }

    /// The open workflows of one flow or of all, in one pass over them.
    async fn count_open(&self, name: Option<&str>) -> Result<Vec<OpenCount>> {
        let query = sqlx::query_as(
            "select flow_name, flow_version, count(*) from open_workflows
             where flow_name = coalesce($1, flow_name) and not is_branch(id) group by 1, 2",
        );
        Ok(query.persistent(false).bind(name).fetch_all(&self.pool).await?)
    }

    async fn view(&self, name: &str, version: Option<i32>, open: &[OpenCount]) -> Result<FlowView> {
        let open = open.iter().filter(|(flow, ..)| flow == name).map(|&(_, version, count)| (version, count));
        let (open_versions, counts): (Vec<i32>, Vec<i64>) = open.unzip();
        let (current, current_flow) = self.flows.current(name).await?;
        let (version, flow) = self.flows.version_of(name, version).await?;
        let query = sqlx::query_as(
            "with open as (select * from unnest($4::int4[], $5::int8[]) as open(version, count)),
             versions as (
                 select version, created_at, coalesce(count, 0) as open, content, lag(content) over (order by version) as before,
                        row_number() over (order by version desc) as place
                 from flow_versions left join open using (version) where name = $1 and version > 0)
             select version, created_at, open, content, before from versions
             where place <= $2 or open > 0 or version = any($3) order by version desc",
        );
        let rows: Vec<(i32, Time, i64, String, Option<String>)> = query
            .bind(name)
            .bind(LATEST)
            .bind([current, version])
            .bind(open_versions)
            .bind(counts)
            .fetch_all(&self.pool)
            .await?;
        let mut versions = Vec::new();
        for (version, created_at, open, content, before) in rows {
            let changes = match before {
                Some(before) => by_step_name(&before)?.changes_to(&by_step_name(&content)?),
                None => Vec::new(),
            };
            let is_movable = version != current
                && self
                    .flows
                    .version_of(name, Some(version))
                    .await
                    .is_ok_and(|(_, flow)| flow.has_same_steps(&current_flow));
            versions.push(VersionView { version, created_at, open, is_movable, changes });
        }
        let (title, steps, failure_paths) = (flow.title(), flow.plan(), flow.failure_paths().len());
        Ok(FlowView {
            name: name.to_owned(),
            title,
            current,
            is_retired: self.flows.is_retired(name),
            version,
            steps,
            failure_paths,
            versions,
            figures: Vec::new(),
        })
    }
}

/// So that a step put in the middle is one change, and not one to every step after it.
fn by_step_name(content: &str) -> Result<Json> {
    let mut flow = Json::parse(content)?.object().unwrap_or_default();
    let steps = flow.get("steps").and_then(Json::items).unwrap_or_default();
    let names: Vec<String> = steps.iter().filter_map(|step| step.at(&Path::member("name"))?.scalar_text()).collect();
    flow.insert("steps", names.iter().map(String::as_str).zip(steps).collect::<model::json::Object>().into());
    flow.insert("order", Json::of(&names.join(", ")));
    Ok(flow.into())
}
