//! The money at stake, wherever it is shown.

use model::{
    access::Role,
    action::Action,
    money::Totals,
    status::Status,
    view::{BulkRequest, CaseFilter, Dashboard, DashboardFilter, Queue, WorkflowFilter},
};

use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow};

const AMOUNT: &str = "amount: { value: $.total, currency: $.currency }\n";

pub fn written(totals: &Totals) -> (String, i64) {
    let sums: Vec<String> = totals.sums.iter().map(|sum| format!("{} {}", sum.value, sum.currency)).collect();
    (sums.join(", "), totals.without_amount)
}

async fn queue(rig: &Rig) -> Queue {
    rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap()
}

async fn dashboard(rig: &Rig) -> Dashboard {
    rig.engine.desk.dashboard.figures(&caller(Role::Support), &DashboardFilter::default()).await.unwrap()
}

#[tokio::test]
async fn sums_are_exact_for_each_currency_and_follow_a_fix() {
    let rig = Rig::new(&format!("{AMOUNT}{}", flow(&["pay, on_refusal: fix, retry: { first: 1h }"]))).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let payloads = [
        r#"{"total": 0.1, "currency": "USD"}"#,
        r#"{"total": "0.2", "currency": "usd"}"#,
        r#"{"total": 9007199254740993, "currency": "KRW"}"#,
        r#"{"total": 2, "currency": "KRW"}"#,
        r#"{"total": "soon", "currency": "KRW"}"#,
    ];
    let mut views = Vec::new();
    for (key, payload) in payloads.into_iter().enumerate() {
        views.push(rig.until(rig.start(&key.to_string(), payload).await, Status::Blocked).await);
    }
    // One has a case, and the rest are not yet late.
    let paused = rig.act(&views[3], Action::Pause).await;
    let all = ("9007199254740995 KRW, 0.3 USD".to_owned(), 1);
    let shown = queue(&rig).await;
    assert_eq!([written(&shown.at_stake), written(&shown.groups[0].at_stake)], [all.clone(), all.clone()]);
    assert_eq!(written(&dashboard(&rig).await.at_stake), all);

    let request = serde_json::json!({ "action": "retry", "filter": {} });
    let request: BulkRequest = serde_json::from_value(request).unwrap();
    let preview = rig.engine.desk.bulk.preview(&caller(Role::Operator), &request).await.unwrap();
    assert_eq!(
        written(&preview.at_stake),
        ("9007199254740993 KRW, 0.3 USD".to_owned(), 1),
        "the paused one is left out"
    );

    rig.fix(&paused, r#"{"total": 1.5, "currency": "USD"}"#).await.unwrap();
    rig.fix(&views[4], r#"{"total": 7}"#).await.unwrap();
    assert_eq!(written(&dashboard(&rig).await.at_stake), ("9007199254741000 KRW, 1.8 USD".to_owned(), 0));
    assert_eq!(rig.engine.desk.amounts.of(paused.id).await.unwrap().unwrap().number(), "1.50");
}

#[tokio::test]
async fn an_amount_that_a_step_saves_counts_from_then_on() {
    let steps = ["price, run: { call: POST shop/price, save: { total: $.cents } }", "pay"];
    let rig =
        Rig::new(&format!("amount: {{ value: $.total, currency: EUR, minor_units: true }}\n{}", flow(&steps))).await;
    rig.service.on("/price", [Answer::ok().body(r#"{"cents": 1250}"#)]);
    rig.service.on("/pay", [Answer::status(402)]);
    rig.until(rig.start("1", "{}").await, Status::Compensated).await;
    assert_eq!(written(&dashboard(&rig).await.lost), ("12.5 EUR".to_owned(), 0));
}

#[tokio::test]
async fn an_amount_that_becomes_private_leaves_every_list_and_sum() {
    let steps = flow(&["pay, run: 'POST shop/{path}', retry: { first: 1h }"]);
    let rig = Rig::new(&format!("{AMOUNT}{steps}")).await;
    rig.service.on("/down", [Answer::status(503)]);
    rig.service.on("/no", [Answer::status(402)]);
    let payload = |path: &str| format!(r#"{{"total": 7654321, "currency": "KRW", "path": "{path}"}}"#);
    let id = rig.until(rig.start("1", &payload("down")).await, Status::Blocked).await.id;
    rig.until(rig.start("2", &payload("no")).await, Status::Compensated).await;
    let (desk, support) = (&rig.engine.desk, caller(Role::Support));
    let seen = async || {
        let board = dashboard(&rig).await;
        let cause = desk.causes.show(&support, &board.losses[0].id, &Default::default()).await.unwrap();
        let list = desk.search.list(&support, &WorkflowFilter::default()).await.unwrap();
        let page = desk.workflows.show(&support, id).await.unwrap();
        let all = serde_json::json!([queue(&rig).await, board, cause, list, page, desk.amounts.of(id).await.unwrap()]);
        all.as_array().unwrap().iter().map(|part| part.to_string().contains("7654321")).collect::<Vec<_>>()
    };
    assert_eq!(seen().await, [true; 6]);

    rig.load(&format!("private: [total]\n{steps}")).await;
    assert_eq!(seen().await, [false; 6]);
    assert_eq!(
        rig.view(id).await.situation.unwrap().context.amount.unwrap().number(),
        "7654321",
        "an operator's page has it"
    );
}

#[tokio::test]
async fn erasing_and_retention_take_an_amount_and_a_compensation_away() {
    let rig = Rig::new(&format!("{AMOUNT}{}", flow(&["pay"]))).await;
    rig.service.on("/pay", [Answer::status(402).body("No funds at marzipan bank")]);
    let erased = rig.until(rig.start("1", r#"{"total": 30, "currency": "KRW"}"#).await, Status::Compensated).await.id;
    rig.until(rig.start("2", r#"{"total": 12, "currency": "KRW"}"#).await, Status::Compensated).await;
    rig.engine.desk.cases.add_note(&caller(Role::Support), erased, "They called", true).await.unwrap();
    rig.database.until_some_row("select from causes where cause like '%marzipan%'").await;

    rig.engine.desk.actions.erase(&caller(Role::Admin), erased, "They asked").await.unwrap();
    let left = "select count(*) from (select amount from workflows union all select amount from cases
                union all select amount from compensations) as amounts where amount = 30";
    assert_eq!(rig.database.count(left).await, 0);
    assert_eq!(rig.database.count("select count(*) from causes where cause like '%marzipan%'").await, 0);
    assert_eq!(written(&dashboard(&rig).await.lost), ("12 KRW".to_owned(), 1));

    let _node = rig.another_node(&format!("{CONFIG}keep_for: 1s")).await;
    rig.database.until_some_row("select from compensations having count(*) = 1").await;
    assert_eq!(dashboard(&rig).await.compensated, 2, "the figures stay");
}

#[tokio::test]
async fn a_watched_flow_has_an_amount() {
    let tables = crate::harness::Database::create().await;
    tables
        .execute(
            r#"create table saga (id text primary key, step int, phase text, payload jsonb, last_error text, created_at timestamptz default now());
               insert into saga values ('a', 0, 'stuck', '{"total": 19.99}', 'down'), ('b', 0, 'stuck', '{"total": 0.01}', 'down')"#,
        )
        .await;
    let url = sqlx::ConnectOptions::to_url_lossy(&tables.options());
    let sagas = "{ table: saga, flow: theirs, steps: [pay], amount: { value: $.total, currency: USD } }";
    let rig = Rig::with_config(
        &format!("{CONFIG}sources: {{ team: {{ postgres: '{url}', sagas: [{sagas}] }} }}"),
        &flow(&["pay"]),
    )
    .await;
    let until = async |sum: &str| {
        eventually(async || {
            Some(written(&queue(&rig).await.at_stake)).filter(|it| *it == (sum.to_owned(), 0)).ok_or(sum.to_owned())
        })
        .await
    };
    until("20 USD").await;
    tables.execute(r#"update saga set payload = '{"total": 5.01}' where id = 'b'"#).await;
    until("25 USD").await;
}
