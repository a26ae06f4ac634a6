//! Rules that retry stuck workflows.

use std::path::Path;

use config::Config;
use model::{
    access::Role,
    action::Action,
    ids::WorkflowId,
    status::Status,
    view::{CaseAction, CaseFilter, CaseRequest, CauseDetail, CauseFilter, Ending},
};

use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow};

const GIVES_UP: &str = "ship, on_refusal: fix, fix_within: 50ms";
const AFTER_OUTAGE: &str =
    "rules: [{ name: after-outage, if: { service: shop, recovered: true }, then: retry, per_second: 4 }]";

async fn stuck(rig: &Rig, key: &str) -> WorkflowId {
    rig.until(rig.start(key, "{}").await, Status::Stuck).await.id
}

/// Mends `/ship`, and lets a new order find that out.
async fn recover(rig: &Rig) {
    rig.service.on("/ship", [Answer::ok()]);
    rig.until(rig.start("after", "{}").await, Status::Completed).await;
}

async fn only_cause(rig: &Rig) -> String {
    rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap().groups.remove(0).id
}

async fn until_cause(rig: &Rig, id: &str, holds: impl Fn(&CauseDetail) -> bool) -> CauseDetail {
    eventually(async || {
        let cause = rig.engine.desk.causes.show(&caller(Role::Support), id, &CauseFilter::default()).await.unwrap();
        if holds(&cause) { Ok(cause) } else { Err(format!("{:?} {:?}", cause.rules, cause.summary)) }
    })
    .await
}

/// Long enough for a rule to have had its chance with every workflow that is stuck.
async fn until_rules_have_looked(rig: &Rig) {
    let has_run = "select from jobs where job = 'rules' and ran_at > (select max(stuck_at) from open_workflows) + interval '6 seconds'";
    rig.database.until_some_row(has_run).await;
}

async fn retries(rig: &Rig) -> i64 {
    rig.database.count("select count(*) from audit where action = 'retry' and actor like '% (rule)'").await
}

#[tokio::test]
async fn what_an_outage_left_stuck_is_retried_once_the_service_answers_at_one_pace_for_two_nodes() {
    let config = format!("{CONFIG}{AFTER_OUTAGE}");
    let rig = Rig::with_config(&config, &flow(&[GIVES_UP])).await;
    let _second = rig.another_node(&config).await;
    rig.service.on("/ship", [Answer::status(503)]);
    let mut orders = Vec::new();
    for key in 0..12 {
        orders.push(stuck(&rig, &key.to_string()).await);
    }
    let cause = only_cause(&rig).await;
    until_rules_have_looked(&rig).await;
    assert_eq!(retries(&rig).await, 0);
    until_cause(&rig, &cause, |it| it.rules[0].service_answers == Some(false)).await;

    recover(&rig).await;

    for id in orders {
        rig.until(id, Status::Completed).await;
    }
    assert_eq!(rig.database.count("select count(*) from audit where actor = 'after-outage (rule)'").await, 12);
    let took = "select (extract(epoch from max(at) - min(at)) * 1000)::int8 from audit where actor like '% (rule)'";
    assert!(rig.database.count(took).await >= 2000);
    let keys: std::collections::BTreeSet<String> =
        rig.service.calls("/ship").iter().map(|call| call.key().to_owned()).collect();
    assert_eq!(keys.len(), 13);
    let ended = |it: &CauseDetail| it.summary.history.as_ref().map(|history| history.endings.ranked());
    until_cause(&rig, &cause, |it| it.rules[0].retries == 12 && ended(it) == Some(vec![(Ending::Rule, 12)])).await;
}

#[tokio::test]
async fn a_rule_for_a_known_cause_gives_up_after_its_tries() {
    let rig = Rig::new(&flow(&[GIVES_UP])).await;
    rig.service.on("/ship", [Answer::status(409)]);
    stuck(&rig, "1").await;
    let cause = only_cause(&rig).await;
    let rule = format!("rules: [{{ name: known, if: {{ cause: '{cause}' }}, then: retry, at_most: 2, every: 1s }}]");
    let node = rig.another_node(&format!("{CONFIG}{rule}")).await;

    rig.database
        .until_some_row("select from rule_tries, open_workflows where tries = 2 and stuck_at > looked_at")
        .await;
    until_rules_have_looked(&rig).await;

    assert_eq!(retries(&rig).await, 2);
    let shown = node.engine.desk.causes.show(&caller(Role::Support), &cause, &CauseFilter::default()).await.unwrap();
    assert_eq!((shown.rules[0].retries, shown.rules[0].given_up), (2, 1));
}

#[tokio::test]
async fn a_rule_leaves_what_is_paused_owned_awaiting_approval_or_refused() {
    let rig = Rig::with_config(&format!("{CONFIG}{AFTER_OUTAGE}"), &flow(&["pay, approval: true", GIVES_UP])).await;
    rig.service.on("/ship", [Answer::status(409)]);
    stuck(&rig, "refused").await;
    rig.service.on("/ship", [Answer::status(503)]);
    let [paused, owned, asked, free] = [
        stuck(&rig, "paused").await,
        stuck(&rig, "owned").await,
        stuck(&rig, "asked").await,
        stuck(&rig, "free").await,
    ];
    rig.act(&rig.view(paused).await, Action::Pause).await;
    assert!(rig.act(&rig.view(asked).await, Action::Compensate).await.situation.unwrap().approval.is_some());
    let case = rig.view(owned).await.situation.unwrap().case.unwrap().id;
    let take = CaseRequest { action: CaseAction::Take, reason: String::new(), to: None, span: None };
    rig.engine.desk.cases.act(&caller(Role::Operator), case, take).await.unwrap();

    recover(&rig).await;

    rig.until(free, Status::Completed).await;
    until_rules_have_looked(&rig).await;
    assert_eq!(retries(&rig).await, 1);
}

#[tokio::test]
async fn a_rule_never_asks_for_approval() {
    let rig =
        Rig::with_config(&format!("{CONFIG}{AFTER_OUTAGE}"), &flow(&[&format!("{GIVES_UP}, approval: true")])).await;
    rig.service.on("/ship", [Answer::status(503)]);
    stuck(&rig, "marked").await;

    recover(&rig).await;

    rig.database.until_some_row("select from rule_tries").await;
    until_rules_have_looked(&rig).await;
    assert_eq!(rig.database.count("select count(*) from audit where actor like '% (rule)'").await, 0);
}

#[test]
fn a_rule_or_a_team_that_no_flow_has_is_warned_of() {
    let text =
        "rules: [{ name: a, if: { flow: orders, step: ship }, then: retry }]\nteams: { warehose: {}, depot: {} }";
    let mut config = Config::parse(text.as_bytes(), Path::new("s.yaml")).unwrap();
    config.flow_files.push(model::flow::Flow::check(flow(&["ship, team: depot"]).as_bytes(), None).unwrap());
    let warnings = config.warnings();
    assert!(
        warnings.len() == 2 && warnings[0].contains("flow \"orders\"") && warnings[1].contains("warehose"),
        "{warnings:?}"
    );
}

#[tokio::test]
async fn a_rule_leaves_what_is_past_its_keys() {
    let config = format!("services: {{ shop: {{ url: SERVICE, keys_last: 2s }} }}\n{AFTER_OUTAGE}");
    let rig = Rig::with_config(&config, &flow(&[GIVES_UP])).await;
    rig.service.on("/ship", [Answer::status(503)]);
    stuck(&rig, "old").await;

    recover(&rig).await;

    rig.database.until_some_row("select from rule_tries").await;
    until_rules_have_looked(&rig).await;
    assert_eq!(retries(&rig).await, 0);
}

#[tokio::test]
async fn a_rule_retries_a_stuck_branch_but_not_a_paused_one_beside_it() {
    let each = "name: order
steps:
  - name: lines
    for_each: $.lines
    steps:
      - { name: ship, run: POST shop/ship, undo: POST shop/unship, fix_within: 50ms, retry: { first: 20ms } }";
    let rig = Rig::with_config(&format!("{CONFIG}{AFTER_OUTAGE}"), each).await;
    rig.service.on("/ship", [Answer::status(503)]);
    let id = rig.start("1", r#"{"lines": [1, 2]}"#).await;
    rig.database.until_some_row("select from open_workflows where is_branch(id) having count(stuck_at) = 2").await;
    let branch = sqlx::query_scalar("select id from branches limit 1").fetch_one(&rig.database.pool).await.unwrap();
    rig.act(&rig.view(WorkflowId(branch)).await, Action::Pause).await;

    rig.service.on("/ship", [Answer::ok()]);
    rig.until(rig.start("after", r#"{"lines": [1]}"#).await, Status::Completed).await;

    rig.database
        .until_some_row("select from open_workflows where is_branch(id) and stuck_at is not null having count(*) = 1")
        .await;
    until_rules_have_looked(&rig).await;
    assert_eq!((retries(&rig).await, rig.view(id).await.status), (1, Status::Stuck));
}

#[test]
fn a_wrong_rule_or_wrong_hours_are_named() {
    for (text, said) in [
        ("rules: [{ name: a, if: {}, then: retry }]", "would retry everything"),
        ("rules: [{ name: a, if: { service: pay }, then: retry }]", "no service \"pay\""),
        ("rules: [{ name: a, if: { cause: StockShortage }, then: retry }]", "not the id of a cause"),
        ("rules: [{ name: a, if: { flow: order }, then: compensate }]", "retry"),
        ("rules: [{ name: a, if: { flow: order }, then: retry, at_most: 0 }]", "from 1 to 100"),
        ("escalation: [{ after: 0s, team: a, hours: office }]", "no hours \"office\""),
        ("escalation: [{ after: 0s, team: a, notify: [mail] }]", "no sink \"mail\""),
        ("hours: { a: { zone: KST, from: '9:00', to: '18:00' } }", "no time zone"),
        ("hours: { a: { zone: UTC, from: 9am, to: '18:00' } }", "no time of day"),
        ("hours: { a: { zone: UTC, days: weekdays, from: '9:00', to: '18:00' } }", "no day of the week"),
    ] {
        let error = Config::parse(text.as_bytes(), Path::new("s.yaml")).err().unwrap().to_string();
        assert!(error.starts_with("s.yaml:1") && error.contains(said), "{error}");
    }
}
