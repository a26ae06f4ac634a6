use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use super::{PATIENCE, eventually};

/// A client of one node. Paths that begin with a slash start at the node's root, and others under `/api/v1/`.
#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Api {
    /// With an empty token it sends no `Authorization` header.
    pub fn new(url: &str, token: &str) -> Self {
        #[allow(deprecated, reason = "this client speaks plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        Self { client: client.timeout(PATIENCE).build().unwrap(), url: url.to_owned(), token: token.to_owned() }
    }

    /// The same caller at another node.
    pub fn at(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let root = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = self.client.request(method, format!("{}{root}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    /// Posts one of the console's forms, as a browser without scripts does.
    pub async fn submit(&self, fields: &[(&str, &str)]) -> Answer {
        let body = serde_urlencoded::to_string(fields).unwrap();
        Answer::to(self.request(Method::POST, "/sign-in").header("sec-fetch-site", "same-origin").body(body)).await
    }

    pub async fn page(&self, session: &str, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path).header("cookie", session)).await
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Answer {
        Answer::to(self.request(Method::POST, path).body(body.to_string())).await
    }

    pub async fn put(&self, path: &str, body: impl ToString) -> Answer {
        Answer::to(self.request(Method::PUT, path).body(body.to_string())).await
    }

    /// Starts an order, and returns it once it is blocked, stuck or ended.
    pub async fn order(&self, key: &str, payload: Value) -> Value {
        self.post("workflows?wait=100s", json!({ "flow": "order", "key": key, "payload": payload })).await.expect(201)
    }

    pub async fn workflow(&self, workflow: &Value) -> Value {
        self.get(&format!("workflows/{}", workflow["id"].as_str().unwrap())).await.expect(200)
    }

    /// Acts at the revision of `workflow`.
    pub async fn act(&self, workflow: &Value, action: &str, patch: Value) -> Answer {
        let request = json!({ "action": action, "reason": "Asked by the customer", "revision": workflow["revision"], "patch": patch });
        self.post(&format!("workflows/{}/actions", workflow["id"].as_str().unwrap()), request).await
    }

    pub async fn once_it_is(&self, status: &str, workflow: &Value) -> Value {
        eventually(status, async || Some(self.workflow(workflow).await).filter(|now| now["status"] == status)).await
    }

    /// The keys of every workflow that the query finds, page after page.
    pub async fn keys(&self, query: &str) -> Vec<String> {
        let (mut keys, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("workflows?{query}&after={after}")).await.expect(200);
            keys.extend(page["items"].as_array().unwrap().iter().map(|item| item["key"].as_str().unwrap().to_owned()));
            let Some(next) = page["next"].as_str() else { return keys };
            after = next.to_owned();
        }
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, text: response.text().await.unwrap() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// Asserts a whole problem document whose detail holds each phrase.
    #[track_caller]
    pub fn is_problem(&self, status: u16, kind: &str, phrases: &[&str]) {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(problem["type"], format!("urn:sagadesk:problem:{kind}"), "{problem}");
        assert_eq!(problem["status"], status);
        assert_eq!(problem["title"].as_str().unwrap().to_lowercase(), kind.replace('-', " "));
        let detail = problem["detail"].as_str().unwrap();
        assert!(phrases.iter().all(|phrase| detail.contains(phrase)), "wanted {phrases:?} in {detail:?}");
    }
}
