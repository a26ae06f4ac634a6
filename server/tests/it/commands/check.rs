use crate::harness::{FLOW, Site};

#[tokio::test]
async fn every_bad_file_is_reported_with_its_line_and_remedy() {
    let site = Site::new();
    site.write("good.yaml", FLOW);
    site.write("typo.yaml", FLOW.replace("on_refusal", "on_refusl"));
    site.write("order.yaml", FLOW.replace("undo: POST shop/undo-payment,", ""));
    let outcome = site.run(&["check", "typo.yaml", "absent.yaml", "good.yaml", "order.yaml"]).await.failed_saying(&[
        "typo.yaml:7: ",
        "Did you mean \"on_refusal\"?",
        "absent.yaml: No such file",
        "order.yaml:5: step \"payment\" has no undo",
        "Move \"payment\" last",
    ]);
    assert!(
        outcome.stdout.starts_with("good.yaml: the flow \"order\" has 4 steps and 10 failure paths\n"),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn steps_and_warnings_are_printed() {
    let site = Site::new();
    site.write(
        "pay.yaml",
        "name: pay\nsteps:\n  - name: pay\n    run: { call: POST bank/pay, save: { id: $.id } }\n    undo: POST bank/refund/{id}\n",
    );
    let report = site.run(&["check", "pay.yaml"]).await.succeeded();
    let steps = "  1. pay\n     run      POST bank/pay\n     undo     POST bank/refund/{id}\n     refused  undo\n";
    assert!(report.contains(&format!("{steps}pay.yaml:5: warning: the undo of step \"pay\" needs \"id\"")), "{report}");
}

#[tokio::test]
async fn services_are_checked_without_the_configurations_secrets() {
    let site = Site::new();
    site.write("order.yaml", FLOW);
    site.write("sagadesk.yaml", "services:\n  shop:\n    url: ${SAGADESK_TEST_UNSET}\n");
    site.run(&["check", "order.yaml"]).await.succeeded();
    site.run(&["check", "sagadesk.yaml"]).await.failed_saying(&["sagadesk.yaml:3: ", "SAGADESK_TEST_UNSET is not set"]);

    let with_other = ["check", "order.yaml", "--config", "other.yaml"];
    site.write("other.yaml", "services:\n  shops:\n    url: ${SAGADESK_TEST_UNSET}\n");
    site.run(&with_other).await.failed_saying(&["order.yaml:4: ", "Did you mean \"shops\"?"]);
    site.write("other.yaml", "- services\n");
    site.run(&with_other).await.failed_saying(&["other.yaml:1: "]);
}

#[tokio::test]
async fn a_configuration_is_known_by_what_it_holds_whatever_its_name() {
    let site = Site::new();
    site.write("production.yaml", "services: { shop: { url: 'http://127.0.0.1:1' } }");
    assert!(site.run(&["check", "production.yaml"]).await.succeeded().contains("a configuration with 1 service"));
}
