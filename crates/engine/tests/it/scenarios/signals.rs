//! What a signal may change, who may send one, and one that comes in vain.

use model::{
    access::Role,
    machine::{EntryKind, Stop},
    problem::ProblemKind,
    status::Status,
    view::{CaseAction, CaseFilter, CaseRequest},
};

use crate::harness::{Answer, Gate, Rig, caller, json, problem};

fn paid_within(time: &str) -> String {
    format!(
        "{{ name: order, steps: [{{ name: reserve, run: POST shop/reserve, undo: POST shop/release, timeout: 2m }},
            {{ name: paid, wait: {{ for: paid, within: {time}, save: {{ receipt: $.receipt }} }}, on_deadline: undo }},
            {{ name: ship, run: POST shop/ship }}] }}"
    )
}

#[tokio::test]
async fn an_operators_signal_needs_a_reason_is_audited_and_changes_only_what_its_wait_saves() {
    let rig = Rig::new(&paid_within("1h")).await;
    let id = rig.start("1042", r#"{"address":"home"}"#).await;
    let send = async |body: &str, reason| {
        rig.engine.desk.actions.signal(&caller(Role::Operator), id, "paid", json(body), reason).await
    };
    let body = r#"{"receipt":"R-77","address":"the bank"}"#;

    assert_eq!(problem(send(body, None).await).kind, ProblemKind::ReasonNeeded);
    assert_eq!(problem(send("{}", Some("Seen at the bank")).await).kind, ProblemKind::ValuesNeeded);
    assert!(send(body, Some("Seen at the bank")).await.unwrap());

    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.calls("/ship")[0].body, r#"{"address":"home","receipt":"R-77"}"#);
    let audited =
        "select count(*) from audit where (action, actor, reason) = ('signal', 'operator-1', 'Seen at the bank')";
    assert_eq!(rig.database.count(audited).await, 1);
}

#[tokio::test]
async fn a_signal_during_or_after_the_undoing_is_refused_shown_and_given_one_case() {
    for ends_first in [false, true] {
        let (rig, gate) = (Rig::new(&paid_within("200ms")).await, Gate::default());
        rig.service.on("/release", [Answer::ok().behind(&gate)]);
        let id = rig.start("1042", "{}").await;
        rig.service.until_called("/release", 1).await;
        if ends_first {
            gate.open();
            rig.until(id, Status::Compensated).await;
        }

        assert_eq!(problem(rig.signal(id, "paid", r#"{"receipt":"R-77"}"#).await).kind, ProblemKind::NotOpen);
        gate.open();

        let view = rig.until(id, Status::Compensated).await;
        let entry = view.timeline.iter().find(|entry| entry.kind == EntryKind::UnusedSignal).unwrap();
        assert_eq!(entry.detail.reply.as_deref(), Some(r#"{"receipt":"R-77"}"#));
        let queue = rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap();
        assert_eq!(queue.groups[0].cause.as_ref().unwrap().stop, Some(Stop::UnusedSignal("paid".into())));

        let close = CaseRequest { action: CaseAction::Close, reason: "Refunded".into(), to: None, span: None };
        rig.engine
            .desk
            .cases
            .act(&caller(Role::Operator), view.situation.unwrap().case.unwrap().id, close)
            .await
            .unwrap();
        assert_eq!(problem(rig.signal(id, "paid", "{}").await).kind, ProblemKind::NotOpen);
        assert_eq!(rig.engine.desk.cases.count_open_cases().await.unwrap(), 0);
    }
}

#[tokio::test]
async fn a_signal_that_came_early_gets_a_case_if_its_wait_is_never_reached() {
    let (rig, gate) = (Rig::new(&paid_within("1h")).await, Gate::default());
    rig.service.on("/reserve", [Answer::status(422).behind(&gate)]);
    let id = rig.start("1042", "{}").await;
    assert!(rig.signal(id, "paid", r#"{"receipt":"R-77"}"#).await.unwrap());

    gate.open();

    let view = rig.until_view(id, |view| view.situation.as_ref().unwrap().case.is_some()).await;
    assert_eq!((view.status, view.timeline.last().unwrap().kind), (Status::Compensated, EntryKind::UnusedSignal));
}
