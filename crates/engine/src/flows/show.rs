//! Flows as people see them, and which version a workflow can move to.

use std::sync::Arc;

use model::{
    access::{Caller, Right},
    action::{Action, WhyNot},
    flow::Flow,
    json::{Json, Path},
    problem::Problem,
    time::Time,
    view::{FlowView, VersionView},
};

use crate::{Engine, Result, workflows::Stored};

/// Older versions are listed only while workflows are on them.
const LATEST: i32 = 20;

impl Engine {
    pub async fn flows(&self, caller: &Caller) -> Result<Vec<FlowView>> {
        caller.require(Right::Read)?;
        let mut views = Vec::new();
        for name in
            sqlx::query_scalar::<_, String>("select name from flows order by name").fetch_all(&self.pool).await?
        {
            views.push(self.flow_view(caller, &name, None).await?);
        }
        Ok(views)
    }

    /// With the steps of `version`, or else of the current one.
    pub async fn flow_view(&self, caller: &Caller, name: &str, version: Option<i32>) -> Result<FlowView> {
        caller.require(Right::Read)?;
        let (current, current_flow) = self.current_flow(name).await?;
        let (version, flow) = self.version_of(name, version).await?;
        let query = sqlx::query_as(
            "with open as (
                 select version, count(*) from open_workflows join workflows using (id) where flow = $1 group by 1),
             versions as (
                 select version, created_at, coalesce(count, 0) as open, content, lag(content) over (order by version) as before,
                        row_number() over (order by version desc) as place
                 from flow_versions left join open using (version) where name = $1 and version > 0)
             select version, created_at, open, content, before from versions
             where place <= $2 or open > 0 or version = any($3) order by version desc",
        );
        let rows: Vec<(i32, Time, i64, String, Option<String>)> =
            query.bind(name).bind(LATEST).bind([current, version]).fetch_all(&self.pool).await?;
        let mut versions = Vec::new();
        for (version, created_at, open, content, before) in rows {
            let changes = match before {
                Some(before) => by_step_name(&before)?.changes_to(&by_step_name(&content)?),
                None => Vec::new(),
            };
            let is_movable = version != current && self.flow(name, version).await?.has_same_steps(&current_flow);
            versions.push(VersionView { version, created_at, open, is_movable, changes });
        }
        let (title, steps, failure_paths) = (flow.title(), flow.plan(), flow.failure_paths().len());
        Ok(FlowView { name: name.to_owned(), title, current, version, steps, failure_paths, versions })
    }

    async fn version_of(&self, name: &str, version: Option<i32>) -> Result<(i32, Arc<Flow>)> {
        let Some(version) = version else { return self.current_flow(name).await };
        let exists = sqlx::query_scalar(
            "select exists (select from flow_versions where name = $1 and version = $2 and version > 0)",
        );
        match exists.bind(name).bind(version).fetch_one(&self.pool).await? {
            true => Ok((version, self.flow(name, version).await?)),
            false => Err(Problem::not_found(format!("version {version} of the flow {name}")).into()),
        }
    }

    /// The named version, or else the current one, if the workflow can move there.
    pub(crate) async fn destination(
        &self,
        stored: &Stored,
        version: Option<i32>,
    ) -> Result<Result<(i32, Arc<Flow>), WhyNot>> {
        if let Err(why) = self.allows(stored, Action::Move) {
            return Ok(Err(why));
        }
        let (version, flow) = self.version_of(&stored.workflow.flow.name, version).await?;
        let fits = version != stored.header.version && flow.has_same_steps(&stored.workflow.flow);
        Ok(fits.then_some((version, flow)).ok_or(WhyNot::NoOtherVersion))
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
