//! Tries everything that the routers hold as nobody and as each role. What they hold is asked of them, so a new route,
//! server function or form fails this test until it is given its roles here.
#![allow(clippy::unwrap_used)]

#[path = "../tests/it/harness/database.rs"]
mod database;

use std::collections::{BTreeMap, BTreeSet};

use app::FormName;
use axum::{
    Router,
    body::Body,
    http::{Request, request::Builder},
    response::Response,
};
use config::Config;
use engine::Engine;
use futures::StreamExt;
use model::access::{Caller, Role, Role::*};
use serde_json::{Value, json};
use strum::VariantArray;
use tower::ServiceExt;

use crate::{api, console, health, health::Metrics, http};

const ID: &str = "00000000-0000-7000-8000-000000000000";

const ALL: &[Role] = &[Support, Operator, Manager, Admin, Service];
const STAFF: &[Role] = &[Support, Operator, Manager, Admin];
const STARTERS: &[Role] = &[Operator, Manager, Admin, Service];
const OPERATORS: &[Role] = &[Operator, Manager, Admin];
const MANAGERS: &[Role] = &[Manager, Admin];
const ADMINS: &[Role] = &[Admin];

const OPEN_TO_ALL: [&str; 10] = [
    "/api",
    "/api/",
    "/api/{*rest}",
    "/api/v1/openapi.json",
    "/assets/{build}/{file}",
    "/healthz",
    "/inbound/{name}",
    "/readyz",
    "/sign-in/oidc",
    "/sign-in/oidc/back",
];

/// Each with a body that is well formed, so that only the role can be why it is refused.
fn api_routes() -> Vec<(&'static str, &'static [Role], Value)> {
    let act = |action: &str| json!({ "action": action, "reason": "Asked" });
    let bulk = json!({ "action": "retry", "reason": "Asked", "filter": {} });
    let reads = [
        "GET /alerts",
        "GET /case-history",
        "GET /cases",
        "GET /causes",
        "GET /causes/{id}",
        "GET /coordinator",
        "GET /dashboard",
        "GET /flows",
        "GET /flows/{name}",
        "GET /idempotency",
        "GET /idempotency/{key}",
        "GET /inbound",
        "GET /inbound-messages",
        "GET /outbox",
        "GET /outbox/{source}",
        "GET /outbox/{source}/{id}",
        "GET /prepared-transactions",
        "GET /services",
        "GET /watches",
        "GET /workflows/{id}/related",
    ];
    let others = [
        ("GET /workflows", ALL, Value::Null),
        ("GET /workflows/{id}", ALL, Value::Null),
        ("GET /audit", MANAGERS, Value::Null),
        ("GET /bulk-actions", OPERATORS, Value::Null),
        ("GET /bulk-actions/{id}", OPERATORS, Value::Null),
        ("GET /tokens", ADMINS, Value::Null),
        ("GET /users", ADMINS, Value::Null),
        ("POST /approvals/{id}/actions", MANAGERS, act("approve")),
        ("POST /bulk-actions", OPERATORS, bulk.clone()),
        ("POST /bulk-actions/{id}/actions", OPERATORS, act("cancel")),
        ("POST /bulk-previews", OPERATORS, bulk),
        ("POST /cancellations", STARTERS, json!({ "flow": "order", "key": "1", "reason": "Asked" })),
        ("POST /cases/{id}/actions", OPERATORS, act("take")),
        ("POST /causes/{id}/notes", OPERATORS, json!({ "text": "Restock first" })),
        ("POST /coordinator/actions", OPERATORS, act("resume")),
        ("POST /flows/{name}/dry-runs", STARTERS, json!({ "payload": {} })),
        ("POST /idempotency/{source}/{key}/actions", OPERATORS, act("release")),
        ("POST /inbound-messages/{id}/actions", OPERATORS, act("discard")),
        ("POST /outbox/{source}/{id}/actions", OPERATORS, act("retry")),
        (
            "POST /outbox/{source}/parked/actions",
            OPERATORS,
            json!({ "action": "retry", "reason": "r", "parked_by": "2026-01-01T00:00:00Z" }),
        ),
        ("POST /services/{name}/actions", OPERATORS, act("pause")),
        ("POST /signals", STARTERS, json!({ "flow": "order", "key": "1", "name": "paid" })),
        ("POST /tokens", ADMINS, json!({ "name": "new", "role": "support" })),
        ("POST /tokens/{id}/actions", ADMINS, act("revoke")),
        ("POST /users", ADMINS, json!({ "name": "new", "role": "support", "password": "long enough" })),
        ("POST /users/{name}/actions", ADMINS, act("disable")),
        ("POST /workflows", STARTERS, json!({ "flow": "order", "key": "1" })),
        ("POST /workflows/{id}/actions", OPERATORS, json!({ "action": "retry", "reason": "Asked", "revision": 1 })),
        ("POST /workflows/{id}/erasures", ADMINS, json!({ "reason": "Asked" })),
        ("POST /workflows/{id}/notes", STAFF, json!({ "text": "Called" })),
        ("POST /workflows/{id}/reveals", ALL, json!({ "field": "phone" })),
        ("POST /workflows/{id}/signals/{name}", STARTERS, json!({})),
        ("PUT /flows/{name}", ADMINS, json!({})),
    ];
    reads.into_iter().map(|route| (route, STAFF, Value::Null)).chain(others).collect()
}

fn server_function(path: &str) -> (&'static [Role], Value) {
    let filters = json!({ "filters": { "path": "/", "given": {} }, "id": "77" });
    match path.strip_prefix("/console/").unwrap() {
        "services" | "flows" | "outboxes" => (STAFF, json!({})),
        "queue" | "workflows" | "case_history" | "dashboard" | "causes" | "cause" => (STAFF, filters),
        "bulk_actions" => (OPERATORS, json!({})),
        "bulk" => (OPERATORS, filters),
        "workflow" | "related" => (STAFF, json!({ "id": ID })),
        "flow" => (STAFF, json!({ "name": "order" })),
        "message" | "outbox" => (STAFF, json!({ "source": "shop", "id": "77", "filter": {} })),
        "idempotency" => (STAFF, json!({ "key": "k" })),
        "submit" => (STAFF, json!({ "fields": [] })),
        "bulk_preview" => (OPERATORS, json!({ "fields": [["action", "retry"], ["cause", "late"]] })),
        "audit" => (MANAGERS, filters),
        "settings" => (ADMINS, json!({})),
        other => panic!("say here who may call the server function {other}"),
    }
}

fn form(name: FormName) -> (&'static [Role], String) {
    let (roles, fields) = match name {
        FormName::Note => (STAFF, "id=ID&text=Called"),
        FormName::Cancel => (STAFF, "id=ID&offer=ask"),
        FormName::CauseNote => (OPERATORS, "id=late&text=Restock"),
        FormName::Signal => (OPERATORS, "id=ID&name=paid"),
        FormName::Reveal => (STAFF, "id=ID&field=phone"),
        FormName::Act => (OPERATORS, "id=ID&action=pause&revision=1"),
        FormName::Case => (OPERATORS, "id=77&action=take"),
        FormName::ParkedMessages => (OPERATORS, "source=shop&action=retry&parked_by=2026-01-01T00:00:00Z"),
        FormName::Message => (OPERATORS, "source=shop&id=77&action=retry"),
        FormName::ReleaseKey => (OPERATORS, "source=shop&key=k"),
        FormName::Bulk => (OPERATORS, "action=retry&cause=late"),
        FormName::CancelBulk => (OPERATORS, "id=77"),
        FormName::Service => (OPERATORS, "service=shop&action=pause"),
        FormName::InboundMessage => (OPERATORS, "id=77"),
        FormName::Approval => (MANAGERS, "id=77&action=approve"),
        FormName::AddUser => (ADMINS, "name=other&role=support&password=long+enough"),
        FormName::User => (ADMINS, "user=nobody&action=disable"),
        FormName::RevokeToken => (ADMINS, "id=77"),
        FormName::TestSink => (ADMINS, "sink=none"),
        FormName::Erase => (ADMINS, "id=ID"),
    };
    (roles, format!("form={}&reason=Asked&{}", <&str>::from(name), fields.replace("ID", ID)))
}

/// axum lists a router's paths nowhere else.
fn paths_of(router: &Router) -> BTreeSet<String> {
    let shown = format!("{router:?}");
    let quoted = shown.split('"').skip(1).step_by(2);
    quoted
        .filter(|text| text.starts_with('/') && *text != "/" && !text.contains("__private"))
        .map(str::to_owned)
        .collect()
}

fn filled(path: &str) -> String {
    let id = if path.contains("/workflows/") { ID } else { "77" };
    path.split('/')
        .map(|part| if part == "{id}" { id } else { part.trim_matches(['{', '}']) })
        .collect::<Vec<_>>()
        .join("/")
}

#[derive(Clone, Copy, PartialEq)]
enum Interface {
    Api,
    Console,
}

struct Desk {
    router: Router,
    /// A token and a session. `service` cannot sign in, so it tries its token as one.
    proofs: Vec<(Role, String, String)>,
    wrong: Vec<String>,
}

impl Desk {
    async fn send(&self, request: Builder, body: &str) -> Response {
        let request = request.header("sec-fetch-site", "same-origin").header("content-type", "application/json");
        self.router.clone().oneshot(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap()
    }

    /// Nobody is tried with no proof, with false ones, and with the admin's proof for the other interface.
    async fn expect(&mut self, interface: Interface, method: &str, path: &str, body: &str, allowed: &[Role]) {
        let request = || Request::builder().method(method).uri(path);
        let with = |interface: Interface, token: &str, session: &str| match interface {
            Interface::Api => request().header("authorization", format!("Bearer {token}")),
            Interface::Console => request().header("cookie", format!("sagadesk_session={session}")),
        };
        let (_, token, session) = self.proofs.iter().find(|(role, ..)| *role == Admin).unwrap();
        let other = if interface == Interface::Api { Interface::Console } else { Interface::Api };
        let nobodies = [
            request(),
            with(interface, "made-up", "made-up"),
            with(interface, session, token),
            with(other, token, session),
        ];
        let roles = self.proofs.iter().map(|(role, token, session)| {
            (
                Some(*role).filter(|role| interface == Interface::Api || *role != Service),
                with(interface, token, session),
            )
        });
        for (role, request) in nobodies.map(|request| (None, request)).into_iter().chain(roles).collect::<Vec<_>>() {
            let response = self.send(request, body).await;
            let (status, headers) = (response.status().as_u16(), response.headers());
            let is_right = match role {
                None => status == 401,
                Some(role) if allowed.contains(&role) => status < 400 || [404, 409, 422].contains(&status),
                Some(_) => status == 403,
            };
            let policy = headers["content-security-policy"].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{path}");
            assert_eq!(
                [&headers["x-content-type-options"], &headers["x-frame-options"]],
                ["nosniff", "DENY"],
                "{path}"
            );
            if !is_right {
                self.wrong.push(format!("{method} {path} {body} as {role:?}: {status}"));
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_that_is_served_admits_its_roles_and_nobody_else() {
    let database = database::TestDatabase::create().await;
    let pool = store::database::connect(database.url.parse().unwrap()).await.unwrap();
    store::database::migrate(&pool).await.unwrap();
    let (engine, metrics) = (Engine::launch(pool, Config::default()).await.unwrap(), Metrics::record().unwrap());
    let router = http::router(engine.clone(), metrics.clone(), false, None);
    let mut desk = Desk { router, proofs: Vec::new(), wrong: Vec::new() };
    for &role in Role::VARIANTS {
        let token = engine
            .desk
            .accounts
            .create_token(&Caller::command_line(), &model::view::NewToken::new("test", role))
            .await
            .unwrap();
        let session =
            if role == Service { token.clone() } else { engine.desk.accounts.sign_in_to_demo(role).await.unwrap() };
        desk.proofs.push((role, token, session));
    }

    let routes: BTreeMap<(String, String), _> = api_routes()
        .into_iter()
        .map(|(route, roles, body)| (route.split_once(' ').unwrap(), (roles, body)))
        .map(|((method, path), rest)| ((format!("/api/v1{path}"), method.to_owned()), rest))
        .collect();
    let served = [
        api::router(engine.clone()),
        console::router(engine.clone(), false),
        health::router(engine.clone(), metrics, false),
    ];
    let served: BTreeSet<String> = served.iter().chain([&desk.router]).flat_map(paths_of).collect();
    let others = OPEN_TO_ALL
        .into_iter()
        .chain(["/console/{function}", "/exports/{file}", "/live", "/metrics"])
        .map(str::to_owned);
    assert_eq!(served, routes.keys().map(|(path, _)| path.clone()).chain(others).collect());

    for ((path, method), (roles, body)) in &routes {
        let unknown = desk.send(Request::builder().method("TRACE").uri(filled(path)), "").await;
        let methods = unknown.headers()["allow"].to_str().unwrap().split(',').filter(|method| *method != "HEAD");
        methods.for_each(|method| assert!(routes.contains_key(&(path.clone(), method.to_owned())), "{method} {path}"));
        desk.expect(Interface::Api, method, &filled(path), &body.to_string(), roles).await;
    }

    desk.expect(Interface::Api, "GET", "/metrics", "", STAFF).await;

    let functions: Vec<_> = leptos::server_fn::axum::server_fn_paths().collect();
    assert!(functions.iter().any(|(path, _)| *path == "/console/settings"));
    for (path, method) in functions {
        let (roles, arguments) = server_function(path);
        desk.expect(Interface::Console, method.as_str(), path, &arguments.to_string(), roles).await;
    }
    for (roles, fields) in FormName::VARIANTS.iter().copied().map(form) {
        let arguments = json!({ "fields": url::form_urlencoded::parse(fields.as_bytes()).collect::<Vec<_>>() });
        desk.expect(Interface::Console, "POST", "/console/submit", &arguments.to_string(), roles).await;
        desk.expect(Interface::Console, "POST", "/password", &fields, roles).await;
    }
    desk.expect(Interface::Console, "POST", "/password", "form=token&name=new&role=admin", ADMINS).await;
    for (file, roles) in
        [("workflows", STAFF), ("queue", STAFF), ("cases", STAFF), ("dashboard", STAFF), ("audit", MANAGERS)]
    {
        desk.expect(Interface::Console, "GET", &format!("/exports/{file}.csv"), "", roles).await;
    }
    assert_eq!(desk.wrong, Vec::<String>::new());

    // A session that is not one gets a single pulse, which sends its page to sign in.
    assert_eq!(desk.send(Request::get("/live"), "").await.status(), 401);
    for (role, _, session) in &desk.proofs {
        let stream = desk.send(Request::get("/live").header("cookie", format!("sagadesk_session={session}")), "").await;
        let pulses: Vec<_> = stream.into_body().into_data_stream().take(2).map(Result::unwrap).collect().await;
        let first: Value = serde_json::from_slice(pulses[0].strip_prefix(b"data: ").unwrap()).unwrap();
        let expected = if *role == Service { (1, Value::Null) } else { (2, json!(role)) };
        assert_eq!((pulses.len(), first["user"]["role"].clone()), expected);
    }
    for page in ["/", "/queue", "/settings", "/audit", &format!("/workflows/{ID}"), "/not-a-page"] {
        let response = desk.send(Request::get(page), "").await;
        assert!(response.headers()["location"].to_str().unwrap().starts_with("/sign-in?"), "{page}");
    }
    engine.shutdown().await;
}
