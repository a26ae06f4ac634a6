use std::net::TcpListener;

use crate::harness::{FLOW, Site};

#[tokio::test]
async fn mistake_is_refused_before_a_database_is_made() {
    let site = Site::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    site.run(&["serve", "--listen", &address]).await.failed_saying(&[&address, "--listen"]);
    site.run(&["serve", "--listen", "8080"]).await.failed_saying(&["8080", "a host and a port"]);

    let serve = ["serve", "--listen", "127.0.0.1:0"];
    site.run(&[&serve[..], &["--config", "absent.yaml"]].concat()).await.failed_saying(&["absent.yaml"]);
    site.write("sagadesk.yaml", "flows: flows\nservises: {}\n");
    site.run(&serve).await.failed_saying(&["sagadesk.yaml:2: ", "Did you mean \"services\"?"]);
    site.write("sagadesk.yaml", "flows: flows\n");
    site.write("flows/order.yaml", FLOW);
    site.run(&serve).await.failed_saying(&["flows/order.yaml:4: ", "not a declared service"]);

    assert!(!site.path("sagadesk-data").exists());
}

#[tokio::test]
async fn sink_that_cannot_be_opened_is_refused_before_a_database_is_made() {
    let site = Site::new();
    for (is_built, settings, mistake) in [
        (cfg!(feature = "nats"), "nats: 'nats://127.0.0.1', credentials_file: absent.creds", "absent.creds"),
        (cfg!(feature = "amqp"), "amqp: 'amqps://127.0.0.1', ca_file: absent.pem", "absent.pem"),
        (cfg!(feature = "kafka"), "kafka: '127.0.0.1:9092', properties: { acks: 0 }", "\"acks\""),
    ] {
        site.write("sagadesk.yaml", format!("sinks: {{ bus: {{ {settings} }} }}"));
        let cause = if is_built { mistake } else { "this build of sagadesk leaves out" };
        site.run(&["serve", "--listen", "127.0.0.1:0"]).await.failed_saying(&["sink \"bus\": ", cause]);
    }
    assert!(!site.path("sagadesk-data").exists());
}

#[tokio::test]
async fn version_is_the_packages() {
    assert_eq!(Site::new().run(&["--version"]).await.succeeded(), format!("sagadesk {}\n", env!("CARGO_PKG_VERSION")));
}
