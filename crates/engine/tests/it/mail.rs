//! The e-mail sink, against Mailpit.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use relay::sinks::Undelivered;
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    harness::eventually,
    sinks::{envelope, open},
};

const ADDRESSES: &str = "from: '데스크 <desk@example.com>', to: 'ops@example.com, lead@example.com'";

struct Mailpit {
    process: Child,
    smtp: String,
    http: String,
    folder: TempDir,
}

impl Mailpit {
    /// `TLS` among the arguments stands for a certificate for localhost, and a login of `desk` with `p@ss/word`.
    async fn start(arguments: &str) -> Self {
        config::choose_crypto();
        let folder = TempDir::new().unwrap();
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        fs::write(folder.path().join("cert"), made.cert.pem()).unwrap();
        fs::write(folder.path().join("key"), made.signing_key.serialize_pem()).unwrap();
        fs::write(folder.path().join("users"), "desk:p@ss/word").unwrap();
        let ports = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let [smtp, http] = ports.map(|port| port.local_addr().unwrap().to_string());
        let arguments = arguments.replace("TLS", "--smtp-tls-cert cert --smtp-tls-key key --smtp-auth-file users");
        let mut command = Command::new("mailpit");
        command.args(["--smtp", &smtp, "--listen", &http, "--disable-version-check", "--smtp-disable-rdns"]);
        let process = command.args(arguments.split_whitespace()).current_dir(&folder).stdout(Stdio::null()).spawn();
        let it = Self { process: process.expect("mailpit is not installed"), smtp, http, folder };
        for address in [&it.smtp, &it.http] {
            eventually(async || tokio::net::TcpStream::connect(address).await.map_err(|error| error.to_string())).await;
        }
        it
    }

    fn sink_with_login(&self, scheme: &str, password: &str) -> String {
        let (server, cert) = (self.smtp.replace("127.0.0.1", "localhost"), self.folder.path().join("cert"));
        format!("smtp: '{scheme}://desk:{password}@{server}', ca_file: '{}', {ADDRESSES}", cert.display())
    }

    async fn get(&self, path: &str) -> Value {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        client.get(format!("http://{}/api/v1/{path}", self.http)).send().await.unwrap().json().await.unwrap()
    }
}

impl Drop for Mailpit {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[tokio::test]
async fn a_notice_arrives_as_plain_text_and_cannot_add_a_header() {
    let mailpit = Mailpit::start("").await;
    let sink = open(&format!("smtp: 'smtp://{}', {ADDRESSES}", mailpit.smtp)).unwrap();
    let notice = r#"{"text": "주문 <b>7</b>\rBcc: spy@example.com\n.\nmore", "url": "https://ops.example.com/queue"}"#;

    sink.deliver(&envelope(notice)).await.unwrap();
    sink.deliver(&envelope(notice)).await.unwrap();

    let mail = mailpit.get("message/latest").await;
    assert_eq!(mail["Subject"], "주문 <b>7</b> Bcc: spy@example.com");
    assert_eq!((&mail["From"]["Name"], &mail["HTML"]), (&"데스크".into(), &"".into()));
    assert_eq!((mail["To"].as_array().unwrap().len(), mail["Bcc"].as_array().unwrap().len()), (2, 0));
    assert!(mail["Text"].as_str().unwrap().contains("\r\n.\r\nmore\r\n\r\nhttps://ops.example.com/queue"), "{mail}");
    let both = &mailpit.get("messages").await["messages"];
    assert!(both[0]["MessageID"].is_string() && both[0]["MessageID"] == both[1]["MessageID"], "{both}");
}

#[tokio::test]
async fn a_login_goes_over_tls_of_either_kind_and_a_wrong_one_parks_nothing() {
    for (scheme, arguments) in [("smtp", "TLS --smtp-require-starttls"), ("smtps", "TLS --smtp-require-tls")] {
        let mailpit = Mailpit::start(arguments).await;
        let wrong = open(&mailpit.sink_with_login(scheme, "wrong")).unwrap().deliver(&envelope("{}")).await;
        assert!(matches!(&wrong, Err(Undelivered::Down(why)) if why.contains("535")), "{wrong:?}");

        open(&mailpit.sink_with_login(scheme, "p%40ss%2Fword")).unwrap().deliver(&envelope("{}")).await.unwrap();
        assert_eq!(mailpit.get("messages").await["total"], 1);
    }
}

#[tokio::test]
async fn a_password_is_not_sent_to_a_server_without_tls() {
    let mailpit = Mailpit::start("--smtp-auth-accept-any --smtp-auth-allow-insecure").await;
    let sent = open(&mailpit.sink_with_login("smtp", "secret")).unwrap().deliver(&envelope("{}")).await;
    assert!(matches!(&sent, Err(Undelivered::Down(why)) if why.contains("STARTTLS")), "{sent:?}");
    assert_eq!(mailpit.get("messages").await["total"], 0);
}

#[test]
fn wrong_settings_are_named_and_no_password_is_quoted() {
    for (settings, said) in [
        ("smtp: 'smtp://h', from: a@example.com", "needs a sender and recipients"),
        ("smtp: 'smtp://h', from: a@example.com, to: nobody", "\"nobody\" is no e-mail address"),
        ("smtp: 'smtps://u:hunter2@h?tls=no', from: a@example.com, to: b@example.com", "after its host and port"),
        ("smtp: 'h:25', from: a@example.com, to: b@example.com", "no address of its kind"),
        ("pagerduty: 'https://events.pagerduty.com/hunter2'", "no routing key"),
        ("webhook: 'http://h', to: a@example.com", "it is for smtp"),
    ] {
        let error = open(settings).err().unwrap();
        assert!(error.contains(said) && !error.contains("hunter2"), "{error}");
    }
}
