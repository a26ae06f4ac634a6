//! The shop's `sagadesk.yaml`. It uses nothing that a team's own could not.

use sqlx::ConnectOptions;

use crate::{
    bank::Bank,
    services::{Service, Services},
    sinks::Sinks,
};

const CHOREOGRAPHIES: &str = include_str!("watched.yaml");
const SAGAS: &str = "    sagas:
      - table: subscription_saga
        flow: subscription
        title: { en: Subscription, ko: 구독 }
        search: [email]
        amount: { value: $.price, currency: USD }
        steps:
          - { name: account, title: { en: Open the account, ko: 계정 개설 } }
          - { name: charge, title: { en: Charge the first month, ko: 첫 달 결제 } }
          - { name: activate, title: { en: Start the plan, ko: 요금제 시작 } }
";

pub fn write(services: &Services, Sinks { address, secret, .. }: &Sinks, bank: &Bank) -> String {
    let sources = services.all().map(source).concat();
    let services = services.all().map(|it| format!("  {}: {{ url: \"http://{}\" }}\n", it.name, it.address)).concat();
    let (bank_address, bank_secret) = (bank.address, &bank.secret);
    format!(
        r#"flows: flows
events: hook
services:
{services}  bank:
    url: "http://{bank_address}"
    encoding: form
    replies:
      - {{ if: {{ status: 400, $.code: BANK_BUSY }}, then: retry }}
      - {{ for: run, if: {{ $.state: PAID }}, then: done }}
      - {{ for: run, if: {{ $.state: WAITING }}, then: pending }}
      - {{ for: run, if: {{ $.state: [DECLINED, RETURNED] }}, then: refused }}
      - {{ for: undo, if: {{ $.state: RETURNED }}, then: done }}
inbound:
  deposits: {{ verify: {{ hmac: "{bank_secret}" }}, flow: transfer, key: $.order, signal: deposit }}
sinks:
  hook: {{ webhook: "http://{address}/hook", secret: "{secret}" }}
  desk: {{ webhook: "http://{address}/desk", secret: "{secret}" }}
sources:
{sources}{CHOREOGRAPHIES}alerts: {{ notify: desk, oldest_unpublished: 10s, oldest_stuck: 10m, back_after: 1m }}
escalation:
  - {{ after: 0s, team: operations, notify: desk }}
  - {{ after: 3m, team: managers, notify: desk }}
  - {{ after: 15m, team: directors, notify: desk, hours: office }}
hours:
  office: {{ zone: Asia/Seoul, days: mon-fri, from: "09:00", to: "18:00" }}
approvers: {{ notify: desk }}
rules:
  - {{ name: after-outage, if: {{ recovered: true }}, then: retry }}
"#
    )
}

/// A refused message is parked after about five seconds, so that nobody has to wait to see it.
fn source(Service { name, pool, .. }: &Service) -> String {
    let mut url = pool.connect_options().to_url_lossy();
    // sqlx adds a setting of its own, which other PostgreSQL clients refuse.
    let settings: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| name.starts_with("ssl")).collect();
    url.query_pairs_mut().clear().extend_pairs(settings);
    let sagas = if *name == "payments" { SAGAS } else { "" };
    let capture = if *name == "shipping" { "cdc" } else { "poll" };
    format!(
        r#"  {name}:
    postgres: "{url}"
    writable: true
    outbox: {{ relay_to: hook, capture: {capture}, tries: 4, retry: {{ first: 1s, max: 2s }}, keep_for: 7d }}
    idempotency: {{ expire: true }}
{sagas}"#
    )
}
