//! A bad flow is refused with its line, the cause and the remedy.

use sagadesk_model::flow::Flow;

/// Four lines, so the first one added is line 5.
const FLOW: &str = "name: order\nsteps:\n  - name: pay\n    run: POST shop/pay\n";

#[track_caller]
fn error(file: impl AsRef<[u8]>) -> String {
    let findings = Flow::check(file.as_ref(), Some(&["shop"])).unwrap_err();
    findings.iter().map(|finding| finding.in_file("f")).collect::<Vec<_>>().join("\n")
}

/// The error for these further lines in the step.
#[track_caller]
fn error_with(lines: &str) -> String {
    error(lines.lines().fold(FLOW.to_owned(), |file, line| format!("{file}    {line}\n")))
}

#[test]
fn an_unknown_key_or_value_suggests_the_nearest_or_lists_them() {
    let rows = [
        ("on_refusl: fix", "f:5: steps[0].on_refusl: unknown key \"on_refusl\".\nDid you mean \"on_refusal\"?"),
        ("undo:\n  call: GET shop/x\n  bdy: 1", "f:7: steps[0].undo.bdy: unknown key \"bdy\".\nDid you mean \"body\"?"),
        ("on_refusal: Fix", "f:5: steps[0].on_refusal: unknown value \"Fix\".\nDid you mean \"fix\"?"),
        ("retry: { tries: 3 }", "f:5: steps[0].retry.tries: unknown key \"tries\".\nUse one of: first, max."),
    ];
    for (lines, message) in rows {
        assert_eq!(error_with(lines), message);
    }
}

#[test]
fn a_value_of_the_wrong_type_is_told_what_to_be() {
    let rows = [
        ("refused: 404", "f:5: steps[0].refused: 404 does not fit here.\nWrite a list, such as [a, b]."),
        ("refused:\n- 404\n- x", "f:7: steps[0].refused[1]: text does not fit here.\nWrite a whole number in range."),
        ("retry: 3", "f:5: steps[0].retry: 3 does not fit here.\nWrite keys and values, such as { name: value }."),
        ("on_refusal:", "f:5: steps[0].on_refusal: an empty value does not fit here.\nWrite one word."),
    ];
    for (lines, message) in rows {
        assert_eq!(error_with(lines), message);
    }
    assert_eq!(error(format!("{FLOW}  - name: b")), "f:5: steps[1]: the key \"run\" is missing.\nAdd it.");
    assert_eq!(error("# nothing yet\n"), "f:1: the key \"name\" is missing.\nAdd it.");
}

#[test]
fn a_time_needs_a_unit_that_has_one_meaning() {
    let remedy = "Write a number and a unit, such as 500ms, 30s, 5m, 2h or 7d.";
    assert_eq!(error_with("timeout: 10"), format!("f:5: steps[0].timeout: \"10\" is not a length of time.\n{remedy}"));
    let ambiguous = format!("f:5: steps[0].timeout: \"5M\" could mean minutes or months.\n{remedy}");
    assert_eq!(error_with("timeout: 5M"), ambiguous);
}

#[test]
fn a_bad_call_is_quoted_with_its_fault() {
    let rows = [
        ("shop/pay", "is not a call.\nWrite METHOD service/path, such as POST payments/charges."),
        ("SEND shop/pay", "has an unknown method.\nUse GET, POST, PUT, PATCH or DELETE."),
        (
            "POST /pay",
            "does not begin with the name of a service.\nWrite METHOD service/path, such as POST payments/charges.",
        ),
        (
            "POST http://shop.test/pay",
            "holds an address.\nDeclare the address under `services` in sagadesk.yaml, and write its name here.",
        ),
        ("POST shop/{id", "has a { with no }.\nClose it."),
        ("POST shop/%2E%2e/admin", "has . or .. in its path.\nWrite the path from the service's address down."),
        ("POST shop/a b", "has a space, #, \\ or } in its path.\nRemove it, or percent-encode it."),
    ];
    for (call, fault) in rows {
        assert_eq!(error(FLOW.replace("POST shop/pay", call)), format!("f:4: steps[0].run: {call:?} {fault}"));
    }
}

#[test]
fn a_step_that_breaks_a_rule_is_named() {
    let rows = [
        (
            "undo: POST shops/x",
            "calls \"shops\", which is not a declared service.\nDid you mean \"shop\"? Declare each service under `services` in sagadesk.yaml.",
        ),
        ("undo: { call: GET shop/x, body: 1 }", "gives a GET a body.\nPut the values in the path, or use POST."),
        (
            "undo: { call: GET shop/x, headers: { Host: a } }",
            "sets the header \"Host\", which sagadesk sets itself.\nRemove it.",
        ),
        ("refused: [500]", "lists 500 as a refusal.\nList only statuses from 400 to 499."),
        ("timeout: 0s", "has a `timeout` time under a millisecond.\nWrite a longer one, such as 1s."),
        (
            "retry: { first: 2m, max: 1m }",
            "has a `first` wait longer than its `max`.\nShorten `first`, or lengthen `max`.",
        ),
    ];
    for (lines, fault) in rows {
        assert_eq!(error_with(lines), format!("f:5: step \"pay\" {fault}"));
    }
}

#[test]
fn a_step_with_no_undo_cannot_come_before_one_that_has_one_and_all_faults_are_told_at_once() {
    let file =
        format!("{FLOW}  - {{ name: b, run: GET shop/b, undo: GET shop/c }}\n  - {{ name: b, run: GET shop/b }}");
    let message = "f:3: step \"pay\" has no undo, but \"b\" comes after it.\n\
        Move \"pay\" last, give it an undo, or write `undo: none` if it leaves nothing to undo.\n\
        f:6: step \"b\" has the name of an earlier step.\nGive each step its own.";
    assert_eq!(error(file), message);
}

#[test]
fn the_line_is_right_after_a_byte_order_mark_with_crlf_and_in_json() {
    let windows = format!("\u{feff}{FLOW}\n    timout: 1s\n").replace('\n', "\r\n");
    let json = "{\n\t\"name\": \"order\",\n\t\"steps\": [{\n\t\t\"name\": \"pay\",\n\t\t\"run\": \"GET shop/a\",\n\t\t\"timout\": \"1s\"}]\n}";
    for file in [windows.as_str(), json] {
        assert_eq!(error(file), "f:6: steps[0].timout: unknown key \"timout\".\nDid you mean \"timeout\"?");
    }
}

#[test]
fn a_pasted_no_break_space_is_named() {
    let space = "the line has a no-break or wide space, as pasted text may.\nType an ordinary space.";
    assert_eq!(error("name:\u{a0}order\nsteps:\n  - name: pay\n"), format!("f:1: {space}"));
    assert_eq!(error("name: order\nsteps:\n  - name:\u{3000}pay\n    run: POST shop/pay\n"), format!("f:3: {space}"));
}

#[test]
fn a_tab_is_reported_on_its_own_line() {
    let tab = "the line is indented with a tab.\nIndent with spaces.";
    assert_eq!(error(format!("{FLOW}\n\ttimeout: 1s\n")), format!("f:6: {tab}"));
    assert_eq!(error("name: order\nsteps:\n\t- name: pay\n"), format!("f:3: {tab}"));
}

#[test]
fn each_fault_of_syntax_has_its_own_remedy() {
    let rows = [
        ("run: POST shop/again", "Keep one of the two."),
        ("title: !env TITLE", "Quote a value that begins with ! or *."),
        (
            "undo: { call: POST shop/{id} }",
            "Check the indentation, and quote a value that holds { } [ ] , # or \": \".",
        ),
    ];
    for (lines, remedy) in rows {
        let error = error_with(lines);
        assert!(error.starts_with("f:5: ") && error.ends_with(remedy), "{error}");
    }
    assert!(error(format!("{FLOW}---\n{FLOW}")).ends_with("Put each in a file of its own."));
    let korean_windows = [FLOW.as_bytes(), b"    title: \xc1\xd6\xb9\xae"].concat();
    assert_eq!(error(korean_windows), "f:5: the text is not UTF-8.\nSave the file in the UTF-8 encoding.");
}

#[test]
fn a_file_that_would_expand_without_bound_is_refused() {
    let level = |file, n: usize| format!("{file}a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let bombs = [
        (1..12).fold("a0: &a0 [x, x]\n".to_owned(), level),
        format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(20_000)),
        "[".repeat(100_000),
        "- ".repeat(65),
    ];
    for bomb in bombs {
        let error = error(bomb);
        assert!(error.ends_with("64 levels deep, or its aliases repeat too much.\nMake it simpler."), "{error}");
    }
}

#[test]
fn a_flow_is_refused_just_past_each_limit() {
    let steps =
        |count| (1..count).fold(FLOW.to_owned(), |file, n| format!("{file}  - {{ name: s{n}, run: GET shop/a }}\n"));
    let padded = |bytes: usize| format!("{FLOW}{}", "#".repeat(bytes - FLOW.len()));
    assert!([steps(100), padded(256 << 10)].iter().all(|file| Flow::check(file.as_bytes(), None).is_ok()));
    assert_eq!(error(steps(101)), "f:2: the flow is over the limit of 100 steps.\nSplit it into several flows.");
    assert_eq!(error(padded((256 << 10) + 1)), "f:1: the file is over the limit of 256 KiB.\nMake it shorter.");
}
