//! A table of rows, and what stands in its place when there are none.

use leptos::prelude::*;

/// `columns` are the keys of the headings, less their `column-`.
#[component]
pub fn Table(columns: &'static [&'static str], children: Children) -> impl IntoView {
    let heading = |column: &&str| view! { <th>{t!(format!("column-{column}"))}</th> };
    view! {
        <table class="rows">
            <thead><tr>{columns.iter().map(heading).collect_view()}</tr></thead>
            <tbody>{children()}</tbody>
        </table>
    }
}

#[component]
pub fn Empty(title: String, advice: String, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    view! { <section class="card empty"><h2>{title}</h2><p>{advice}</p>{children.map(|children| children())}</section> }
}
