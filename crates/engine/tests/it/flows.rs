//! Flows and their versions.

use std::fs;

use config::Config;
use model::{access::Role, problem::ProblemKind, status::Status, view::AuditFilter};

use crate::harness::{Answer, CONFIG, Node, Rig, caller, flow, problem};

#[tokio::test]
async fn a_workflow_ends_on_version_1_after_version_2_is_loaded_and_its_node_is_replaced() {
    let rig = Rig::new(&flow(&["pay", "ship"])).await;
    rig.service.on("/pay", [Answer::status(503)]);
    let old = rig.until(rig.start("old", "{}").await, Status::Blocked).await;

    assert_eq!(rig.load(&flow(&["screen", "pay", "mail"])).await, 2);
    rig.engine.shutdown().await;
    rig.service.on("/pay", [Answer::ok()]);
    let node = rig.another_node(CONFIG).await;

    assert_eq!(node.until(old.id, Status::Completed).await.version, 1);
    assert_eq!(node.until(node.start("new", "{}").await, Status::Completed).await.version, 2);
    assert_eq!(rig.service.course(), ["/pay", "/ship", "/screen", "/pay", "/mail"]);
}

#[tokio::test]
async fn content_seen_before_keeps_its_number_and_becomes_current_again() {
    let rig = Rig::new(&flow(&["a"])).await;
    assert_eq!(rig.load(&flow(&["b"])).await, 2);
    assert_eq!(rig.load(&format!("# rolled back\n{}", flow(&["a"]))).await, 1);
    assert_eq!(rig.view(rig.start("1001", "{}").await).await.version, 1);
    assert_eq!(rig.load(&flow(&["c"])).await, 3);
}

#[tokio::test]
async fn a_bad_flow_is_told_its_line_and_changes_nothing() {
    let (rig, admin) = (Rig::new(&flow(&["a"])).await, caller(Role::Admin));

    let undeclared =
        problem(rig.engine.desk.flows.put(&admin, "order", flow(&["a", "b, run: GET bank/b"]).as_bytes()).await);
    let misnamed = problem(rig.engine.desk.flows.put(&admin, "refund", flow(&["b"]).as_bytes()).await);

    assert!(undeclared.detail.starts_with("line 4: step \"b\" calls \"bank\""), "{undeclared}");
    assert_eq!([undeclared.kind, misnamed.kind], [ProblemKind::InvalidFlow; 2]);
    assert_eq!(rig.database.count("select count(*) from flow_versions").await, 1);
}

#[tokio::test]
async fn the_last_file_in_the_folder_is_current_and_a_restart_changes_nothing() {
    let (rig, folder) = (Rig::new(&flow(&["a"])).await, tempfile::tempdir().unwrap());
    let file = folder.path().join("sagadesk.yaml");
    fs::write(&file, format!("{}flows: flows", CONFIG.replace("SERVICE", &rig.service.url()))).unwrap();
    fs::create_dir(folder.path().join("flows")).unwrap();
    for (name, text) in
        [("1.yaml", flow(&["b"])), ("2.YML", flow(&["c"])), ("._2.yaml", "\0".into()), ("README.md", "#".into())]
    {
        fs::write(folder.path().join("flows").join(name), text).unwrap();
    }

    for key in ["first start", "restart"] {
        let node = Node::launch(rig.database.options(), Config::load(&file).unwrap()).await;
        assert_eq!(node.until(node.start(key, "{}").await, Status::Completed).await.version, 3);
    }

    let audit = rig.engine.desk.audit.list(&caller(Role::Manager), &AuditFilter::default()).await.unwrap().items;
    let loads: Vec<&str> = audit.iter().map(|record| record.detail.as_str()).collect();
    assert_eq!(loads, [r#"{"version":3}"#, r#"{"version":1}"#]);
}

#[tokio::test]
async fn a_node_that_restarts_with_an_older_folder_leaves_the_newer_version_current() {
    let (rig, folder) = (Rig::new(&flow(&["a"])).await, tempfile::tempdir().unwrap());
    let file = folder.path().join("sagadesk.yaml");
    fs::write(&file, format!("{}flows: flows", CONFIG.replace("SERVICE", &rig.service.url()))).unwrap();
    fs::create_dir(folder.path().join("flows")).unwrap();
    fs::write(folder.path().join("flows/order.yaml"), flow(&["a"])).unwrap();
    rig.load(&flow(&["screen", "a"])).await;

    let old = Node::launch(rig.database.options(), Config::load(&file).unwrap()).await;

    assert_eq!(old.view(old.start("1042", "{}").await).await.version, 2);
}
