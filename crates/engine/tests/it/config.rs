//! Reading `sagadesk.yaml`. Cargo sets `CARGO_PKG_NAME` for tests, so it stands in for a secret in the environment.

use std::{fs, path::Path};

use config::Config;

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(text.as_bytes(), Path::new("s.yaml")).map_err(|error| error.to_string())
}

#[test]
fn an_empty_file_or_section_is_no_configuration() {
    for text in ["", "# nothing yet", "services:\n  # shop: { url: http://shop.test }\nescalation:\n"] {
        assert!(parse(text).unwrap().services.is_empty());
    }
}

#[test]
fn values_come_from_the_environment() {
    let text = "public_url: https://ops.test/${CARGO_PKG_NAME}/\nservices:\n  shop:\n    url: http://shop.test\n    \
        headers:\n      Authorization: Bearer ${CARGO_PKG_NAME}";
    let config = parse(text).unwrap();
    assert_eq!(config.path_prefix(), "/sagadesk-engine");
    assert_eq!(config.services["shop"].headers.0["authorization"], "Bearer sagadesk-engine");
}

#[test]
fn an_error_names_the_line_and_the_remedy_and_quotes_no_secret() {
    let rows = [
        ("keys_lst: 1d", "services.shop.keys_lst: unknown key \"keys_lst\".\nDid you mean \"keys_last\"?"),
        ("max_in_flight: 0", "services.shop.max_in_flight: 0 does not fit here.\nWrite a whole number above zero."),
        (
            "ca_file: ${SAGADESK_UNSET}",
            "the environment variable SAGADESK_UNSET is not set.\nSet it, or write the value here.",
        ),
        (
            "headers: Bearer ${CARGO_PKG_NAME}",
            "services.shop.headers: text does not fit here.\nWrite keys and values, such as { name: value }.",
        ),
        (
            "headers: { A b: '${CARGO_PKG_NAME}' }",
            "services.shop.headers: HTTP cannot carry the header \"A b\".\nGive it a one-word name and one line of text.",
        ),
    ];
    for (line, message) in rows {
        let error = parse(&format!("services:\n  shop:\n    url: http://shop.test\n    {line}")).err();
        assert_eq!(error.unwrap(), format!("s.yaml:4: {message}"));
    }
    let rows = [
        ("services: { shop: { url: 'kim:hunter2@shop.test' } }", "services.shop.url: this is not an HTTP address.\n"),
        ("services: { my shop: { url: 'http://shop.test' } }", "\"my shop\" cannot name a service.\n"),
        ("lease: 10ms", "the lease is under a second.\n"),
        ("escalation: [{ after: 1h, team: a }, { after: 5m, team: b }]", "escalation: the levels are out of order.\n"),
    ];
    for (line, cause) in rows {
        let error = parse(&format!("\n{line}")).err().unwrap();
        assert!(error.starts_with(&format!("s.yaml:2: {cause}")) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_missing_folder_or_a_bad_flow_in_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (file, flows) = (folder.path().join("sagadesk.yaml"), folder.path().join("flows"));
    let error = || Config::load(&file).err().unwrap().to_string();
    fs::write(&file, "flows: flows").unwrap();
    assert!(error().starts_with(&format!("{}: ", flows.display())) && error().contains("Create the folder"));

    fs::create_dir(&flows).unwrap();
    fs::write(flows.join("order.yaml"), "name: order\nsteps:\n  - name: pay\n    run: POST bank/pay").unwrap();
    assert!(error().starts_with(&format!("{}/order.yaml:4: step \"pay\" calls \"bank\"", flows.display())));
}
