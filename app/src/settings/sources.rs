//! Whether each thing that is read in a source answers.

use leptos::prelude::*;
use model::time::Time;
use serde::{Deserialize, Serialize};

use crate::{
    clock::Moment,
    components::{Glyph, Icon, Table},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    source: String,
    what: What,
    read_at: Option<Time>,
    down: Option<String>,
    unfit: Option<String>,
    advice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum What {
    Outbox,
    Keys,
    Flow(String),
}

#[cfg(feature = "ssr")]
pub async fn parts(desk: &desk::Desk, caller: &model::access::Caller) -> store::Result<Vec<Part>> {
    let part = |source, what, read_at, down, unfit, advice| Part { source, what, read_at, down, unfit, advice };
    let (outboxes, keys, watches) =
        (desk.messages.outboxes(caller).await?, desk.keys.tables(caller).await?, desk.watches.list(caller).await?);
    let outboxes =
        outboxes.into_iter().map(|it| part(it.source, What::Outbox, it.measured_at, it.down, it.unfit, None));
    let keys = keys.into_iter().map(|it| part(it.source, What::Keys, it.measured_at, it.down, it.unfit, None));
    let watches =
        watches.into_iter().map(|it| part(it.source, What::Flow(it.flow), it.looked_at, it.down, it.unfit, it.advice));
    let mut parts: Vec<_> = outboxes.chain(keys).chain(watches).collect();
    parts.sort_by(|one, other| one.source.cmp(&other.source));
    Ok(parts)
}

pub fn sources(parts: Vec<Part>) -> impl IntoView {
    let rows = match parts.is_empty() {
        true => view! { <p class="quiet">{t!("sources-none")}</p> }.into_any(),
        false => view! { <Table columns=&["source", "what", "status", "last-read"]>{parts.into_iter().map(row).collect_view()}</Table> }.into_any(),
    };
    view! { <section class="card stack" aria-label=t!("settings-sources")><h2>{t!("settings-sources")}</h2>{rows}</section> }
}

fn row(Part { source, what, read_at, down, unfit, advice }: Part) -> impl IntoView {
    let what = match what {
        What::Outbox => t!("nav-outbox"),
        What::Keys => t!("nav-idempotency"),
        What::Flow(flow) => t!("source-flow", flow = flow),
    };
    let (tone, glyph, state) = match (&down, read_at) {
        (Some(_), _) => ("bad", Glyph::Cross, t!("source-down")),
        _ if unfit.is_some() => ("bad", Glyph::Warning, t!("source-unfit")),
        (None, None) => ("quiet", Glyph::Pending, t!("source-unmeasured")),
        (None, Some(_)) => ("good", Glyph::Check, t!("source-up")),
    };
    view! {
        <tr>
            <td class="name"><b>{source}</b></td>
            <td>{what}</td>
            <td class="wide"><span class=format!("pill {tone}")><Icon glyph />{state}</span> " " <span class="quiet">{down.or(unfit).or(advice)}</span></td>
            <td>{read_at.map(|at| view! { <Moment at /> })}</td>
        </tr>
    }
}
