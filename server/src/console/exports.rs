//! Lists as files. Each takes the filters of its page, and holds what that page would show to the same person.

use app::{Filters, Language, Visit};
use axum::{
    extract::{Path, State},
    http::{HeaderMap, Uri, header},
    response::{IntoResponse, Response},
};
use model::{
    limits,
    money::Money,
    problem::Problem,
    view::{AuditRecord, Bucket, DashboardFilter, Page, PastCase, QueueRow, WorkflowSummary},
};
use serde::de::DeserializeOwned;

use super::{
    Console, pages,
    spreadsheet::{self, Cell},
};

type Sheet = (&'static [&'static str], Vec<Vec<Cell>>);

pub async fn serve(State(console): State<Console>, Path(file): Path<String>, uri: Uri, headers: HeaderMap) -> Response {
    let language = pages::language(&headers);
    let export = async {
        let visit = console.visit(&headers).await?;
        let zone = visit.zone().await;
        let (columns, mut rows) =
            sheet(&visit, &file, Filters::of_query(uri.query().unwrap_or_default()), language).await?;
        let heading = |(place, column): (usize, &&str)| {
            let name = language.say(column, None);
            let is_time = matches!(rows.first().map(|row| &row[place]), Some(Cell::Time(_)));
            Cell::Text(if is_time { format!("{name} ({zone})") } else { name })
        };
        let headings = columns.iter().enumerate().map(heading).collect();
        rows.insert(0, headings);
        spreadsheet::write(&visit.desk, &zone, rows).await
    };
    match export.await.map_err(Problem::from) {
        Ok(bytes) => {
            let save = [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"sagadesk-{file}\""))];
            ([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], save, bytes).into_response()
        }
        Err(problem) => (pages::status_of(&problem), language.problem(&problem)).into_response(),
    }
}

async fn sheet(visit: &Visit, file: &str, filters: Filters, language: Language) -> store::Result<Sheet> {
    let (desk, caller, now) = (&visit.desk, &visit.caller()?, visit.desk.clock.now());
    Ok(match file {
        "workflows.csv" => {
            let filters = filters.with(&[("limit", "200")]);
            let all = every_page(filters, now, |filter| async move { desk.search.list(caller, &filter).await }).await?;
            (WORKFLOWS, all.into_iter().map(|each| workflow(each, language)).collect())
        }
        "queue.csv" => {
            let all = every_page(filters, now, |filter| async move { desk.cases.list(caller, &filter).await }).await?;
            (QUEUE, all.into_iter().map(|each| queued(each, language)).collect())
        }
        "cases.csv" => {
            let all =
                every_page(filters, now, |filter| async move { desk.dashboard.case_history(caller, &filter).await })
                    .await?;
            (CASES, all.into_iter().map(|each| case(each, language)).collect())
        }
        "audit.csv" => {
            let all = every_page(filters, now, |filter| async move { desk.audit.list(caller, &filter).await }).await?;
            (AUDIT, all.into_iter().map(|each| record(each, language)).collect())
        }
        "dashboard.csv" => {
            let filter = DashboardFilter { zone: Some(visit.zone().await), ..filters.read(now)? };
            (DASHBOARD, desk.dashboard.figures(caller, &filter).await?.buckets.into_iter().map(bucket).collect())
        }
        _ => return Err(Problem::not_found("such export").into()),
    })
}

async fn every_page<K: DeserializeOwned, T, F: Future<Output = store::Result<Page<T>>>>(
    mut filters: Filters,
    now: model::time::Time,
    read: impl Fn(K) -> F,
) -> store::Result<Vec<T>> {
    let mut all = Vec::new();
    loop {
        let filter = filters.read(now)?;
        let Page { items, next, is_cut } = read(filter).await?;
        if is_cut {
            return Err(Problem::too_large("The search", "2,000 matches by a beginning or an ending").into());
        }
        all.extend(items);
        match next {
            Some(_) if all.len() >= limits::EXPORT_ROWS => {
                return Err(Problem::too_large("The export", "50,000 rows").into());
            }
            Some(next) => filters = filters.with(&[("after", &next)]),
            None => return Ok(all),
        }
    }
}

/// An amount as two cells, so that a column can be added up for each currency.
fn amount(money: Option<Money>) -> [Cell; 2] {
    let (value, currency) = money.map(|money| (money.value, money.currency)).unzip();
    [Cell::Decimal(value), currency.into()]
}

const WORKFLOWS: &[&str] = &[
    "column-flow",
    "column-key",
    "column-source",
    "column-status",
    "column-step",
    "column-cause",
    "column-started",
    "column-ended",
    "column-amount",
    "column-currency",
];

fn workflow(it: WorkflowSummary, language: Language) -> Vec<Cell> {
    let (status, step) = (language.say(&format!("status-{}", it.status), None), it.step_title.as_ref());
    let cause = it.cause.as_ref().map(|cause| language.group_line("", Some(cause), step)).into();
    let step = step.map(|step| {
        let (kind, op) = it.cause.as_ref().map(|cause| (cause.kind, cause.op)).unwrap_or_default();
        language.op_title(kind, op, step, None)
    });
    let times = [Some(it.started_at), it.ended_at].map(Cell::Time);
    [it.flow.into(), it.key.into(), it.source.into(), status.into(), step.into(), cause]
        .into_iter()
        .chain(times)
        .chain(amount(it.amount))
        .collect()
}

const QUEUE: &[&str] = &[
    "column-flow",
    "column-key",
    "column-cause",
    "case-owner",
    "case-opened",
    "column-fix-by",
    "column-amount",
    "column-currency",
];

fn queued(
    QueueRow { workflow, message, transaction, case, fix_by, cause_id, .. }: QueueRow,
    language: Language,
) -> Vec<Cell> {
    let (cause, step) = workflow.as_ref().map(|it| (it.cause.as_ref(), it.step_title.as_ref())).unwrap_or_default();
    let cause = language.group_line(&cause_id, cause, step).into();
    let [value, currency] = amount(workflow.as_ref().and_then(|it| it.amount.clone()));
    let (flow, key) = workflow
        .map(|it| (it.flow, it.key))
        .or(message.map(|it| (it.topic, it.key)))
        .or(transaction.map(|it| (it.source, it.gid)))
        .unzip();
    let (owner, opened_at) = case.map(|case| (case.owner, case.opened_at)).unzip();
    vec![
        flow.into(),
        key.into(),
        cause,
        owner.flatten().into(),
        Cell::Time(opened_at),
        Cell::Time(fix_by),
        value,
        currency,
    ]
}

const CASES: &[&str] = &[
    "column-flow",
    "column-key",
    "column-cause",
    "case-owner",
    "case-with",
    "case-opened",
    "column-taken",
    "case-closed",
    "column-amount",
    "column-currency",
];

fn case(it: PastCase, language: Language) -> Vec<Cell> {
    let cause = language.group_line(&it.cause_id, it.cause.as_ref(), it.step_title.as_ref());
    let amount = amount(it.workflow.as_ref().and_then(|workflow| workflow.amount.clone()));
    let (flow, key) = it.workflow.map(|workflow| (workflow.flow, workflow.key)).unzip();
    let texts = [flow.into(), key.or(it.message_id).into(), cause.into(), it.owner.into(), it.team.into()];
    texts.into_iter().chain([Some(it.opened_at), it.taken_at, it.closed_at].map(Cell::Time)).chain(amount).collect()
}

const AUDIT: &[&str] =
    &["column-when", "column-who", "column-action", "column-subject", "field-reason", "column-detail"];

fn record(it: AuditRecord, language: Language) -> Vec<Cell> {
    let (actor, action) = (language.actor_name(&it.actor, it.made_by.as_deref()), language.audit_label(&it.action));
    let detail = it.detail.as_str().to_owned();
    vec![Cell::Time(Some(it.at)), actor.into(), action.into(), it.subject.into(), it.reason.into(), detail.into()]
}

const DASHBOARD: &[&str] = &["column-from", "column-until", "cases-opened", "cases-closed"];

fn bucket(Bucket { since, until, opened, closed }: Bucket) -> Vec<Cell> {
    vec![Cell::Time(Some(since)), Cell::Time(Some(until)), Cell::Number(opened), Cell::Number(closed)]
}
