//! The workflow's case, or how long until it has one, and its notes.

use leptos::prelude::*;
use model::view::{Case, Note};

use super::Story;
use crate::{
    cases::{Escalation, case_controls, owner_of},
    clock::{Moment, age, now},
    components::{Form, Hidden, inert, page_of, typed},
};

/// The form is outside what updates, so a half-typed note stays.
#[component]
pub fn CaseCard(story: Signal<Story>) -> impl IntoView {
    let id = story.read_untracked().workflow.id.to_string();
    let case = Memo::new(move |_| story.with(|story| (story.situation.case.clone(), story.situation.late_at)));
    let started_at = story.read_untracked().workflow.started_at;
    let state = move || {
        let (case, late_at) = case.get();
        let open = case.clone().filter(|case| case.closed_at.is_none());
        let controls = open.as_ref().filter(|case| !case.actions.is_empty()).map(case_controls);
        view! {
            <h2>{if case.is_some() || late_at.is_some() { t!("case") } else { t!("notes") }}</h2>
            {case.map(facts)}
            {(open.is_some() || late_at.is_some()).then(|| view! { <Escalation case=open late_at started_at /> })}
            {controls.map(|controls| view! { <div class="actions">{controls}</div> })}
        }
    };
    let notes = move || {
        let all = &story.read().situation.notes;
        let (shown, links) = page_of("notes", all.len());
        view! { {links} <ol class="notes">{all[shown].iter().cloned().map(note).collect_view()}</ol> }
    };
    view! {
        <section class="card stack case">
            {state}
            {notes}
            <Form name="note" class="stack">
                <Hidden name="id" value=id />
                <textarea name="text" rows="2" required maxlength="2000" placeholder=t!("note-hint") aria-label=t!("note-hint")>
                    {inert(typed("text").unwrap_or_default())}
                </textarea>
                <div class="actions">
                    <button class="button small">{t!("note-add")}</button>
                    <button class="button small" name="escalate" value="yes" title=t!("note-escalate-about")>{t!("note-escalate")}</button>
                </div>
            </Form>
        </section>
    }
}

fn facts(case: Case) -> impl IntoView {
    let owner = owner_of(&case);
    let Case { opened_at, closed_at, snoozed_until, escalation, .. } = case;
    let team = move || {
        escalation
            .iter()
            .rfind(|level| level.at <= now().max(opened_at))
            .map_or("—".to_owned(), |level| level.team.clone())
    };
    view! {
        <dl class="pairs">
            <dt>{t!("case-owner")}</dt><dd>{owner.unwrap_or_else(|| t!("case-nobody"))}</dd>
            {closed_at.is_none().then(|| view! { <dt>{t!("case-with")}</dt><dd>{team}</dd> })}
            <dt>{t!("case-opened")}</dt><dd><Moment at=opened_at /></dd>
            <dt>{t!("column-open-for")}</dt><dd>{move || age(closed_at.unwrap_or_else(now) - opened_at)}</dd>
            {closed_at.map(|at| view! { <dt>{t!("case-closed")}</dt><dd><Moment at /></dd> })}
            {snoozed_until.map(|at| view! { <dt>{t!("case-snoozed-until")}</dt><dd><Moment at /></dd> })}
        </dl>
    }
}

fn note(Note { at, author, text, is_escalation }: Note) -> impl IntoView {
    view! {
        <li>
            <p><b>{author}</b> " " <Moment at /> " " {is_escalation.then(|| view! { <span class="pill bad">{t!("note-escalated")}</span> })}</p>
            <p class="typed">{text}</p>
        </li>
    }
}

#[cfg(feature = "ssr")]
pub async fn add_note(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.cases.add_note(caller, fields.parsed("id")?, fields.text("text"), fields.find("escalate").is_some()).await?;
    Ok(String::new())
}
