//! Lines, steps side by side and flows within flows.

use model::{
    access::Role,
    action::Action,
    ids::WorkflowId,
    problem::ProblemKind,
    status::Status,
    view::{WorkflowFilter, WorkflowView},
};

use crate::harness::{Answer, Gate, Rig, action, caller, eventually, flow, json, order, problem};

const LINES: &str = r#"{"lines": [{"sku": "mug", "to": "Ann Example"}, {"sku": "lamp", "to": "Bo Sample"}, {"sku": "rug", "to": "Cy"}]}"#;

/// `pay`, then a reservation for each line, then `ship`.
fn with_lines(of_fork: &str, of_line: &str) -> String {
    let fork = format!(
        "  - {{ name: reserve, for_each: $.lines, collect: {{ reservations: $.reservation }}, {of_fork} steps: [{{
             name: line, run: {{ call: 'POST shop/reserve/{{item.sku}}', save: {{ reservation: $.id }} }},
             undo: 'POST shop/release/{{item.sku}}', {of_line} retry: {{ first: 10ms, max: 50ms }}, timeout: 2m,
             says: {{ refused: 'The {{item.sku}} is out of stock.' }} }}] }}\n"
    );
    format!("private: ['lines[*].to']\n{}{fork}  - {{ name: ship, run: POST shop/ship }}\n", flow(&["pay"]))
}

async fn rig_with_lines(of_fork: &str, of_line: &str) -> Rig {
    let rig = Rig::new(&with_lines(of_fork, of_line)).await;
    for sku in ["mug", "lamp", "rug", "torch"] {
        rig.service.on(&format!("/reserve/{sku}"), [reserved(sku)]);
    }
    rig
}

fn reserved(sku: &str) -> Answer {
    Answer::ok().body(format!(r#"{{"id": "r-{sku}"}}"#))
}

fn sorted(rig: &Rig) -> Vec<String> {
    let mut paths = rig.service.paths();
    paths.sort();
    paths.dedup();
    paths
}

fn statuses(view: &WorkflowView) -> Vec<Status> {
    view.branches.iter().map(|branch| branch.status).collect()
}

async fn until_all_ended(rig: &Rig) {
    let left = "select (select count(*) from open_workflows) + (select count(*) from branch_mail) + (select count(*) from halts)";
    eventually(async || (rig.database.count(left).await == 0).then_some(()).ok_or("rows are left".to_owned())).await;
}

async fn until_done(rig: &Rig, id: WorkflowId, count: usize) -> WorkflowView {
    rig.until_view(id, |view| view.branches.iter().filter(|branch| branch.is_done).count() == count).await
}

#[tokio::test]
async fn lines_are_collected_in_their_order_and_the_order_is_one_row() {
    let (rig, gate) = (rig_with_lines("at_once: 2,", "").await, Gate::default());
    rig.service.on("/reserve/mug", [reserved("mug").behind(&gate)]);
    let id = rig.start("1042", LINES).await;
    until_done(&rig, id, 2).await;
    gate.open();

    let view = rig.until(id, Status::Completed).await;
    until_all_ended(&rig).await;
    assert!(rig.service.calls("/ship")[0].body.contains(r#""reservations":["r-mug","r-lamp","r-rug"]"#));
    assert_eq!(json(&rig.service.calls("/reserve/rug")[0].body), json(r#"{"item": {"sku": "rug", "to": "Cy"}}"#));
    assert_eq!(statuses(&view), [Status::Completed; 3]);
    assert_eq!(rig.view(view.branches[1].id).await.parent, Some(id));
    let listed = rig.engine.desk.search.list(&caller(Role::Operator), &WorkflowFilter::default()).await.unwrap();
    assert_eq!(listed.items.len(), 1);
    assert_eq!(rig.database.count("select sum(count)::int8 from tallies where outcome = 'started'").await, 1);
}

#[tokio::test]
async fn a_refusal_starts_nothing_new_and_undoes_only_once_the_call_in_flight_has_settled() {
    let (rig, gate, refusal) = (rig_with_lines("at_once: 2,", "").await, Gate::default(), Gate::default());
    rig.service.on("/reserve/mug", [reserved("mug").behind(&gate)]);
    rig.service.on("/reserve/lamp", [Answer::status(409).behind(&refusal)]);
    let id = rig.start("1042", LINES).await;
    rig.service.until_called("/reserve/mug", 1).await;
    refusal.open();
    rig.until(id, Status::Compensating).await;
    assert_eq!(sorted(&rig), ["/pay", "/reserve/lamp", "/reserve/mug"]);
    gate.open();

    let view = rig.until(id, Status::Compensated).await;
    until_all_ended(&rig).await;
    assert_eq!(rig.service.paths()[3..], ["/release/mug", "/pay/undo"]);
    assert_eq!(
        rig.service.calls("/release/mug")[0].header("sagadesk-forward-key"),
        rig.service.calls("/reserve/mug")[0].key()
    );
    assert_eq!(view.situation.unwrap().refusal.unwrap().in_language("en"), "The lamp is out of stock.");
}

#[tokio::test]
async fn an_operator_fixes_one_line_and_support_sees_no_private_value_in_it() {
    let rig = rig_with_lines("", "on_refusal: fix,").await;
    rig.service
        .on("/reserve/lamp", [Answer::status(409).body(r#"{"error": "none left for Bo Sample or Ann Example"}"#)]);
    let id = rig.start("1042", LINES).await;
    until_done(&rig, id, 2).await;
    let view = rig.until(id, Status::Blocked).await;
    assert_eq!(statuses(&view), [Status::Running, Status::Blocked, Status::Running]);
    let tally = view.situation.as_ref().unwrap().facts[1].tally.unwrap();
    assert_eq!((tally.done, tally.count), (2, 3));
    assert_eq!(problem(rig.fix(&view, r#"{"lines": []}"#).await).subject, "in-branch");

    let queued = rig.database.count("select count(*) from queue").await;
    let cause = serde_json::to_string(&view.situation.as_ref().unwrap().cause).unwrap();
    assert!(queued == 1 && !cause.contains("Ann") && !cause.contains("Example"), "{queued} {cause}");
    for shown in [id, view.branches[1].id, view.branches[2].id] {
        let masked = rig.engine.desk.workflows.show(&caller(Role::Support), shown).await.unwrap();
        let text = serde_json::to_string(&masked).unwrap();
        assert!(!["Bo Sample", "Ann Example", "Cy"].iter().any(|name| text.contains(name)), "{text}");
    }
    rig.fix(&rig.view(view.branches[1].id).await, r#"{"item": {"sku": "torch"}}"#).await.unwrap();

    rig.until(id, Status::Completed).await;
    assert!(rig.service.calls("/ship")[0].body.contains(r#"["r-mug","r-torch","r-rug"]"#));
    assert_eq!(rig.service.calls("/reserve/mug").len(), 1);

    until_all_ended(&rig).await;
    rig.engine.desk.actions.erase(&caller(Role::Admin), id, "asked").await.unwrap();
    let anywhere = "select count(*) from (select w::text from workflows w union all select t::text from timeline t
                    union all select b::text from branches b union all select a::text from audit a) as rows(row) where row ~ 'Sample|torch'";
    assert_eq!(rig.database.count(anywhere).await, 0);
}

#[tokio::test]
async fn the_queue_hides_a_private_value_that_was_fixed_in_a_line_and_quoted_in_a_note() {
    let rig = rig_with_lines("", "on_refusal: fix,").await;
    rig.service.on("/reserve/lamp", [Answer::status(409)]);
    let id = rig.start("1042", LINES).await;
    let line = rig.until(id, Status::Blocked).await.branches[1].id;
    rig.fix(&rig.view(line).await, r#"{"item": {"to": "Dee Specimen"}}"#).await.unwrap();
    let cases = &rig.engine.desk.cases;
    cases.add_note(&caller(Role::Operator), id, "Please ring Dee Specimen today.", true).await.unwrap();

    let queue = cases.queue(&caller(Role::Support), &Default::default()).await.unwrap();
    let text = serde_json::to_string(&queue).unwrap();
    assert!(text.contains("Please ring") && !text.contains("Specimen"), "{text}");
}

#[tokio::test]
async fn stuck_lines_make_one_case_and_a_retry_of_the_order_reaches_them_all() {
    let rig = rig_with_lines("at_once: 1,", "fix_within: 1ms,").await;
    for sku in ["mug", "lamp"] {
        rig.service.on(&format!("/reserve/{sku}"), [Answer::status(503)]);
    }
    let id = rig.start("1042", LINES).await;
    let view = rig
        .until_view(id, |view| {
            statuses(view) == [Status::Stuck, Status::Stuck, Status::Running] && view.branches[2].is_done
        })
        .await;
    assert_eq!(
        (view.status, view.situation.as_ref().unwrap().cause.as_ref().unwrap().step.as_str()),
        (Status::Stuck, "line")
    );
    assert_eq!(rig.database.count("select count(*) from cases").await, 1);

    for sku in ["mug", "lamp"] {
        rig.service.on(&format!("/reserve/{sku}"), [reserved(sku)]);
    }
    rig.act(&view, Action::Retry).await;
    rig.until(id, Status::Completed).await;
    assert_eq!(rig.database.count("select count(*) from cases where closed_at is null").await, 0);
}

#[tokio::test]
async fn an_optional_item_that_is_refused_or_skipped_is_a_null_in_what_is_collected() {
    let rig = rig_with_lines("optional: true,", "").await;
    rig.service.on("/reserve/mug", [Answer::status(409)]);
    rig.service.on("/reserve/lamp", [Answer::status(500)]);
    let id = rig.start("1042", LINES).await;
    let view = rig.until(id, Status::Blocked).await;
    rig.act(&rig.view(view.branches[1].id).await, Action::Skip).await;

    let view = rig.until(id, Status::Completed).await;
    assert!(rig.service.calls("/ship")[0].body.contains(r#"[null,null,"r-rug"]"#));
    assert_eq!(statuses(&view), [Status::Compensated, Status::Compensated, Status::Completed]);
    assert_eq!((rig.service.calls("/release/lamp").len(), rig.service.calls("/release/mug").len()), (1, 0));
}

#[tokio::test]
async fn a_pause_and_a_cancellation_reach_every_branch() {
    let branch = |name: &str| {
        let step = |part: &str| {
            format!("{{ name: {part}, run: POST shop/{name}/{part}, undo: POST shop/{name}/{part}/undo, timeout: 2m }}")
        };
        format!("{{ name: {name}, steps: [{}, {}] }}", step("first"), step("second"))
    };
    let inner = format!("{{ name: inner, parallel: [{}] }}", branch("b"));
    let (rig, gate) = (
        Rig::new(&format!("name: order\nsteps: [{{ name: both, parallel: [{}, {inner}] }}]", branch("a"))).await,
        Gate::default(),
    );
    let mut seen = Vec::new();
    for name in ["a", "b"] {
        rig.service.on(&format!("/{name}/first"), [Answer::ok().behind(&gate)]);
        seen.push(format!("/{name}/first"));
    }
    let id = rig.start("1042", "{}").await;
    for path in &seen {
        rig.service.until_called(path, 1).await;
    }
    let paused = rig.act(&rig.view(id).await, Action::Pause).await;
    gate.open();
    rig.until_view(paused.branches[0].id, |view| view.step.as_deref() == Some("second")).await;
    rig.cancel(id).await.unwrap();
    assert_eq!(problem(rig.cancel(paused.branches[0].id).await).subject, "whole-workflow");
    rig.act(&rig.view(id).await, Action::Retry).await;

    rig.until(id, Status::Compensated).await;
    until_all_ended(&rig).await;
    assert_eq!(sorted(&rig), ["/a/first", "/a/first/undo", "/b/first", "/b/first/undo"]);
}

#[tokio::test]
async fn holds_in_branches_are_confirmed_only_when_the_whole_order_decides_to() {
    let hold = |name: &str| {
        format!(
            "{{ name: {name}, try: POST shop/{name}, confirm: POST shop/{name}/confirm, cancel: POST shop/{name}/cancel }}"
        )
    };
    let file = format!(
        "name: order\nsteps: [{{ name: both, parallel: [{}, {}] }}, {{ name: pay, run: POST shop/pay, undo: none }}]",
        hold("a"),
        hold("b")
    );
    for (answer, status, end) in [(200, Status::Completed, "confirm"), (402, Status::Compensated, "cancel")] {
        let rig = Rig::new(&file).await;
        rig.service.on("/pay", [Answer::status(answer)]);
        rig.until(rig.start("1042", "{}").await, status).await;
        let mut last = rig.service.paths().split_off(2);
        last[1..].sort();
        assert_eq!(last, ["/pay".to_owned(), format!("/a/{end}"), format!("/b/{end}")]);
    }
}

#[tokio::test]
async fn a_child_flow_keeps_its_version_takes_the_orders_signal_and_counts_for_the_point_of_no_return() {
    let child = |path: &str| {
        format!(
            "name: shipment\nsteps:\n- {{ name: packed, wait: {{ for: packed, within: 1h }} }}\n\
             - {{ name: ship, run: {{ call: POST shop/{path}, save: {{ number: $.id }} }}, timeout: 2m }}"
        )
    };
    let (rig, first, second) = (Rig::new(&flow(&["pay"])).await, Gate::default(), Gate::default());
    let admin = caller(Role::Admin);
    let load_child = async |file: &str| rig.engine.desk.flows.put(&admin, "shipment", file.as_bytes()).await;
    load_child(&child("ship")).await.unwrap();
    rig.load(
        &(flow(&["pay"])
            + "  - { name: fulfil, flow: shipment, body: { to: $.address }, save: { tracking: $.number } }\n"),
    )
    .await;
    rig.service.on("/pay", [Answer::ok().behind(&first)]);
    rig.service.on("/ship", [Answer::ok().body(r#"{"id": "T-1"}"#).behind(&second)]);
    let id = rig.start("1042", r#"{"address": "Seoul"}"#).await;
    assert_eq!(problem(rig.signal(id, "packed", "{}").await).kind, ProblemKind::NotOpen);
    load_child(&child("ship-anew")).await.unwrap();
    first.open();
    rig.until_view(id, |view| !view.branches.is_empty()).await;
    rig.signal(id, "packed", "{}").await.unwrap();
    assert_eq!(json(&rig.service.until_called("/ship", 1).await[0].body), json(r#"{"to": "Seoul"}"#));
    assert_eq!(problem(rig.cancel(id).await).kind, ProblemKind::TooLate);
    second.open();

    assert_eq!(rig.until(id, Status::Completed).await.payload, json(r#"{"address": "Seoul", "tracking": "T-1"}"#));
    let circle = "name: shipment\nsteps: [{ name: again, flow: order }]";
    assert!(problem(load_child(circle).await).detail.contains("includes itself"));
}

#[tokio::test]
async fn a_value_that_is_private_in_a_branch_is_private_under_the_name_that_its_parent_has_for_it() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let child = "name: shipment\nprivate: [to.name, code]\nsteps: [{ name: ship, run: { call: POST shop/ship, save: { code: $.id } }, undo: none }]";
    rig.engine.desk.flows.put(&caller(Role::Admin), "shipment", child.as_bytes()).await.unwrap();
    let send = "{ name: send, flow: shipment, body: { to: $.item }, save: { tracking: $.code } }";
    rig.load(&format!(
        "name: order\nsteps: [{{ name: all, for_each: $.people, collect: {{ numbers: $.tracking }}, steps: [{send}] }}]"
    ))
    .await;
    rig.service.on("/ship", [Answer::ok().body(r#"{"id": "Secret-Code"}"#)]);
    let view = rig
        .until(rig.start("1042", r#"{"people": [{"name": "Ann Example", "city": "Seoul"}]}"#).await, Status::Completed)
        .await;

    for shown in [view.id, view.branches[0].id] {
        let masked = rig.engine.desk.workflows.show(&caller(Role::Support), shown).await.unwrap();
        let text = serde_json::to_string(&masked).unwrap();
        assert!(text.contains("Seoul") && !text.contains("Ann") && !text.contains("Secret"), "{text}");
    }
}

#[tokio::test]
async fn a_branch_is_not_compensated_once_a_sibling_has_no_way_back() {
    let ship = "{ name: ship, run: 'POST shop/ship/{item}', on_refusal: fix, retry: { first: 1h } }";
    let rig =
        Rig::new(&format!("{}  - {{ name: parcels, for_each: $.parcels, steps: [{ship}] }}\n", flow(&["pay"]))).await;
    rig.service.on("/ship/2", [Answer::status(409)]);
    for (key, parcels, is_undone) in [("both", "[1, 2]", false), ("alone", "[2]", true)] {
        let id = rig.start(key, &format!(r#"{{"parcels": {parcels}}}"#)).await;
        let view = rig.until(id, Status::Blocked).await;
        until_done(&rig, id, view.branches.len() - 1).await;
        let refused = rig.view(view.branches.last().unwrap().id).await;
        let outcome = rig.send(refused.id, action(Action::Compensate, &refused)).await;
        assert_eq!(outcome.is_ok(), is_undone);
        rig.until(id, if is_undone { Status::Compensated } else { Status::Blocked }).await;
    }
    assert_eq!(rig.service.calls("/pay/undo").len(), 1);
}

#[tokio::test]
async fn a_list_over_the_limit_is_refused_at_the_start_and_an_empty_one_is_done() {
    let rig = rig_with_lines("", "").await;
    let long = serde_json::json!({ "lines": vec![1; 1001] }).to_string();
    assert_eq!(
        problem(rig.engine.starter.start(&caller(Role::Service), order("1", &long)).await).kind,
        ProblemKind::TooLarge
    );

    let stuck = rig.until(rig.start("2", r#"{"lines": "none"}"#).await, Status::Stuck).await;
    rig.fix(&stuck, r#"{"lines": []}"#).await.unwrap();
    rig.until(stuck.id, Status::Completed).await;
    assert_eq!(json(&rig.service.calls("/ship")[0].body), json(r#"{"lines": [], "reservations": []}"#));
}
