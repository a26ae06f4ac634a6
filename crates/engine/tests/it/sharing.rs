//! What is read or written once for many.

use model::{
    access::{Caller, Role},
    action::Action,
    status::Status,
    view::{CaseAction, CaseFilter},
};

use crate::harness::{Answer, CONFIG, Gate, Rig, caller, flow};

#[tokio::test]
async fn a_shared_queue_is_fitted_to_each_person_and_shows_a_change_once_told_of_it() {
    let rig = Rig::new(&flow(&["pay, retry: { first: 30m }"])).await;
    rig.service.on("/pay", [Answer::status(503)]);
    let stuck = rig.act(&rig.until(rig.start("1", "{}").await, Status::Blocked).await, Action::Pause).await;
    rig.database.execute("update cases set owner = 'operator-1'").await;
    let seen_by = async |caller: Caller| {
        let queue =
            rig.engine.desk.cases.shared_queue(&caller, &CaseFilter::default(), &rig.engine.desk.cache).await.unwrap();
        (queue.mine, queue.groups.first().map(|group| group.rows[0].case.clone().unwrap().actions))
    };
    assert_eq!(seen_by(caller(Role::Operator)).await, (1, Some(vec![CaseAction::Leave, CaseAction::Snooze])));
    assert_eq!(seen_by(caller(Role::Manager)).await, (0, Some(vec![CaseAction::Assign, CaseAction::Snooze])));
    assert_eq!(seen_by(caller(Role::Support)).await, (0, Some(Vec::new())));
    rig.act(&stuck, Action::Resolve).await;
    rig.engine.desk.cache.clear();
    assert_eq!(seen_by(caller(Role::Operator)).await, (0, None));
}

#[tokio::test]
async fn a_revoked_token_is_refused_by_a_node_that_has_just_taken_it() {
    let (rig, admin) = (Rig::new(&flow(&["pay"])).await, caller(Role::Admin));
    let (other, accounts) = (rig.another_node(CONFIG).await, &rig.engine.desk.accounts);
    let token = accounts.create_token(&admin, &model::view::NewToken::new("shop", Role::Service)).await.unwrap();
    assert!(other.engine.desk.accounts.bearer_of(&token).await.unwrap().is_some());
    accounts.revoke_token(&admin, accounts.tokens(&admin).await.unwrap()[0].id, "leaked").await.unwrap();
    assert!(other.engine.desk.accounts.bearer_of(&token).await.unwrap().is_none());
}

#[tokio::test]
async fn a_workflow_that_is_only_late_closes_its_case_when_it_ends() {
    let (rig, gate) = (Rig::new(&format!("escalate_after: 1ms\n{}", flow(&["pay", "ship"]))).await, Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);
    let id = rig.start("1", "{}").await;
    rig.database.until_some_row("select from cases").await;
    gate.open();
    assert!(rig.until(id, Status::Completed).await.situation.unwrap().case.unwrap().closed_at.is_some());
    assert_eq!(rig.service.paths(), ["/pay", "/ship"]);
}

#[tokio::test]
async fn entries_keep_their_order_and_their_edits_as_they_move_to_the_timeline() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let steps = names.map(|name| format!("{name}, run: {{ call: POST shop/{name}, save: {{ {name}: $.{name} }} }}"));
    let rig = Rig::new(&flow(&steps.each_ref().map(String::as_str))).await;
    for (name, bytes) in names.into_iter().zip([1, 1500, 1, 300, 300, 1]) {
        rig.service
            .on(&format!("/{name}"), [Answer::ok().body(format!("{{\"{name}\":\n\"\\u0000{}\"}}", "x".repeat(bytes)))]);
    }
    let view = rig.until(rig.start("1", "{}").await, Status::Completed).await;
    assert_eq!(view.timeline[1..7].iter().map(|entry| entry.step.as_deref().unwrap()).collect::<Vec<_>>(), names);
    assert_eq!(view.payload.object().unwrap().iter().map(|(name, _)| name).collect::<Vec<_>>(), names);
    assert_eq!((view.timeline.len(), rig.database.count("select count(*) from timeline").await), (8, 6));
}
