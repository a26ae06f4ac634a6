//! `private` fields never reach support, except by an audited reveal.

use model::{
    access::Role,
    json::Path,
    problem::ProblemKind,
    status::Status,
    view::{AuditFilter, CaseFilter, WorkflowFilter},
};

use crate::harness::{Answer, Rig, caller, flow, problem};

const HEAD: &str = "private: [customer.phone, customer.name]\nsearch: [customer.phone]\n";
const PAYLOAD: &str = r#"{"customer": {"phone": "+82 10-5550-0101", "name": "보기 이름"}, "total": 39000}"#;

#[tokio::test]
async fn no_spelling_of_a_private_value_old_or_new_reaches_support() {
    let steps = [
        "note, run: 'POST shop/note?to={customer.phone}', undo: none",
        "ship, on_refusal: fix, says: { refused: 'No route to {phone} or {customer.name}: {message}' }",
    ];
    let rig = Rig::new(&format!("{HEAD}{}", flow(&steps))).await;
    let echo = r#"{"sent_to": "+82 10-5550-0101", "greeting": "Dear \ubcf4\uae30 \uc774\ub984"}"#;
    rig.service.on("/note", [Answer::ok().body(echo)]);
    let cut_in_the_middle = format!("{}+82 10-5550-0101", "x".repeat(1988));
    let respelt = r#"{"message": "보기 이름 is unknown", "phone": "01055500199"}"#;
    rig.service.on("/ship", [Answer::status(422).body(cut_in_the_middle), Answer::status(422).body(respelt)]);
    let id = rig.start("1042", PAYLOAD).await;
    let blocked = rig.until_view(id, |view| view.steps[1].tries > 2).await;
    rig.fix(&blocked, r#"{"customer": {"phone": "+82 10-5550-0199"}}"#).await.unwrap();
    let support = caller(Role::Support);
    rig.engine.desk.cases.add_note(&support, id, "Called +82 10-5550-0199", false).await.unwrap();

    let view = rig.engine.desk.workflows.show(&support, id).await.unwrap();
    let queue = rig.engine.desk.cases.queue(&support, &CaseFilter::default()).await.unwrap();
    let list = rig.engine.desk.search.list(&support, &WorkflowFilter::default()).await.unwrap();

    let shown = serde_json::to_string(&(&view, queue, list)).unwrap();
    for secret in ["10-5550", "10-555", "1055500", "보기", "ubcf4"] {
        assert!(!shown.contains(secret), "{secret} is in {shown}");
    }
    assert!(shown.contains("39000") && shown.contains("No route to •••• or ••••: •••• is unknown"), "{shown}");
    assert!(rig.view(id).await.payload.as_str().contains("+82 10-5550-0199"), "an operator reads it");
}

#[tokio::test]
async fn a_reveal_shows_one_field_to_one_person_and_is_audited() {
    let rig = Rig::new(&format!("{HEAD}{}", flow(&["pay"]))).await;
    let id = rig.until(rig.start("1042", PAYLOAD).await, Status::Completed).await.id;
    let (asker, colleague) = (caller(Role::Support), model::access::Caller::new("support-2", Role::Support));
    let phone: Path = "customer.phone".parse().unwrap();

    assert_eq!(rig.engine.desk.workflows.reveal(&asker, id, &phone).await.unwrap().as_str(), r#""+82 10-5550-0101""#);

    let customer = async |who| {
        rig.engine.desk.workflows.show(who, id).await.unwrap().payload.at(&Path::member("customer")).unwrap()
    };
    assert_eq!(customer(&asker).await.as_str(), r#"{"phone":"+82 10-5550-0101","name":"••••"}"#);
    assert_eq!(customer(&colleague).await.as_str(), r#"{"phone":"••••","name":"••••"}"#);
    assert_eq!(
        problem(rig.engine.desk.workflows.reveal(&asker, id, &Path::member("customer")).await).kind,
        ProblemKind::NotFound
    );
    let audit = rig.engine.desk.audit.list(&caller(Role::Manager), &AuditFilter::default()).await.unwrap().items;
    assert_eq!(
        (&*audit[0].actor, &*audit[0].action, audit[0].detail.as_str()),
        ("support-1", "reveal", r#"{"field":"customer.phone"}"#)
    );
}

#[tokio::test]
async fn a_private_field_is_found_by_its_whole_value_only() {
    let rig = Rig::new(&format!("{HEAD}{}", flow(&["pay"]))).await;
    let id = rig.start("1042", PAYLOAD).await;

    assert_eq!(rig.engine.desk.search.only_match(&caller(Role::Support), "+82 10-5550-0101").await.unwrap(), Some(id));
    assert_eq!(rig.engine.desk.search.only_match(&caller(Role::Support), "+82 10-5550").await.unwrap(), None);
}

#[tokio::test]
async fn a_field_that_is_private_in_any_version_is_private_in_all_and_no_longer_found_by_a_part() {
    let (support, public) = (caller(Role::Support), format!("search: [customer.phone]\n{}", flow(&["pay"])));
    let rig = Rig::new(&public).await;
    let earlier = rig.until(rig.start("1", PAYLOAD).await, Status::Completed).await.id;
    assert_eq!(rig.engine.desk.search.only_match(&support, "0101").await.unwrap(), Some(earlier));

    rig.load(&format!("{HEAD}{}", flow(&["pay"]))).await;
    rig.load(&public).await;

    for id in [earlier, rig.start("2", PAYLOAD).await] {
        let shown = serde_json::to_string(&rig.engine.desk.workflows.show(&support, id).await.unwrap()).unwrap();
        assert!(!shown.contains("5550-0101"), "{shown}");
    }
    rig.database.until_some_row("select from search_terms where term like '82%' having count(*) = 0").await;
    let whole = WorkflowFilter { q: Some("821055500101".into()), ..WorkflowFilter::default() };
    assert_eq!(rig.engine.desk.search.list(&support, &whole).await.unwrap().items.len(), 2);
}
