//! The way to the OpenID Connect provider, and back from it.

use std::collections::HashMap;

use accounts::{Attempt, Callback};
use app::{Fields, Rejected};
use axum::{
    extract::{Query, State},
    http::{HeaderMap, Uri},
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::CookieJar;

use super::{
    Console, cookies,
    pages::{bare_problem, local},
};

type Parameters = Query<HashMap<String, String>>;

pub async fn leave(State(console): State<Console>, uri: Uri, headers: HeaderMap, Query(given): Parameters) -> Response {
    let (engine, next) = (&console.engine, local(given.get("next").map_or("/", String::as_str)));
    let leaving = async {
        let (address, attempt) = engine.desk.accounts.begin_oidc(&engine.desk.config, next.to_owned()).await?;
        let cookie = cookies::make(&engine.desk.config, &headers, cookies::SIGN_IN, serde_json::to_string(&attempt)?);
        Ok((CookieJar::new().add(cookie), Redirect::to(&address)).into_response())
    };
    or_refusal(&console, &uri, &headers, leaving.await).await
}

pub async fn come_back(
    State(console): State<Console>,
    uri: Uri,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> Response {
    let engine = &console.engine;
    let attempt: Option<Attempt> =
        cookies::read(&headers, cookies::SIGN_IN).and_then(|json| serde_json::from_str(&json).ok());
    let session = engine.desk.accounts.finish_oidc(&engine.desk.config, attempt.as_ref(), &callback).await;
    let enter = |session: String| {
        let set = [(cookies::SESSION, session), (cookies::SIGN_IN, String::new())];
        let jar = set.into_iter().fold(CookieJar::new(), |jar, (name, value)| {
            jar.add(cookies::make(&engine.desk.config, &headers, name, value))
        });
        (jar, console.redirect(local(attempt.as_ref().map_or("/", |attempt| &attempt.next)))).into_response()
    };
    or_refusal(&console, &uri, &headers, session.map(enter)).await
}

async fn or_refusal(console: &Console, uri: &Uri, headers: &HeaderMap, result: store::Result<Response>) -> Response {
    let problem = match result {
        Ok(response) => return response,
        Err(error) => error.into(),
    };
    let fields = Fields(vec![("form".to_owned(), "provider".to_owned())]);
    match console.visit(headers).await {
        Ok(visit) => console.refuse(visit, uri, headers, Rejected { fields, problem }).await,
        Err(error) => bare_problem(headers, error.into()),
    }
}
