//! Markup, SQL, a formula and a header break, in each field that a user or a service controls.

use axum::{Json, Router, extract::Request, http::StatusCode};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};
use url::form_urlencoded::byte_serialize;

use crate::harness::{Answer, Api, Desk, Services, Site, until};

const LINE: &str =
    r#"=1+1'); drop table audit; --"></title></textarea><img src=x onerror=alert(1)></script><!--{ $x }%s\"#;
const BREAK: &str = "\r\nX-Injected: 1";

#[tokio::test(flavor = "multi_thread")]
async fn it_stays_text_in_pages_exports_queries_and_calls() {
    let (site, listener) = (Site::with_database().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (text, (heard, mut requests)) = (format!("{LINE}{BREAK}"), mpsc::unbounded_channel());
    let (address, reply) = (listener.local_addr().unwrap(), json!({ "code": text, LINE: text }));
    let refuse = async move |request: Request| {
        heard.send((request.uri().clone(), request.headers().clone())).unwrap();
        (if request.uri().path() == "/hook" { StatusCode::GONE } else { StatusCode::UNPROCESSABLE_ENTITY }, Json(reply))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(refuse)).into_future());
    site.execute(participant::SQL).await;
    let mut database = <sqlx::PgConnection as sqlx::Connection>::connect(site.database_url()).await.unwrap();
    participant::enqueue(&mut database, &text, &text, json!({ LINE: text })).await.unwrap();
    let config = json!({
        "services": { "shop": { "url": format!("http://{address}") } },
        "sinks": { "hook": { "webhook": format!("http://{address}/hook"), "secret": "s3cret" } },
        "sources": { "shop": { "postgres": site.database_url(), "writable": true, "outbox": { "relay_to": "hook", "tries": 1 } } },
    });
    site.write("sagadesk.yaml", config.to_string());
    let node = site.serve().await;
    let desk = Desk {
        admin: Api::new(&node.url, &site.token("root", "admin").await),
        node,
        services: Services::start().await,
        site,
    };
    let (api, session) = (&desk.admin, desk.session("admin").await);

    let call = json!({ "call": "POST shop/pay/{note}?q={note}", "headers": { "X-Note": "$.note" }, "title": text });
    let step =
        json!({ "name": "pay", "title": text, "run": call, "on_refusal": "fix", "says": { "refused": "{code}" } });
    api.put("flows/order", json!({ "name": "order", "title": text, "search": ["note"], "steps": [step] }))
        .await
        .expect(200);
    let blocked = api.order(LINE, json!({ "note": LINE, &text: text })).await;
    let path = format!("workflows/{}", blocked["id"].as_str().unwrap());
    let fix = |patch| json!({ "action": "retry", "reason": text, "revision": blocked["revision"], "patch": patch });
    let into_a_header = api.post(&format!("{path}/actions"), fix(json!({ "note": text }))).await;
    into_a_header.is_problem(422, "values-needed", &["note", "line break"]);
    api.post(&format!("{path}/actions"), fix(json!({ "more": text }))).await.expect(200);
    api.post(&format!("{path}/notes"), json!({ "text": text, "escalate": true })).await.expect(201);
    assert_eq!(api.post("services/shop/actions", json!({ "action": "pause", "reason": text })).await.status, 204);
    api.post("tokens", json!({ "name": text, "role": "support" })).await.is_problem(422, "invalid-name", &[]);
    until("the parked message", async || api.get("outbox/shop?state=parked").await.text.contains("onerror")).await;

    let encoded: String = byte_serialize(LINE.as_bytes()).collect();
    assert_eq!(api.keys(&format!("q={encoded}")).await, [LINE]);
    assert_eq!(api.get(&path).await.expect(200)["payload"], json!({ "note": LINE, "more": text, &text: text }));
    let pages = [
        "/queue?cause=",
        "/workflows?flow=order&q=TEXT",
        "/PATH",
        "/PATH?action=fix",
        "/PATH?action=compensate",
        "/audit?q=TEXT&action=TEXT",
        "/audit",
        "/cases",
        "/dashboard",
        "/flows/order",
        "/services",
        "/outbox/shop?key=TEXT",
        "/outbox/shop/message?id=1",
        "/idempotency?key=TEXT",
    ];
    for page in pages.map(|page| page.replace("TEXT", &encoded).replace("PATH", &path)) {
        let answer = api.page(&session, &page).await;
        assert!(answer.status == 200 && answer.text.contains("&lt;img src=x onerror"), "{page}: {answer:?}");
        assert!(
            !answer.text.contains("<img src=x") && !answer.text.contains("</script><!--{"),
            "{page}: {}",
            answer.text
        );
    }
    let note =
        [("form", "note"), ("id", blocked["id"].as_str().unwrap()), ("text", &(LINE.to_owned() + &"x".repeat(2001)))];
    let post = api
        .request(Method::POST, &format!("/{path}"))
        .header("cookie", &session)
        .header("sec-fetch-site", "same-origin");
    let too_long = Answer::to(post.body(serde_urlencoded::to_string(note).unwrap())).await;
    assert!(too_long.text.contains(&"x".repeat(2001)) && !too_long.text.contains("<img src=x"), "{too_long:?}");
    let refused = api.submit(&[("form", "sign_in"), ("name", &text), ("password", &text)]).await;
    assert!(refused.status == 401 && !refused.text.contains("<img src=x"), "{refused:?}");
    let back = api.submit(&[("form", "theme"), ("theme", "dark"), ("back", &format!("/queue{BREAK}"))]).await;
    assert_eq!((back.header("location"), back.header("x-injected")), ("/", ""));

    for file in ["workflows", "queue", "cases", "audit"] {
        let export = api.page(&session, &format!("/exports/{file}.csv")).await.text;
        let rows: Vec<_> = csv::Reader::from_reader(export.as_bytes()).into_records().map(Result::unwrap).collect();
        let cells = || rows.iter().flatten();
        assert!(
            cells().any(|cell| cell.starts_with("'=1+1")) && !cells().any(|cell| cell.starts_with('=')),
            "{export}"
        );
    }

    let requests: Vec<_> = std::iter::from_fn(|| requests.try_recv().ok()).collect();
    assert!(
        requests.iter().any(|(uri, _)| uri.path() == "/hook")
            && requests.iter().any(|(_, headers)| headers.contains_key("x-note"))
    );
    for (uri, headers) in requests {
        assert!(!headers.contains_key("x-injected") && uri.path().matches('/').count() <= 2, "{uri} {headers:?}");
    }
    assert_ne!(api.get("audit").await.expect(200)["items"][0], Value::Null);
}
