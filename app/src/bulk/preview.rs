//! The dialog that shows what a bulk action would do, and begins it. It is read once and not kept
//! live: what is confirmed is what was shown.

use leptos::{prelude::*, server_fn::codec::Json};
use model::{
    action::{Action, WhyNot},
    view::{BulkPreview, Handling, USUAL_PACE, WorkflowSummary},
};

use crate::{
    Fields,
    components::{Dialog, ProblemNote, ReasonDialog, StatusPill, money, number, uncounted},
    filters::Filters,
    viewer::{parameters, viewer},
    visit::Failed,
    wording::{handling, name_of},
    words::key,
};

const PACES: [u16; 4] = [1, 10, 50, 200];

#[server(prefix = "/console", endpoint = "bulk_preview", input = Json)]
async fn read_preview(fields: Fields) -> Result<BulkPreview, Failed> {
    crate::visit::as_caller(|desk, caller| async move { desk.bulk.preview(&caller, &request(&desk, &fields)?).await })
        .await
}

/// Opened by `all=ACTION` with `of=CAUSE` or with `on=FLOW VERSION`, or by `ticked=ACTION` and an `id` for each workflow.
#[component]
pub fn BulkDialog(filters: Memo<Filters>) -> impl IntoView {
    let query = parameters();
    let asked = Memo::new(move |_| {
        let query = query.read();
        let action: Action = query.find("all").or(query.find("ticked"))?.parse().ok()?;
        let chosen = match (query.find("of"), query.find("on")) {
            (Some(cause), _) => vec![("filter", filters.read().for_queue().with(&[("cause", cause)]).query())],
            (_, Some(version)) => vec![("on", version.to_owned())],
            _ => query.0.iter().filter(|(name, _)| name == "id").map(|(_, id)| ("workflow", id.clone())).collect(),
        };
        Some((action, [vec![("action", action.to_string())], chosen].concat()))
    });
    let read = async |asked: Option<(Action, Vec<(&'static str, String)>)>| {
        Some(read_preview(Fields(asked?.1.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())).await)
    };
    let preview = Resource::new(move || asked.get(), read);
    let body = move || {
        Suspend::new(async move {
            let preview = preview.await?;
            let ((action, _), close) = (asked.get_untracked()?, filters.read_untracked().link(&[]));
            Some(match preview {
                Ok(preview) => dialog(action, preview, close).into_any(),
                Err(Failed(problem)) => {
                    view! { <Dialog title=t!("not-shown") close><ProblemNote problem /></Dialog> }.into_any()
                }
            })
        })
    };
    view! { <Transition>{body}</Transition> }
}

fn dialog(action: Action, preview: BulkPreview, close: String) -> impl IntoView {
    let BulkPreview { id, count, held_back, at_stake, sample, handling, .. } = preview;
    let fields = vec![("action", action.to_string()), ("preview", id.to_string())];
    let (rest, count) = (count - sample.len(), count - held_back);
    let title = t!(key("bulk", action), count = count, shown = number(count as i64));
    let pace = |pace: u16| {
        let label = t!(
            "bulk-pace",
            pace = pace,
            length = crate::clock::age(chrono::TimeDelta::seconds(count.div_ceil(pace.into()) as i64))
        );
        view! { <option value=pace selected={pace == USUAL_PACE}>{label}</option> }
    };
    let paces = PACES.map(pace);
    let worth = viewer().language.totals(&at_stake).map(|amount| {
        view! { <p><b>{t!("bulk-at-stake", amount = amount)}</b> " " <span class="quiet">{uncounted(&at_stake)}</span></p> }
    });
    view! {
        <ReasonDialog form="bulk" fields title=title.clone() close confirm=title is_grave={action == Action::Compensate}>
            <p>{t!(key("bulk-will", action))}</p>
            {worth}
            {(held_back > 0).then(|| view! { <p class="note warn">{t!("bulk-held-back", count = number(held_back as i64))}</p> })}
            <ul class="sample" tabindex="0" aria-label=t!("nav-workflows")>
                {sample.into_iter().zip(handling).map(line).collect_view()}
                {(rest > 0).then(|| view! { <li class="quiet">{t!("queue-more", count = number(rest as i64))}</li> })}
            </ul>
            <label>{t!("field-pace")}<select name="per_second">{paces}</select></label>
        </ReasonDialog>
    }
}

/// A workflow with why it would be skipped, then its owner with what people have said of it.
type Line = ((WorkflowSummary, Option<WhyNot>), (Option<String>, Handling));

fn line(((workflow, why_not), (owner, said)): Line) -> impl IntoView {
    let skipped = why_not.map(|why| t!("bulk-will-skip", why = t!(key("why-not", why))));
    view! {
        <li>
            {name_of(&workflow)} " " <StatusPill status=workflow.status /> " "
            {workflow.amount.as_ref().map(|amount| view! { <span class="figure">{money(Some(amount))}</span> " " })}
            {owner.map(|owner| view! { <span class="quiet">{t!("case-owner")} ": " {owner} " "</span> })}
            <span class="warn">{skipped}</span>
            {handling(&said)}
        </li>
    }
}

#[cfg(feature = "ssr")]
fn request(desk: &desk::Desk, fields: &Fields) -> Result<model::view::BulkRequest, model::problem::Problem> {
    let chosen = |text: &str| {
        let id = text.parse().map_err(|_| model::problem::Problem::not_found("such workflow"))?;
        Ok(model::view::Chosen { id, revision: None })
    };
    let workflows = fields.0.iter().filter(|(name, _)| name == "workflow").map(|(_, text)| chosen(text));
    Ok(model::view::BulkRequest {
        action: fields.parsed("action")?,
        reason: fields.text("reason").to_owned(),
        workflows: workflows.collect::<Result<_, model::problem::Problem>>()?,
        filter: fields.find("filter").map(|query| Filters::of_query(query).read(desk.clock.now())).transpose()?,
        on_version: fields.text("on").split_once(' ').and_then(|(flow, version)| {
            Some(model::view::OnVersion { flow: flow.to_owned(), version: version.parse().ok()? })
        }),
        preview: fields.find("preview").map(|_| fields.parsed("preview")).transpose()?,
        started_before: None,
        per_second: fields.parsed("per_second").ok(),
    })
}

#[cfg(feature = "ssr")]
pub async fn begin(desk: &desk::Desk, caller: &model::access::Caller, fields: &Fields) -> store::Result<String> {
    Ok(format!("/bulk/{}", desk.bulk.begin(caller, &request(desk, fields)?).await?.id))
}
