//! Guessing passwords, and the cookie that a right one earns.

use futures::future::join_all;
use serde_json::json;

use crate::harness::{Answer, Api, Desk, PASSWORD};

async fn sign_in(api: &Api, name: &str, password: &str) -> Answer {
    api.submit(&[("form", "sign_in"), ("name", name), ("password", password)]).await
}

#[tokio::test]
async fn a_name_gets_ten_wrong_passwords_in_five_minutes_over_all_nodes_whether_or_not_it_exists() {
    let desk = Desk::open().await;
    let (other, _, _) = (desk.site.serve().await, desk.session("operator").await, desk.session("support").await);
    let apis = [desk.admin.clone(), desk.admin.at(&other.url)];
    for spellings in [["operator", " OPERATOR"], ["nobody", "Nobody "]] {
        let guesses = join_all((0..14).map(|n| sign_in(&apis[n % 2], spellings[n % 2], "a guess"))).await;
        let count = |status| guesses.iter().filter(|answer| answer.status == status).count();
        assert_eq!((count(401), count(429)), (10, 4));
    }
    let locked = sign_in(&apis[0], "operator", PASSWORD).await;
    assert_eq!((locked.status, locked.header("retry-after"), locked.header("set-cookie")), (429, "300", ""));
    assert!(locked.text.contains("Too many wrong passwords"));
    assert_eq!(sign_in(&apis[0], "support", PASSWORD).await.status, 303);

    let reset = json!({ "action": "set_password", "reason": "Locked out", "password": "another password" });
    assert_eq!(desk.admin.post("users/operator/actions", reset).await.status, 204);
    assert_eq!(sign_in(&apis[1], "operator", "another password").await.status, 303);

    assert_eq!(sign_in(&apis[1], "nobody", "a guess").await.status, 429);
    desk.site.execute("update password_tries set until = now()").await;
    assert_eq!(sign_in(&apis[1], "nobody", "a guess").await.status, 401);
}

#[tokio::test]
async fn over_https_the_cookie_is_secure_and_browsers_are_told_to_stay_there() {
    let desk = Desk::with("public_url: https://ops.example.com/sagas").await;
    desk.session("support").await;
    let answer = sign_in(&desk.admin, "support", PASSWORD).await;
    let attributes: Vec<_> = answer.header("set-cookie").split("; ").skip(1).collect();
    assert_eq!(attributes, ["HttpOnly", "SameSite=Lax", "Secure", "Path=/sagas"]);
    assert_eq!(
        (answer.header("strict-transport-security"), answer.header("cache-control")),
        ("max-age=31536000", "no-store")
    );
}

#[tokio::test]
async fn behind_a_proxy_with_tls_the_cookie_is_secure_though_no_public_url_says_so() {
    let desk = Desk::open().await;
    desk.session("support").await;
    for (header, value, is_secure) in [
        ("origin", "https://ops.example.com", true),
        ("x-forwarded-proto", "https", true),
        ("origin", "http://ops", false),
    ] {
        let answer = sign_in_with(&desk.admin, (header, value), "support", PASSWORD).await;
        assert_eq!(answer.header("set-cookie").contains("; Secure"), is_secure, "{value}");
    }
}

async fn sign_in_with(api: &Api, (header, value): (&str, &str), name: &str, password: &str) -> Answer {
    let request = api.request(reqwest::Method::POST, "/sign-in").header("sec-fetch-site", "same-origin");
    Answer::to(request.header(header, value).body(format!("form=sign_in&name={name}&password={password}"))).await
}

#[tokio::test]
async fn a_stranger_cannot_lock_out_a_browser_that_has_signed_in_before() {
    let desk = Desk::open().await;
    let (api, _, _) = (&desk.admin, desk.session("admin").await, desk.session("support").await);
    let browser_of = async |name: &str| {
        let cookies = sign_in(api, name, PASSWORD).await.headers;
        cookies.get_all("set-cookie").iter().nth(1).unwrap().to_str().unwrap().split(';').next().unwrap().to_owned()
    };
    let (own, anothers) = (browser_of("admin").await, browser_of("support").await);

    join_all((0..11).map(|_| sign_in(api, "admin", "guess"))).await;

    assert_eq!(sign_in_with(api, ("cookie", &anothers), "admin", PASSWORD).await.status, 429);
    assert_eq!(sign_in_with(api, ("cookie", &own), "admin", PASSWORD).await.status, 303);
    assert_eq!(sign_in(api, "admin", PASSWORD).await.status, 429);
}

#[tokio::test]
async fn passwords_can_be_turned_off_beside_a_provider() {
    let oidc =
        "{ issuer: 'http://127.0.0.1:1', client_id: c, role_claim: groups, roles: { ops: admin }, passwords: false }";
    let desk = Desk::with(&format!("public_url: http://ops.example.com\noidc: {oidc}")).await;
    assert_eq!(desk.session("admin").await, "");
    let refused = sign_in(&desk.admin, "admin", PASSWORD).await;
    assert_eq!(refused.status, 403);
    assert!(!refused.text.contains("type=\"password\"") && !desk.node.stdout().contains("/setup"));
}
