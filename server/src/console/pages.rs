//! Renders pages, and takes the forms that are posted to them.

use std::sync::Arc;

use app::{Answer, Fields, Language, Pulse, Rejected, Viewer, Visit};
use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, Uri, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use leptos::prelude::provide_context;
use model::{
    access::{Caller, Role},
    problem::Problem,
    view::NewToken,
};
use url::form_urlencoded;

use super::{Console, FORM_BYTES, SIGN_IN_BYTES, account_forms, assets, cookies, live};

const OPEN_TO_ALL: [&str; 2] = ["/sign-in", "/setup"];

pub async fn show(State(console): State<Console>, uri: Uri, headers: HeaderMap) -> Response {
    let page = async {
        let visit = console.visit(&headers).await?;
        Ok(match detour(&visit, &uri).await? {
            Some(path) => console.redirect(&path).into_response(),
            None => match spent_setup_link(&visit, &uri).await? {
                Some(rejected) => console.refuse(visit, &uri, &headers, rejected).await,
                None => console.render(visit, &uri, &headers, None).await,
            },
        })
    };
    page.await.unwrap_or_else(|error: store::Error| bare_problem(&headers, error.into()))
}

pub async fn submit(State(console): State<Console>, uri: Uri, headers: HeaderMap, body: Body) -> Response {
    let (visit, mut fields) = match receive(&console, &headers, body).await {
        Ok(received) => received,
        Err(error) => return bare_problem(&headers, error.into()),
    };
    let done = async {
        // A token is shown in the answer itself, so that it is in no address and no cookie.
        if fields.text("form") == "token" {
            let caller = visit.caller()?;
            let token = visit.desk.accounts.create_token(&caller, &new_token(&caller, &fields)?).await?;
            return Ok(console.render(visit.clone(), &uri, &headers, Some(Answer::Token(token))).await);
        }
        let here = uri.to_string();
        Ok(match account_forms::carry_out(&console, &visit, &headers, &fields).await? {
            Some(cookies) => {
                let set =
                    AppendHeaders(cookies.iter().map(|cookie| (header::SET_COOKIE, cookie.encoded().to_string())));
                (set, console.redirect(local(fields.find("back").unwrap_or(&here)))).into_response()
            }
            None => match app::carry_out(visit.desk.clone(), visit.caller()?, fields.clone()).await?.as_str() {
                "" => console.redirect(local(&here)).into_response(),
                path => console.redirect(local(path)).into_response(),
            },
        })
    };
    let result: store::Result<Response> = done.await;
    match result.map_err(Problem::from) {
        Ok(response) => response,
        Err(problem) => {
            fields.0.retain(|(name, _)| !name.contains("password"));
            console.refuse(visit, &uri, &headers, Rejected { fields, problem }).await
        }
    }
}

/// A reload sends the very same fields again, the time at which the page was shown among them.
fn new_token(caller: &Caller, fields: &Fields) -> Result<NewToken, Problem> {
    let flows = fields.text("flows").split([',', ' ']).filter(|flow| !flow.is_empty());
    let mut new = NewToken::new(fields.text("name"), fields.parsed("role")?);
    new.flows = flows.map(str::to_owned).collect();
    new.expires =
        fields.find("expires").filter(|span| !span.is_empty()).map(|_| fields.parsed("expires")).transpose()?;
    new.form = fields.find("shown_at").map(|at| model::text::clip(&format!("{at} {} {}", caller.name, new.name), 200));
    Ok(new)
}

async fn receive(console: &Console, headers: &HeaderMap, body: Body) -> store::Result<(Visit, Fields)> {
    let visit = console.visit(headers).await?;
    let declared = headers.get(header::CONTENT_LENGTH).filter(|_| !headers.contains_key(header::TRANSFER_ENCODING));
    let is_short =
        declared.and_then(|bytes| bytes.to_str().ok()?.parse().ok()).is_some_and(|bytes: usize| bytes <= SIGN_IN_BYTES);
    if !is_short {
        visit.caller()?;
    }
    let bytes = crate::body::read(body, FORM_BYTES).await?.ok_or_else(|| Problem::too_large("The form", "4 MiB"))?;
    Ok((visit, Fields(form_urlencoded::parse(&bytes).into_owned().collect())))
}

/// Where to go instead of the page that was asked for.
async fn detour(visit: &Visit, uri: &Uri) -> store::Result<Option<String>> {
    let parameters: Vec<_> = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
    let Some(user) = &visit.user else {
        let next = form_urlencoded::Serializer::new(String::new()).append_pair("next", &uri.to_string()).finish();
        return Ok((!OPEN_TO_ALL.contains(&uri.path())).then(|| format!("/sign-in?{next}")));
    };
    Ok(match (uri.path(), parameters.as_slice()) {
        ("/sign-in", [(name, next)]) if name == "next" => Some(local(next).to_owned()),
        ("/" | "/sign-in" | "/setup", _) => Some(first_page(user.role).to_owned()),
        ("/workflows", [(name, typed)]) if name == "q" => {
            visit.desk.search.only_match(user, typed).await?.map(|id| format!("/workflows/{id}"))
        }
        _ => None,
    })
}

/// So that nobody fills in a form that can only be refused.
async fn spent_setup_link(visit: &Visit, uri: &Uri) -> store::Result<Option<Rejected>> {
    if uri.path() != "/setup" {
        return Ok(None);
    }
    let given = Fields(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect());
    match visit.desk.accounts.check_setup_link(given.text("secret")).await {
        Err(store::Error::Problem(problem)) => {
            Ok(Some(Rejected { fields: Fields(vec![("form".to_owned(), "setup".to_owned())]), problem }))
        }
        checked => checked.map(|()| None),
    }
}

fn first_page(role: Role) -> &'static str {
    match role {
        Role::Operator => "/queue",
        Role::Manager => "/dashboard",
        _ => "/workflows",
    }
}

/// The path if a browser would take it as one on this site, so that a redirect to it cannot leave the console.
pub fn local(path: &str) -> &str {
    let is_local =
        path.starts_with('/') && !path.starts_with("//") && path.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
    if is_local { path } else { "/" }
}

impl Console {
    pub fn redirect(&self, path: &str) -> Redirect {
        Redirect::to(&format!("{}{path}", self.engine.desk.config.path_prefix()))
    }

    pub async fn refuse(&self, visit: Visit, uri: &Uri, headers: &HeaderMap, rejected: Rejected) -> Response {
        (status_of(&rejected.problem), self.render(visit, uri, headers, Some(Answer::Rejected(rejected))).await)
            .into_response()
    }

    async fn render(&self, visit: Visit, uri: &Uri, headers: &HeaderMap, answer: Option<Answer>) -> Response {
        let prefix = self.engine.desk.config.path_prefix().to_owned();
        let Ok(request) = Request::get(format!("{prefix}{uri}")).body(Body::empty()) else {
            return StatusCode::BAD_REQUEST.into_response();
        };
        let without_counts =
            |_| Pulse { now: self.engine.desk.clock.now(), user: visit.user.clone(), ..Pulse::default() };
        let viewer = Arc::new(Viewer {
            user: visit.user.clone(),
            language: language(headers),
            theme: cookies::parsed(headers, cookies::THEME).unwrap_or_default(),
            offset_minutes: cookies::parsed(headers, cookies::OFFSET)
                .filter(|minutes| (-1440..1440).contains(minutes))
                .unwrap_or(0),
            is_demo: self.is_demo,
            pulse: live::pulse(&visit).await.unwrap_or_else(without_counts),
            has_provider: self.engine.desk.config.oidc.is_some(),
            takes_passwords: self.engine.desk.config.takes_passwords(),
            prefix,
            answer,
        });
        let document = move || app::document(viewer.clone(), assets::FOLDER, assets::has_scripts());
        leptos_axum::render_app_async_with_context(move || provide_context(visit.clone()), document)(request).await
    }
}

/// The viewer's choice, or else the first language of the browser's that we have.
pub fn language(headers: &HeaderMap) -> Language {
    let accepted = headers.get(header::ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let from_browser = || accept_language::parse(accepted).iter().find_map(|tag| tag.split('-').next()?.parse().ok());
    cookies::parsed(headers, cookies::LANGUAGE).or_else(from_browser).unwrap_or_default()
}

pub fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.kind.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// For when we cannot tell who is asking. After a fault on our side, the browser tries again by itself.
pub fn bare_problem(headers: &HeaderMap, problem: Problem) -> Response {
    let text = language(headers).problem(&problem);
    let again = status_of(&problem).is_server_error().then_some([("refresh", "5"), ("retry-after", "5")]);
    (status_of(&problem), again, text).into_response()
}
