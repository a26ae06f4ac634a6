//! Working the queue by keyboard. The keys act only while the focus is in its table, and Tab reaches everything anyway.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

/// The keys, each with the key of the words for what it does.
const KEYS: [(&str, &str); 6] = [
    ("↑ ↓", "keys-move"),
    ("→ ←", "keys-fold"),
    ("x", "keys-select"),
    ("t", "keys-take"),
    ("a", "keys-act"),
    ("m", "keys-menu"),
];

/// The line under the table that names the keys. They need scripts.
pub fn legend() -> impl IntoView {
    let is_hydrated = crate::live::live().is_hydrated;
    let keys = KEYS.map(|(keys, does)| view! { <span><kbd>{keys}</kbd> " " {t!(does)}</span> });
    view! { <p class="keys quiet" hidden=move || !is_hydrated.get()>{keys}</p> }
}

/// Does what a key means for the row that has the focus. From the page itself, `j` enters the table.
pub fn on_key(event: ev::KeyboardEvent) {
    let Some(focus) = document().active_element() else { return };
    if event.ctrl_key() || event.meta_key() || event.alt_key() {
        return;
    }
    let done = match focus.closest(".queue tbody tr").ok().flatten() {
        Some(row) => press(&event.key(), &row),
        None if event.key() == "j" && !is_in(&focus, "input, textarea, select, dialog") => {
            visible("stop").first().and_then(|first| first.focus().ok())
        }
        None => None,
    };
    if done.is_some() {
        event.prevent_default();
    }
}

/// Closes every menu but the one whose button was clicked.
pub fn on_click(event: ev::MouseEvent) {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let opened = target.and_then(|target| target.closest("summary").ok()??.parent_element());
    for menu in visible("row-menu").iter().filter(|menu| opened.as_ref() != Some(menu)) {
        let _ = menu.remove_attribute("open");
    }
}

fn press(key: &str, row: &Element) -> Option<()> {
    let group = row.parent_element()?;
    match key {
        "ArrowDown" | "j" => step(row, 1),
        "ArrowUp" | "k" => step(row, -1),
        "ArrowRight" => find(&group, ".fold")?.set_attribute("open", "").ok(),
        "ArrowLeft" => {
            find(&group, ".stop")?.focus().ok()?;
            find(&group, ".fold")?.remove_attribute("open").ok()
        }
        "x" => find(row, "[type=checkbox]").map(|it| it.click()),
        "t" => {
            // The button goes once the case is taken, and the focus would go with it.
            find(row, ".stop")?.focus().ok()?;
            find(row, "[value=take]").map(|it| it.click())
        }
        "a" => find(row, ".main").map(|it| it.click()),
        "m" => {
            find(row, ".row-menu > summary")?.click();
            find(row, ".row-menu[open] .item").or(find(row, ".stop"))?.focus().ok()
        }
        "Escape" => {
            find(row, ".row-menu[open]")?.remove_attribute("open").ok()?;
            find(row, ".stop")?.focus().ok()
        }
        _ => None,
    }
}

/// Moves the focus through the row's menu if that is open, and otherwise through the rows.
fn step(row: &Element, by: isize) -> Option<()> {
    let (stops, here) = match find(row, ".row-menu[open]") {
        Some(menu) => {
            (visible("item").into_iter().filter(|it| menu.contains(Some(it))).collect(), document().active_element()?)
        }
        None => (visible("stop"), find(row, ".stop").or_else(|| find(&row.parent_element()?, ".stop"))?.into()),
    };
    let next = stops.iter().position(|stop| **stop == here).map_or(Some(0), |place| place.checked_add_signed(by));
    next.and_then(|next| stops.get(next)).map_or(Some(()), |next| next.focus().ok())
}

fn is_in(element: &Element, selector: &str) -> bool {
    matches!(element.closest(selector), Ok(Some(_)))
}

fn find(within: &Element, selector: &str) -> Option<HtmlElement> {
    within.query_selector(selector).ok()??.dyn_into().ok()
}

/// The elements of this class that are not in a folded group.
fn visible(class: &str) -> Vec<HtmlElement> {
    let all = document().get_elements_by_class_name(class);
    let elements = (0..all.length()).filter_map(|index| all.item(index)?.dyn_into::<HtmlElement>().ok());
    elements.filter(|element| element.offset_parent().is_some()).collect()
}
