//! What support can do and see on a workflow's page.

use model::{
    access::Role,
    ids::WorkflowId,
    problem::ProblemKind,
    status::Status,
    view::{CancelOffer, Context},
};

use crate::harness::{Answer, Rig, caller, flow, problem};

async fn context(rig: &Rig, role: Role, id: WorkflowId) -> Context {
    rig.engine.desk.workflows.show(&caller(role), id).await.unwrap().situation.unwrap().context
}

#[tokio::test]
async fn support_cancels_only_where_the_flow_allows_it_and_is_shown_nothing_private() {
    let steps = format!("private: [phone]\n{}", flow(&["pay", "ship, on_refusal: fix"]));
    let rig = Rig::new(&steps).await;
    rig.service.on("/ship", [Answer::status(422)]);
    let id = rig.until(rig.start("1", r#"{"phone": "010-5550-0101"}"#).await, Status::Blocked).await.id;
    let cancel = async || rig.engine.desk.actions.cancel(&caller(Role::Support), id, "The customer asked").await;
    assert_eq!(context(&rig, Role::Support, id).await.cancel, Some(CancelOffer::Ask));
    assert_eq!(problem(cancel().await).kind, ProblemKind::Forbidden);

    rig.load(&format!("support_may_cancel: true\n{steps}")).await;
    assert_eq!(context(&rig, Role::Support, id).await.cancel, Some(CancelOffer::Cancel));
    assert!(!serde_json::to_string(&cancel().await.unwrap()).unwrap().contains("5550-0101"));
    rig.until(id, Status::Compensated).await;
    let after = context(&rig, Role::Support, id).await;
    assert_eq!((after.cancel, after.cause_id.as_deref()), (None, Some("cancelled")));
    assert_eq!(
        rig.database.count("select count(*) from audit where (actor, action) = ('support-1', 'cancel')").await,
        1
    );
}

#[tokio::test]
async fn support_can_only_ask_where_undoing_needs_approval() {
    let rig = Rig::new(&format!(
        "support_may_cancel: true\n{}",
        flow(&["pay, approval: true", "ship, on_refusal: fix, approval: true"])
    ))
    .await;
    rig.service.on("/ship", [Answer::status(422)]);
    let id = rig.until(rig.start("1", "{}").await, Status::Blocked).await.id;
    assert_eq!(context(&rig, Role::Support, id).await.cancel, Some(CancelOffer::Ask));
    assert_eq!(
        problem(rig.engine.desk.actions.cancel(&caller(Role::Support), id, "Asked").await).kind,
        ProblemKind::ApprovalNeeded
    );
}

#[tokio::test]
async fn links_and_related_workflows_never_come_from_a_private_value_for_support() {
    let keys = "private: [phone]\nrelated: [email, phone]
links: { Office: 'https://office.example.com/{email}', Call: 'https://call.example.com/{phone}', Copy: 'https://x.example.com/{memo}' }\n";
    let rig = Rig::new(&format!("{keys}{}", flow(&["pay"]))).await;
    let payload =
        |email: &str, phone: &str| format!(r#"{{"email": "{email}", "phone": "{phone}", "memo": "{phone}"}}"#);
    let id = rig.start("1", &payload("a/b@example.com", "010-5550-0101")).await;
    rig.start("same-email", &payload("a/b@example.com", "010-5550-0202")).await;
    rig.start("same-phone", &payload("c@example.com", "010-5550-0101")).await;
    rig.start("neither", &payload("d@example.com", "010-5550-0303")).await;
    rig.engine.desk.workflows.reveal(&caller(Role::Support), id, &"phone".parse().unwrap()).await.unwrap();
    let seen = async |role| {
        let Context { links, related, trace_id, .. } = context(&rig, role, id).await;
        assert_eq!(trace_id.unwrap(), id.0.simple().to_string());
        let related = related.into_iter().map(|it| format!("{} by {}", it.workflow.key, it.field));
        links.into_iter().map(|link| link.url).chain(related).collect::<Vec<_>>()
    };
    let office = "https://office.example.com/a%2Fb%40example.com";
    assert_eq!(seen(Role::Support).await, [office, "same-email by email"]);
    let private = ["https://call.example.com/010-5550-0101", "https://x.example.com/010-5550-0101"];
    assert_eq!(
        seen(Role::Operator).await,
        [private[0], private[1], office, "same-email by email", "same-phone by phone"]
    );
}
