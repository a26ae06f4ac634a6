//! The fields of a fix. Each is sent with the value that it had, so only what the person changed becomes the patch.

use leptos::prelude::*;
use model::json::{Field, FieldKind, Path};

use crate::{
    components::inert,
    forms::{Hidden, typed},
    workflows::page::Document,
};

#[component]
pub fn FixFields(document: Document, except: Vec<Path>) -> impl IntoView {
    // A large payload is fixed by a merge patch, which is the same as editing an empty document.
    let (was, advice) = match document.json {
        Some(json) => (json, t!("fix-raw-whole")),
        None => ("{}".to_owned(), t!("fix-raw-patch")),
    };
    let was = typed("json_was").unwrap_or(was);
    let json = typed("json").unwrap_or_else(|| was.clone());
    let is_edited = json != was;
    let rows = document.fields.into_iter().filter(|field| !except.contains(&field.path)).map(row).collect_view();
    view! {
        <div class="fix">
            <table>
                <thead><tr><th>{t!("fix-field")}</th><th>{t!("fix-before")}</th><th>{t!("fix-after")}</th></tr></thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
        <details class="more" open=is_edited>
            <summary>{t!("raw-json")}</summary>
            <Hidden name="json_was" value=was />
            <label>{advice}<textarea name="json" rows="10" spellcheck="false">{inert(json)}</textarea></label>
        </details>
    }
}

fn row(Field { path, kind, text }: Field) -> AnyView {
    let (name, was_name) = (format!("field:{path}"), format!("was:{path}"));
    if kind == FieldKind::ReadOnly {
        return view! { <tr><th scope="row">{path.to_string()}</th><td>{text}</td><td class="quiet">{t!("fix-raw-only")}</td></tr> }.into_any();
    }
    // After a conflict, a field that the person left alone shows what the other person made of it.
    let first = typed(&name).filter(|value| Some(value) != typed(&was_name).as_ref()).unwrap_or_else(|| text.clone());
    let (is_changed, before) = (RwSignal::new(first != text), text.clone());
    view! {
        <tr class:changed=move || is_changed.get()>
            <th scope="row">{path.to_string()}</th>
            <td>{text.clone()}</td>
            <td>
                <Hidden name=was_name value=text />
                <input name=name value=first aria-label=path.to_string() autocomplete="off" spellcheck="false"
                    on:input=move |event| is_changed.set(event_target_value(&event) != before) />
            </td>
        </tr>
    }
    .into_any()
}

/// Values that the payload lacks and the workflow cannot go on without.
#[component]
pub fn NewValues(paths: Vec<Path>) -> impl IntoView {
    let input = |path: Path| {
        let name = format!("new:{path}");
        view! { <label>{t!("field-value-of", name = path.to_string())}<input value=typed(&name) name=name required autocomplete="off" /></label> }
    };
    paths.into_iter().map(input).collect_view()
}
