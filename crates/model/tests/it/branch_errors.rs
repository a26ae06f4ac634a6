//! What is refused in a flow with branches, and on which line.

use sagadesk_model::{
    flow::{Flow, Library},
    json::Json,
};

const UNDOABLE: &str = "run: POST s/a, undo: POST s/b";

fn file(steps: &str) -> String {
    format!("name: order\nsteps:\n{}\n", steps.replace("UNDOABLE", UNDOABLE))
}

#[track_caller]
fn refuses(steps: &str, line: u64, words: &str) {
    let findings = Flow::check(file(steps).as_bytes(), Some(&["s"])).unwrap_err();
    assert!(findings[0].message.contains(words) && findings[0].line == line, "{findings:?}");
}

fn link(steps: &str, children: &[(&str, &str)]) -> Result<Flow, String> {
    let content = |steps: &str| Flow::check(file(steps).replace("order", "any").as_bytes(), None).unwrap().content;
    let entry = |(name, steps): &(&str, &str)| (name.to_string(), (1, Json::parse(&content(steps)).unwrap()));
    let library: Library = children.iter().map(entry).collect();
    Flow::link(&Flow::check(file(steps).as_bytes(), None).unwrap().content, &library).map_err(|(_, message)| message)
}

#[test]
fn an_error_inside_a_branch_names_its_own_line() {
    refuses(
        "- name: both\n  parallel:\n  - { name: a, UNDOABLE }\n  - name: b\n    run: POST t/a\n    undo: none",
        7,
        "\"t\"",
    );
    refuses(
        "- name: each\n  for_each: $.lines\n  steps:\n  - { name: a, UNDOABLE }\n  - { name: a, UNDOABLE }",
        7,
        "earlier step",
    );
    refuses("- name: each\n  for_each: $.lines\n  at_once: 0\n  steps: [{ name: a, UNDOABLE }]", 5, "from 1 to 1000");
    refuses("- { name: each, for_each: $.lines, timeout: 1s, steps: [{ name: a, UNDOABLE }] }", 3, "steps inside");
    refuses("- { name: each, for_each: $.lines, save: { a: $.a }, steps: [{ name: a, UNDOABLE }] }", 3, "collect");
    refuses("- { name: group, steps: [{ name: a, UNDOABLE }] }", 3, "Add `for_each`");
    refuses("- { name: both, parallel: [] }", 3, "nothing in `parallel`");
}

#[test]
fn two_branches_may_not_save_one_name() {
    let saving =
        |name: &str| format!("{{ name: {name}, run: {{ call: POST s/a, save: {{ id: $.id }} }}, undo: none }}");
    refuses(&format!("- {{ name: both, parallel: [{}, {}] }}", saving("a"), saving("b")), 3, "both save \"id\"");
}

#[test]
fn a_step_with_no_undo_may_not_run_beside_one_that_can_be_refused() {
    refuses(
        "- { name: both, parallel: [{ name: a, UNDOABLE }, { name: ship, run: POST s/ship }] }",
        3,
        "can still be refused",
    );
    refuses("- { name: each, for_each: $.lines, steps: [{ name: ship, run: POST s/ship }] }", 3, "for another item");
    assert!(
        link("- { name: each, for_each: $.lines, optional: true, steps: [{ name: ship, run: POST s/ship }] }", &[])
            .is_ok()
    );

    let ship = [("shipment", "- { name: ship, run: POST s/ship }")];
    let beside = link("- { name: both, parallel: [{ name: a, UNDOABLE }, { name: b, flow: shipment }] }", &ship);
    assert!(beside.unwrap_err().contains("can still be refused"));
    assert!(link("- { name: b, flow: shipment }\n- { name: a, UNDOABLE }", &ship).unwrap_err().contains("has no undo"));
}

#[test]
fn a_flow_may_not_include_itself_or_one_that_is_missing() {
    refuses("- { name: again, flow: order }", 3, "includes itself");
    let circle =
        link("- { name: a, flow: one }", &[("one", "- { name: b, flow: two }"), ("two", "- { name: c, flow: one }")]);
    assert!(circle.unwrap_err().contains("order → one → two → one"));
    assert!(link("- { name: a, flow: one }", &[]).unwrap_err().contains("there is none"));
}

#[test]
fn five_levels_and_a_thousand_items_are_the_limits() {
    let nested = |levels: usize| {
        let wrap = |inner: String, _| format!("{{ name: each, for_each: $.lines, steps: [{inner}] }}");
        format!("- {}", (0..levels).fold("{ name: a, UNDOABLE }".to_owned(), wrap))
    };
    refuses(&nested(6), 3, "5 levels");
    assert!(link("- { name: a, flow: deep }", &[("deep", &nested(5))]).unwrap_err().contains("5 levels"));

    let flow = link(&nested(5), &[]).unwrap();
    let lines = |count: usize| Json::of(&serde_json::json!({ "lines": vec![1; count] }));
    assert!(flow.check_lists(&lines(1000)).is_ok());
    assert!(flow.check_lists(&lines(1001)).unwrap_err().detail.contains("1,000 items"));
}

#[test]
fn failure_paths_count_the_steps_inside_and_a_sibling_in_flight() {
    let flow = link(
        "- { name: pay, UNDOABLE }\n- { name: both, parallel: [{ name: a, UNDOABLE }, { name: b, UNDOABLE }] }",
        &[],
    );
    assert_eq!(flow.unwrap().failure_paths().len(), 3 + 3 + 2);
}
