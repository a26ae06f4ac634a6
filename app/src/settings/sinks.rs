//! The sinks, each with a button that sends it a test notice.

use leptos::prelude::*;
use model::view::SinkState;

use crate::{
    clock::Moment,
    components::{Form, Glyph, Hidden, Icon, Table},
};

pub fn sinks(sinks: Vec<SinkState>) -> impl IntoView {
    let rows = match sinks.is_empty() {
        true => view! { <p class="quiet">{t!("sinks-none")}</p> }.into_any(),
        false => view! { <Table columns=&["name", "what", "last-test", "action"]>{sinks.into_iter().map(row).collect_view()}</Table> }.into_any(),
    };
    view! { <section class="card stack" aria-label=t!("settings-sinks")><h2>{t!("settings-sinks")}</h2>{rows}</section> }
}

fn row(SinkState { name, kind, tested_at, error }: SinkState) -> impl IntoView {
    let (tone, glyph, state) = match (tested_at, &error) {
        (None, _) => ("quiet", Glyph::Pending, t!("sink-untested")),
        (_, None) => ("good", Glyph::Check, t!("sink-took-it")),
        (_, Some(_)) => ("bad", Glyph::Cross, t!("sink-failed")),
    };
    view! {
        <tr>
            <td class="name"><b>{name.clone()}</b></td>
            <td>{kind}</td>
            <td class="wide">
                <span class=format!("pill {tone}")><Icon glyph />{state}</span> " "
                {tested_at.map(|at| view! { <Moment at /> })} " " <span class="quiet">{error}</span>
            </td>
            <td><Form name="test_sink"><Hidden name="sink" value=name /><button class="button small">{t!("sink-test")}</button></Form></td>
        </tr>
    }
}

#[cfg(feature = "ssr")]
pub async fn test_sink(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.sinks.test(caller, fields.text("sink")).await?;
    Ok(String::new())
}
