//! Erasing a workflow's personal data, which is the one change that the audit allows.

use model::{access::Role, problem::ProblemKind, status::Status, view::AuditFilter};

use crate::harness::{Answer, CONFIG, Rig, caller, flow, json, order, problem};

/// Rows of any table that hold this text.
async fn rows_with(rig: &Rig, text: &str) -> i64 {
    let count = format!("format('select count(*) as n from %I t where t::text ilike %L', tablename, '%{text}%')");
    let each = format!("(xpath('/row/n/text()', query_to_xml({count}, false, true, '')))[1]::text::int8");
    rig.database.count(&format!("select sum({each})::int8 from pg_tables where schemaname = 'public'")).await
}

#[tokio::test]
async fn no_table_keeps_any_of_it_and_the_key_still_cannot_start_again() {
    let steps = "
  - { name: pay, try: { call: POST shop/pay, save: { holder: $.holder } }, confirm: { emit: paid }, cancel: POST shop/cancel, on_refusal: fix, retry: { first: 1h, max: 1h } }
  - { name: pick, wait: { for: picked, within: 1h, save: { by: $.by } } }";
    let config = format!("{CONFIG}events: hook\nsinks: {{ hook: {{ webhook: SERVICE/hook, secret: s3cret }} }}");
    let rig = Rig::with_config(&config, &format!("name: order\nsearch: [name]\nsteps:{steps}")).await;
    let (admin, payload) = (caller(Role::Admin), r#"{"name": "Zyx One"}"#);
    let refusal = Answer::status(422).body(r#"{"message": "Nobody is called Zyx"}"#);
    rig.service.on("/pay", [refusal, Answer::ok().body(r#"{"holder": "Zyx Two"}"#)]);
    rig.service.on("/hook", [Answer::status(503)]);
    let blocked = rig.until(rig.start("1", payload).await, Status::Blocked).await;
    let id = blocked.id;
    rig.engine.desk.cases.add_note(&admin, id, "Zyx called", true).await.unwrap();
    assert!(problem(rig.engine.desk.actions.erase(&admin, id, "Request 7").await).detail.contains("has not ended"));
    rig.fix(&blocked, r#"{"name": "Zyx Three"}"#).await.unwrap();
    rig.engine
        .desk
        .actions
        .signal(&admin, id, "picked", json(r#"{"by": "Zyx Four"}"#), Some("Zyx rang"))
        .await
        .unwrap();
    let before = rig.until(id, Status::Completed).await;
    assert!(problem(rig.engine.desk.actions.erase(&admin, id, "Request 7").await).detail.contains("not yet delivered"));
    rig.service.on("/hook", [Answer::ok()]);
    rig.database.until_some_row("select from announcements where topic = 'paid' and published_at is not null").await;

    assert!(rows_with(&rig, "zyx").await > 10);
    rig.engine.desk.actions.erase(&admin, id, "Request 7").await.unwrap();
    assert_eq!(rows_with(&rig, "zyx").await, 0);

    let after = rig.view(id).await;
    let outline = |view: &model::view::WorkflowView| {
        view.timeline.iter().map(|it| (it.at, it.kind, it.actor.clone())).collect::<Vec<_>>()
    };
    assert_eq!((after.status, after.payload.as_str(), outline(&after)), (Status::Completed, "{}", outline(&before)));
    assert!(after.situation.unwrap().erased_at.is_some());
    let audit = rig
        .engine
        .desk
        .audit
        .list(&admin, &AuditFilter { workflow: Some(id), ..AuditFilter::default() })
        .await
        .unwrap()
        .items;
    let audit: Vec<_> =
        audit.iter().map(|record| (&*record.action, &*record.actor, record.reason.as_deref())).collect();
    assert_eq!(
        audit,
        [
            ("erase", "admin-1", Some("Request 7")),
            ("signal", "admin-1", None),
            ("retry", "operator-1", None),
            ("escalate", "admin-1", None)
        ]
    );
    assert!(!rig.engine.starter.start(&admin, order("1", payload)).await.unwrap().created);
    assert_eq!(
        problem(rig.engine.starter.start(&admin, order("1", r#"{"name": "Other"}"#)).await).kind,
        ProblemKind::PayloadDiffers
    );
}

#[tokio::test]
async fn it_reaches_a_workflow_that_went_well_and_the_audit_of_one_that_was_removed_and_no_other() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let admin = caller(Role::Admin);
    rig.service.on("/pay", [Answer::ok().body(r#"{"holder": "Zyx"}"#)]);
    let plain = rig.until(rig.start("1", r#"{"name": "Zyx"}"#).await, Status::Completed).await;
    rig.engine.desk.actions.erase(&admin, plain.id, "Request 7").await.unwrap();
    assert_eq!((rows_with(&rig, "zyx").await, rig.view(plain.id).await.timeline.len()), (0, plain.timeline.len()));

    let mut ids = Vec::new();
    for (key, note) in [("2", "Zyx called"), ("3", "Wvu called")] {
        ids.push(rig.until(rig.start(key, "{}").await, Status::Completed).await.id);
        rig.engine.desk.cases.add_note(&admin, ids[ids.len() - 1], note, false).await.unwrap();
    }
    let _node = rig.another_node(&format!("{CONFIG}keep_for: 1s")).await;
    rig.database.until_some_row("select from workflows having count(*) = 0").await;
    rig.engine.desk.actions.erase(&admin, ids[0], "Request 8").await.unwrap();
    assert_eq!((rows_with(&rig, "zyx").await, rows_with(&rig, "wvu").await), (0, 1));
}

#[tokio::test]
async fn the_database_refuses_every_other_change_to_the_audit() {
    let rig = Rig::new(&flow(&["pay"])).await;
    for key in ["erased", "kept"] {
        let id = rig.until(rig.start(key, "{}").await, Status::Completed).await.id;
        rig.engine.desk.cases.add_note(&caller(Role::Admin), id, "Called", false).await.unwrap();
        if key == "erased" {
            rig.engine.desk.actions.erase(&caller(Role::Admin), id, "Request 7").await.unwrap();
        }
    }
    for change in [
        "delete from audit where subject = 'order erased'",
        "truncate audit",
        "update audit set reason = null, detail = '{}' where subject = 'order kept'",
        "update audit set reason = null, detail = '{}' where action = 'erase'",
        "update audit set reason = 'Another' where subject = 'order erased' and action = 'note'",
        "update audit set actor = 'another' where subject = 'order erased' and action = 'note'",
    ] {
        let refusal = sqlx::query(change).execute(&rig.database.pool).await.unwrap_err();
        assert!(refusal.to_string().contains("append-only"), "{change}: {refusal}");
    }
}
