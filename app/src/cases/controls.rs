//! Taking, assigning, snoozing and closing a case, from whichever page shows it.

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use model::view::{Case, CaseAction};

use crate::{
    components::{Form, Hidden, ReasonDialog},
    viewer::{href, parameter, path_with, viewer},
    words::key,
};

const SNOOZES: [&str; 5] = ["15m", "1h", "4h", "24h", "3d"];

/// The console path of this page, with these parameters in place of those of a case's dialog.
fn here(parameters: &[(&str, &str)]) -> String {
    let location = use_location();
    let (path, query) = (location.pathname.get_untracked(), location.search.get_untracked());
    let kept: Vec<_> = form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| !["case", "do", "done"].contains(&&**name))
        .collect();
    let all: Vec<(&str, &str)> =
        kept.iter().map(|(name, value)| (&**name, &**value)).chain(parameters.iter().copied()).collect();
    path_with(path.strip_prefix(&viewer().prefix).unwrap_or(&path), &all)
}

/// Its owner's name, marked if they can no longer sign in.
pub fn owner_of(case: &Case) -> Option<String> {
    let owner = case.owner.clone()?;
    Some(if case.owner_is_disabled { t!("owner-disabled", name = owner) } else { owner })
}

/// A button for each action on the case that is open to the viewer.
pub fn case_controls(case: &Case) -> impl IntoView + use<> {
    case.actions.iter().map(|&action| case_control(case.id, action, "button small")).collect_view()
}

/// An action that needs no reason takes one click; any other opens a dialog.
pub fn case_control(case: i64, action: CaseAction, class: &'static str) -> AnyView {
    let (label, id) = (t!(key("case-action", action)), case.to_string());
    match action {
        CaseAction::Take | CaseAction::Leave | CaseAction::Wake => view! {
            <Form name="case" is_button=true>
                <Hidden name="id" value=id />
                <button class=class name="action" value=action.to_string()>{label}</button>
            </Form>
        }
        .into_any(),
        _ => {
            let address = href(&here(&[("case", &id), ("do", action.into())]));
            view! { <a class=class href=address data-noscroll>{label} "…"</a> }.into_any()
        }
    }
}

#[component]
pub fn CaseDialog(
    assignees: Signal<Vec<String>>,
    /// What the case of an id is about, such as "Order 1042".
    name_of_case: Callback<i64, Option<String>>,
) -> impl IntoView {
    let (id, asked) = (parameter("case"), parameter("do"));
    move || {
        let (action, id): (CaseAction, String) = (asked.read().parse().ok()?, id.get());
        let option = |value: String, label: String| view! { <option value=value>{label}</option> };
        let choice = match action {
            CaseAction::Assign => Some((
                "to",
                t!("case-assign-to"),
                assignees.get_untracked().into_iter().map(|name| option(name.clone(), name)).collect(),
            )),
            CaseAction::Snooze => Some((
                "for",
                t!("case-snooze-for"),
                Vec::from(SNOOZES.map(|span| option(span.to_owned(), t!(format!("snooze-{span}"))))),
            )),
            CaseAction::Close => None,
            _ => return None,
        };
        let (confirm, back) = (t!(key("case-action", action)), here(&[("done", action.into())]));
        let name = id.parse().ok().and_then(|id| name_of_case.run(id));
        let title = name.map_or(confirm.clone(), |name| format!("{confirm} · {name}"));
        let fields = vec![("id", id), ("action", action.to_string()), ("back", back)];
        Some(untrack(|| {
            view! {
                <ReasonDialog form="case" fields title close=href(&here(&[])) confirm>
                    <p>{t!(key("case-will", action))}</p>
                    {choice.map(|(name, label, options)| view! { <label>{label}<select name=name>{options}</select></label> })}
                </ReasonDialog>
            }
        }))
    }
}

#[cfg(feature = "ssr")]
pub async fn act(desk: &desk::Desk, caller: &model::access::Caller, fields: &crate::Fields) -> store::Result<String> {
    let request = model::view::CaseRequest {
        action: fields.parsed("action")?,
        reason: fields.text("reason").to_owned(),
        to: fields.find("to").map(str::to_owned),
        span: fields.parsed("for").ok(),
    };
    desk.cases.act(caller, fields.parsed("id")?, request).await?;
    Ok(fields.text("back").to_owned())
}
