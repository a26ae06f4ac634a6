//! The workflow page: first a plain answer, then the evidence.

mod answer;
mod axis;
mod branches;
mod cancel;
mod case;
mod context;
mod erase;
mod headline;
mod history;
mod payload;
mod related;
mod signal;
mod timeline;

pub use answer::sentence;
#[cfg(feature = "ssr")]
pub use cancel::cancel;
#[cfg(feature = "ssr")]
pub use case::add_note;
#[cfg(feature = "ssr")]
pub use erase::erase;
pub use history::{change, request_title};
use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::view::{CallView, ServicePause, Situation, WorkflowView};
pub use payload::Document;
#[cfg(feature = "ssr")]
pub use payload::reveal;
use serde::{Deserialize, Serialize};
#[cfg(feature = "ssr")]
pub use signal::send_signal;

use super::actions::{ActionBar, ActionDialog, ApprovalCard};
use crate::{
    clock::{age, moment, now},
    components::{Outcome, StatusPill, live_page, money},
    viewer::{href, parameter},
    visit::Failed,
    words::own,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Story {
    /// Without its payload, which may be a megabyte.
    pub workflow: WorkflowView,
    pub situation: Situation,
    pub payload: Document,
    /// What a fix would change, for a viewer who may make one.
    pub to_fix: Document,
    pub assignees: Vec<String>,
    /// The pause of a service, or of everything, that its call or wait is waiting for.
    pub pause: Option<ServicePause>,
}

impl Story {
    pub fn name(&self) -> String {
        let (title, key) = (own(&self.situation.title), &self.workflow.key);
        match self.situation.branch.as_deref().filter(|name| name.ends_with(']')) {
            Some(item) => format!("{title} {key} · {item}"),
            None => format!("{title} {key}"),
        }
    }

    /// Whether it is waiting for the branches of its current step.
    pub fn is_at_fork(&self) -> bool {
        self.current().is_some_and(|call| call.kind.is_fork() && call.started_at.is_some() && call.ended_at.is_none())
    }

    pub fn path(&self) -> String {
        format!("/workflows/{}", self.workflow.id)
    }

    pub fn on_temporal(&self) -> Option<&model::view::TemporalRun> {
        self.situation.watch.as_ref()?.temporal.as_ref()
    }

    pub fn current(&self) -> Option<&CallView> {
        self.situation.calls.get(self.situation.current?)
    }
}

#[server(prefix = "/console", endpoint = "workflow", input = Json)]
async fn read_story(id: String) -> Result<Story, Failed> {
    use model::problem::Problem;
    crate::visit::as_caller(|desk, caller| async move {
        let id = id.parse().map_err(|_| Problem::not_found("such workflow"))?;
        let mut workflow = desk.workflows.show(&caller, id).await?;
        let situation = workflow.situation.take().ok_or_else(|| Problem::not_found("such workflow"))?;
        let payload = Document::of(&std::mem::replace(&mut workflow.payload, model::json::Json::null()));
        let takes_signal = situation.watch.iter().flat_map(|watch| &watch.temporal).any(|it| it.why_no_fix.is_none());
        let to_fix = match workflow.actions.contains(&model::action::Action::Retry) || takes_signal {
            // If the workflow has moved meanwhile, a fix made from this page would be refused as stale anyway.
            true => desk
                .workflows
                .payload_to_fix(&caller, id, workflow.revision)
                .await
                .map_or(payload.clone(), |json| Document::of(&json)),
            false => Document::default(),
        };
        let is_held = situation.watch.is_none() && situation.stop.is_none();
        let call = situation.current.and_then(|current| situation.calls.get(current)).filter(|_| is_held);
        let holds_it = |pause: &ServicePause| {
            call.is_some_and(|call| [&call.service, model::machine::Pause::EVERYTHING].contains(&&*pause.service))
        };
        let pause = desk.services.paused_services(&caller).await?.into_iter().find(holds_it);
        Ok(Story { workflow, situation, payload, to_fix, pause, assignees: desk.cases.assignees(&caller).await? })
    })
    .await
}

#[component]
pub fn WorkflowPage() -> impl IntoView {
    // An action leads to an address with its revision in it, so the page that reports it is read after it.
    let (path, revision) = (use_params_map(), parameter("revision"));
    let key = Memo::new(move |_| (path.read().get("id").unwrap_or_default(), revision.get()));
    related::read_ahead(key);
    live_page(
        key,
        |(id, _)| read_story(id),
        |story| {
            view! {
                <Title text=story.read_untracked().name() />
                <header class="heading">{move || heading(&story.read())}<ActionBar story /><cancel::CancelButton story /></header>
                <Outcome />
                {move || story.read().situation.is_out_of_date.then(|| view! { <p class="note warn" role="status">{t!("out-of-date")}</p> })}
                <ApprovalCard story />
                {move || answer::answer(&story.read())}
                <div class="columns">
                    <div class="stack">
                        {move || timeline::timeline(&story.read())}
                        {move || history::history(&story.read())}
                        <related::Related story />
                    </div>
                    <div class="stack">
                        <Show when=move || story.with(|it| it.workflow.parent.is_none() || it.situation.case.is_some())><case::CaseCard story /></Show>
                        {move || context::links(&story.read())}
                        {move || context::related(&story.read())}
                        {move || payload::payload(&story.read())}
                    </div>
                </div>
                <ActionDialog story />
                <cancel::CancelDialog story />
                <signal::SignalDialog story />
                <erase::EraseDialog story />
                <crate::cases::CaseDialog assignees=Signal::derive(move || story.read().assignees.clone()) name_of_case=Callback::new(move |_| Some(story.read_untracked().name())) />
            }
            .into_any()
        },
    )
}

fn heading(story: &Story) -> impl IntoView + use<> {
    let WorkflowView { started_at, status, version, .. } = story.workflow;
    let (flow, source) = (story.workflow.flow.clone(), story.workflow.source.clone());
    let line = match &story.situation.watch {
        None => "started-line",
        Some(watch) if watch.first_seen => "first-seen-line",
        Some(_) => "watched-line",
    };
    let facts = move || {
        t!(
            line,
            time = moment(started_at),
            age = age(now() - started_at),
            flow = flow.as_str(),
            version = version,
            source = source.as_str()
        )
    };
    view! {
        <div class="title">
            <h1>{story.name()}</h1>
            <StatusPill status />
            {story.situation.context.amount.as_ref().map(|amount| view! { <b class="worth figure">{money(Some(amount))}</b> })}
            <span class="quiet">{facts}</span>
            {story.workflow.parent.map(|parent| view! { <a href=href(&format!("/workflows/{parent}"))>{t!("branch-of")}</a> })}
            {story.on_temporal().map(|it| view! { <span class="quiet">{t!("temporal-run")} " " <code>{it.run.clone()}</code></span> })}
        </div>
    }
}
