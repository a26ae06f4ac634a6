//! The fields of a fix. Each is sent with the value that it had, so only what the person changed becomes the patch.

use leptos::prelude::*;
use model::{
    json::{Field, FieldKind, Path},
    view::Used,
};

use crate::{
    components::{Hidden, inert, typed},
    words::own,
    workflows::page::Document,
};

#[component]
pub fn FixFields(document: Document, except: Vec<Path>, used: Vec<Used>, guarded: Vec<Path>) -> impl IntoView {
    // A large payload is fixed by a merge patch, which is the same as editing an empty document.
    let (was, advice) = match document.json {
        Some(json) => (json, t!("fix-raw-whole")),
        None => ("{}".to_owned(), t!("fix-raw-patch")),
    };
    let was = typed("json_was").unwrap_or(was);
    let json = typed("json").unwrap_or_else(|| was.clone());
    let is_edited = json != was;
    let fields = document.fields.into_iter().filter(|field| !except.contains(&field.path));
    let rows = fields.map(|field| row(warnings(&field.path, &used, &guarded), field)).collect_view();
    let finished: Vec<String> = used.iter().map(|used| own(&used.step_title)).collect();
    view! {
        {(!finished.is_empty()).then(|| view! { <p class="quiet">{t!("fix-finished", steps = finished.join(", "))}</p> })}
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

/// What to know before changing this field.
fn warnings(field: &Path, used: &[Used], guarded: &[Path]) -> String {
    let has_field = |paths: &[Path]| paths.iter().any(|path| path.overlaps(field));
    let steps: Vec<String> =
        used.iter().filter(|used| has_field(&used.paths)).map(|used| own(&used.step_title)).collect();
    let sent = (!steps.is_empty()).then(|| t!("fix-already-sent", steps = steps.join(", ")));
    let approval = has_field(guarded).then(|| t!("fix-needs-approval"));
    sent.into_iter().chain(approval).collect::<Vec<_>>().join(" ")
}

fn row(warning: String, Field { path, kind, text }: Field) -> AnyView {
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
                {(!warning.is_empty()).then(|| view! { <p class="warn" role="status" hidden=move || !is_changed.get()>{warning}</p> })}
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
        let as_number = format!("number:{path}");
        view! {
            <label>{t!("field-value-of", name = path.to_string())}<input value=typed(&name) name=name required autocomplete="off" /></label>
            <label class="check"><input type="checkbox" checked=typed(&as_number).is_some() name=as_number value="yes" />{t!("field-as-number")}</label>
        }
    };
    paths.into_iter().map(input).collect_view()
}
