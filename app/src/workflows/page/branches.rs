//! A step's branches, folded under it. Those that need a person come first, and keep the fold open.

use leptos::prelude::*;
use model::{status::Status, view::BranchView};

use super::Story;
use crate::{
    components::{Disclosure, Glyph, Icon, StatusPill, number},
    viewer::{href, viewer},
    words::own,
};

/// The API lists them all.
const SHOWN: usize = 100;

/// Such as "lamp", "Use the coupon" or "reserve[2]".
pub fn branch_name(branch: &BranchView) -> String {
    branch.item.clone().or(branch.title.as_ref().map(own)).unwrap_or_else(|| branch.name.clone())
}

/// The branch that holds the workflow up: one that is stuck, or else one that is failing.
pub fn troubled(story: &Story) -> Option<&BranchView> {
    story.workflow.branches.iter().filter(|it| it.cause.is_some()).min_by_key(|it| it.status != Status::Stuck)
}

/// What is wrong in a branch, such as "“Reserve stock” refused".
pub fn trouble_of(branch: &BranchView) -> Option<String> {
    Some(viewer().language.cause_title(branch.cause.as_ref()?, branch.step_title.as_ref()))
}

pub fn branches(story: &Story, step: &str) -> Option<AnyView> {
    let mut all: Vec<&BranchView> = story.workflow.branches.iter().filter(|branch| branch.step == step).collect();
    let troubles = all.iter().filter(|branch| branch.cause.is_some()).count();
    all.sort_by_key(|branch| (branch.cause.is_none(), branch.is_done));
    let rows = all.iter().take(SHOWN).map(|branch| row(branch)).collect_view();
    let more = (all.len() > SHOWN)
        .then(|| view! { <li class="quiet">{t!("branches-more", count = number((all.len() - SHOWN) as i64))}</li> });
    let summary = t!("branches-summary", count = number(all.len() as i64), troubles = troubles);
    let (name, is_open) = (format!("{} {step} branches", story.workflow.id), troubles > 0);
    let fold = || view! { <Disclosure name class="branches" is_open><summary>{summary}</summary><ul>{rows}{more}</ul></Disclosure> };
    (!all.is_empty()).then(|| fold().into_any())
}

fn row(branch: &BranchView) -> AnyView {
    let pill = match branch.status {
        Status::Running if branch.is_done => {
            view! { <span class="pill good"><Icon glyph=Glyph::Check />{t!("branch-done")}</span> }.into_any()
        }
        status => view! { <StatusPill status /> }.into_any(),
    };
    let detail = branch.cause.as_ref().map(|cause| viewer().language.cause_detail(cause)).filter(|it| !it.is_empty());
    let trouble: Vec<String> = trouble_of(branch).into_iter().chain(detail).collect();
    view! {
        <li>
            <a href=href(&format!("/workflows/{}", branch.id))>{branch_name(branch)}</a>
            {branch.item.as_ref().map(|_| view! { <span class="quiet">{branch.name.clone()}</span> })}
            {pill}
            {(!trouble.is_empty()).then(|| view! { <p>{trouble.join(" · ")}</p> })}
        </li>
    }
    .into_any()
}
