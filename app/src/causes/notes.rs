//! What people have written of a cause, for whoever meets it next.

use leptos::prelude::*;
use model::{
    access::Right,
    view::{CauseDetail, CauseNote},
};

use crate::{
    clock::Moment,
    components::{Form, Hidden, inert, page_of, typed},
    viewer::viewer,
};

/// The form is outside what updates, so a half-typed note stays.
#[component]
pub fn Notes(cause: Signal<CauseDetail>) -> impl IntoView {
    let id = StoredValue::new(cause.read_untracked().summary.id.clone());
    let notes = Memo::new(move |_| cause.read().notes.clone());
    let form = viewer().may(Right::Act).then(|| {
        view! {
            <Form name="cause_note" class="stack">
                <Hidden name="id" value=id.get_value() />
                <textarea name="text" rows="3" required maxlength="2000" placeholder=t!("cause-note-hint") aria-label=t!("cause-note-hint")>
                    {inert(typed("text").unwrap_or_default())}
                </textarea>
                <div class="actions"><button class="button small">{t!("note-add")}</button></div>
            </Form>
        }
    });
    let list = move || {
        let all = notes.read();
        let (shown, links) = page_of("notes", all.len());
        view! { {links} <ol class="notes">{all[shown].iter().map(|it| note(id.get_value(), it.clone())).collect_view()}</ol> }
    };
    view! {
        <section class="card stack case">
            <h2>{t!("notes")}</h2>
            {list}
            {move || notes.read().is_empty().then(|| view! { <p class="quiet">{t!("cause-no-notes")}</p> })}
            {form}
        </section>
    }
}

fn note(cause: String, CauseNote { id, at, author, text, may_remove }: CauseNote) -> impl IntoView {
    let remove = may_remove.then(|| {
        view! {
            <Form name="cause_note" class="inline" is_button=true>
                <Hidden name="id" value=cause />
                <button class="plain" name="remove" value=id.to_string()>{t!("cause-note-remove")}</button>
            </Form>
        }
    });
    view! {
        <li>
            <div class="spread"><p><b>{author}</b> " " <Moment at /></p>{remove}</div>
            <p class="typed">{text}</p>
        </li>
    }
}

/// Adds a note, or removes the one that `remove` names.
#[cfg(feature = "ssr")]
pub async fn change_note(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    match fields.find("remove") {
        Some(_) => desk.causes.remove_note(caller, fields.text("id"), fields.parsed("remove")?).await?,
        None => drop(desk.causes.add_note(caller, fields.text("id"), fields.text("text")).await?),
    }
    Ok(String::new())
}
