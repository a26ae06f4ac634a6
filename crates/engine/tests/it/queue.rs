//! Cases that must not leave the queue before a person has seen them.

use model::{
    access::{Caller, Role},
    action::Action,
    ids::WorkflowId,
    status::Status,
    time::Span,
    view::{CaseAction, CaseFilter, CaseRequest, QueueRow, UserAction, UserRequest},
};

use crate::harness::{Answer, Rig, caller, flow, problem};

async fn blocked() -> (Rig, WorkflowId) {
    let rig = Rig::new(&format!("private: [phone]\n{}", flow(&["pay, on_refusal: fix"]))).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let id = rig.until(rig.start("1042", r#"{"phone": "010-5550-0101"}"#).await, Status::Blocked).await.id;
    rig.engine.desk.cases.add_note(&caller(Role::Support), id, "Charged twice, says 01055500101", true).await.unwrap();
    (rig, id)
}

async fn rows(rig: &Rig) -> Vec<QueueRow> {
    let awake = CaseFilter { snoozed: Some(false), ..CaseFilter::default() };
    rig.engine.desk.cases.list(&caller(Role::Support), &awake).await.unwrap().items
}

async fn act(rig: &Rig, by: &Caller, action: CaseAction) -> store::Result<()> {
    let case = rig.database.count("select max(id) from cases").await;
    let request = CaseRequest { action, reason: "ticket 7".into(), to: None, span: Some(Span::seconds(3600)) };
    rig.engine.desk.cases.act(by, case, request).await.map(drop)
}

#[tokio::test]
async fn a_case_that_a_person_raised_stays_with_its_note_until_a_person_closes_it() {
    let (rig, id) = blocked().await;
    rig.service.on("/pay", [Answer::ok()]);
    rig.until(id, Status::Completed).await;

    let row = rows(&rig).await.remove(0);
    assert_eq!((&*row.cause_id, &*row.handling.note.unwrap().text), ("escalated", "Charged twice, says ••••"));
    act(&rig, &caller(Role::Operator), CaseAction::Close).await.unwrap();
    assert_eq!(rows(&rig).await, []);
}

#[tokio::test]
async fn a_workflow_that_turns_stuck_comes_back_though_its_case_was_snoozed_or_closed() {
    for action in [CaseAction::Snooze, CaseAction::Close] {
        let (rig, id) = blocked().await;
        act(&rig, &caller(Role::Operator), action).await.unwrap();
        assert!(rows(&rig).await.iter().all(|row| row.case.is_none()));

        rig.act(&rig.view(id).await, Action::Pause).await;

        assert!(rows(&rig).await[0].case.is_some(), "{action}");
    }
}

#[tokio::test]
async fn the_second_to_take_a_case_is_told_who_has_it_unless_that_user_is_disabled() {
    let (rig, _) = blocked().await;
    let (admin, first, second) = (caller(Role::Admin), caller(Role::Operator), caller(Role::Manager));
    rig.engine.desk.accounts.add_user(&admin, &first.name, first.role, "long enough").await.unwrap();
    act(&rig, &first, CaseAction::Take).await.unwrap();
    assert_eq!(problem(act(&rig, &second, CaseAction::Take).await).subject, first.name);

    let disable = UserRequest { action: UserAction::Disable, reason: "left".into(), role: None, password: None };
    rig.engine.desk.accounts.act_on_user(&admin, &first.name, disable).await.unwrap();

    assert!(rows(&rig).await[0].case.as_ref().unwrap().owner_is_disabled);
    act(&rig, &second, CaseAction::Take).await.unwrap();
}
