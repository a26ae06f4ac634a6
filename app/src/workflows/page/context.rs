//! Where to look further: the workflow's cause, the team's own pages, its trace and the workflows related to it.

use leptos::prelude::*;
use model::view::{RelatedWorkflow, TeamLink};

use super::Story;
use crate::{
    clock::Moment,
    components::{CopyButton, StatusPill, money, number},
    viewer::href_with,
    wording::{cause_href, link_to, runbook_link},
};

/// How many others have its cause, with the cause's runbook and history.
pub fn cause(story: &Story) -> Option<AnyView> {
    let context = &story.situation.context;
    let id = context.cause_id.as_deref()?;
    let others = |key: &str, count: i64, list: String| {
        (count > 0).then(|| view! { <a href=list>{t!(key, count = count, shown = number(count))}</a> })
    };
    let line = view! {
        <p class="further">
            {others("others-queued", context.others_queued, href_with("/queue", &[("cause", id), ("snoozed", "any")]))}
            {others("others-compensated", context.others_compensated, href_with("/workflows", &[("compensated_by", id)]))}
            {runbook_link(context.runbook.as_deref())}
            <a href=cause_href(id)>{t!("cause-history")}</a>
        </p>
    };
    Some(line.into_any())
}

pub fn links(story: &Story) -> Option<AnyView> {
    let context = story.situation.context.clone();
    let link = |TeamLink { label, url }| view! { <a href=url target="_blank" rel="external noopener noreferrer">{label} " ↗"</a> };
    let trace = context.trace_id.map(|id| {
        view! { <div><span class="quiet">{t!("trace-id")}</span> " " <CopyButton label=t!("copy") text=id.clone() /><p><code>{id}</code></p></div> }
    });
    (trace.is_some() || !context.links.is_empty()).then(|| {
        let links = context.links.into_iter().map(link).collect_view();
        view! { <section class="card stack links"><h2>{t!("links")}</h2>{links}{trace}</section> }.into_any()
    })
}

pub fn related(story: &Story) -> Option<AnyView> {
    let line = |RelatedWorkflow { workflow, field }: &RelatedWorkflow| {
        let amount = workflow.amount.as_ref().map(|amount| format!(" · {}", money(Some(amount))));
        view! {
            <li>
                <div class="spread">{link_to(workflow)}<StatusPill status=workflow.status /></div>
                <p class="said quiet">{t!("related-by", field = field.to_string())} " · " <Moment at=workflow.started_at />{amount}</p>
            </li>
        }
    };
    let related = &story.situation.context.related;
    (!related.is_empty()).then(|| {
        let lines = related.iter().map(line).collect_view();
        view! { <section class="card stack related-workflows"><h2>{t!("related-workflows")}</h2><ol>{lines}</ol></section> }.into_any()
    })
}
