//! One bulk action: how far it is, and what became of each workflow.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use model::{
    action::Action,
    view::{Bulk, BulkItem, BulkOutcome, BulkResult},
};
use strum::VariantArray;

use crate::{
    clock::moment,
    components::{Meter, Outcome, ReasonDialog, StatusPill, Steady, Table, live_page, number},
    filters::Filters,
    viewer::{href, parameter, viewer},
    visit::Failed,
    wording::link_to,
    words::key,
};

#[server(prefix = "/console", endpoint = "bulk", input = Json)]
async fn read_bulk(id: String, filters: Filters) -> Result<(Filters, Bulk), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let id = id.parse().map_err(|_| model::problem::Problem::not_found("such bulk action"))?;
        let filter = filters.read(desk.clock.now())?;
        Ok((filters, desk.bulk.show(&caller, id, &filter).await?))
    })
    .await
}

#[component]
pub fn BulkPage() -> impl IntoView {
    let path = use_params_map();
    let id = move || path.read().get("id").unwrap_or_default();
    let filters = Filters::of_address(move || format!("/bulk/{}", id()), &["result", "outcome", "after"]);
    live_page(
        Memo::new(move |_| (id(), filters.get())),
        |(id, filters)| read_bulk(id, filters),
        |data| {
            let ((filters, bulk), asked) = (data.get_untracked(), parameter("do"));
            let (id, title, close) = (bulk.id, title(&bulk), filters.link(&[]));
            let cancel = filters.link(&[("do", "cancel")]);
            let may_cancel = Memo::new(move |_| data.with(|(_, bulk)| bulk.waiting > 0 && bulk.cancelled_by.is_none()));
            view! {
            <Title text=title.clone() />
            <header class="heading">
                <h1>{title}</h1>
                <div class="actions">
                    {move || may_cancel.get().then(|| view! { <a class="button" href=cancel.clone()>{t!("bulk-cancel")} "…"</a> })}
                    <a class="button" href=href("/queue")>{t!("bulk-back")}</a>
                </div>
            </header>
            <Outcome />
            {move || data.with(|(filters, bulk)| summary(filters, bulk))}
            <Steady>{move || data.with(|(filters, bulk)| results(filters, bulk))}</Steady>
            {move || (asked.get() == "cancel").then(|| view! {
                <ReasonDialog form="cancel_bulk" fields=vec![("id", id.to_string())] title=t!("bulk-cancel") close=close.clone() confirm=t!("bulk-cancel")>
                    <p>{t!("bulk-will-cancel")}</p>
                </ReasonDialog>
            })}
        }
        .into_any()
        },
    )
}

pub fn title(bulk: &Bulk) -> String {
    t!(key("bulk", bulk.action), count = bulk.total(), shown = number(bulk.total()))
}

pub fn state(bulk: &Bulk) -> String {
    match &bulk.cancelled_by {
        Some(actor) => t!("bulk-cancelled", actor = actor.as_str()),
        None if bulk.waiting == 0 && bulk.pending > 0 => t!("bulk-pending", count = number(bulk.pending)),
        None if bulk.waiting == 0 && bulk.failed_again > 0 => {
            t!("bulk-finished-with-failures", count = number(bulk.failed_again))
        }
        None if bulk.waiting == 0 => t!("bulk-finished"),
        None => t!("bulk-running", left = number(bulk.waiting), pace = bulk.per_second),
    }
}

fn summary(filters: &Filters, bulk: &Bulk) -> impl IntoView + use<> {
    let chip = |result: &str, outcome: &str, label: String, count: i64| {
        let address = filters.link(&[("result", result), ("outcome", outcome)]);
        let is_current = ((filters.get("result"), filters.get("outcome")) == (result, outcome)).then_some("true");
        (count > 0).then(
            || view! { <a class="chip" href=address aria-current=is_current>{label} " " <b>{number(count)}</b></a> },
        )
    };
    let of_outcome =
        |&outcome: &BulkOutcome| chip("", outcome.into(), outcome_name(bulk.action, outcome), bulk.count_of(outcome));
    let of_result = |&result: &BulkResult| chip(result.into(), "", t!(key("result", result)), bulk.count(result));
    // "Carried out" would only repeat the sum of the outcomes, where each is known.
    let is_summed = bulk.done == BulkOutcome::VARIANTS.iter().map(|outcome| bulk.count_of(*outcome)).sum::<i64>();
    let results = BulkResult::VARIANTS.iter().filter(|result| **result != BulkResult::Done || !is_summed);
    let all = chip("", "", t!("filter-all"), bulk.total());
    let each = BulkOutcome::VARIANTS.iter().map(of_outcome).chain(results.map(of_result));
    view! {
        <section class="card stack">
            <div role="status"><h2>{state(bulk)}</h2></div>
            <Meter tone="busy" part={bulk.total() - bulk.waiting - bulk.cancelled} whole=bulk.total() />
            <p class="quiet">{t!("bulk-begun", actor = bulk.actor.as_str(), time = moment(bulk.created_at), reason = bulk.reason.as_str())}</p>
            <nav class="chips" aria-label=t!("column-result")>{all}{each.collect_view()}</nav>
        </section>
    }
}

fn outcome_name(action: Action, outcome: BulkOutcome) -> String {
    t!(key("outcome", outcome), action = action.to_string())
}

fn results(filters: &Filters, bulk: &Bulk) -> impl IntoView + use<> {
    let rows = bulk.items.iter().map(|item| row(bulk.action, item)).collect_view();
    view! {
        <section class="card">
            <Table columns=&["workflow", "result", "status-now"]>{rows}</Table>
            {filters.paging(bulk.next.as_deref())}
        </section>
    }
}

fn row(action: Action, BulkItem { id, workflow, result, outcome, problem }: &BulkItem) -> impl IntoView + use<> {
    let why = problem.as_ref().map(|problem| match problem.kind {
        model::problem::ProblemKind::Stale => t!("bulk-moved-on"),
        model::problem::ProblemKind::NotApplicable => t!(format!("why-not-{}", problem.subject)),
        _ => viewer().language.problem(problem),
    });
    let failing =
        workflow.as_ref().filter(|_| *outcome == Some(BulkOutcome::FailedAgain)).and_then(|it| it.cause.as_ref());
    let why = why.or(failing.map(|cause| viewer().language.cause_detail(cause)));
    let what = outcome.map_or_else(|| t!(key("result", *result)), |outcome| outcome_name(action, outcome));
    view! {
        <tr>
            <td class="name">{workflow.as_ref().map_or_else(|| id.to_string().into_any(), link_to)}</td>
            <td><b>{what}</b> " " <span class="quiet">{why}</span></td>
            <td>{workflow.as_ref().map(|workflow| view! { <StatusPill status=workflow.status /> })}</td>
        </tr>
    }
}

#[cfg(feature = "ssr")]
pub async fn cancel(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    let bulk = desk.bulk.cancel(caller, fields.parsed("id")?, fields.text("reason")).await?;
    Ok(format!("/bulk/{}?done=cancel_bulk", bulk.id))
}
