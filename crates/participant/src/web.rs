//! Reads calls from axum's requests and turns replies into its responses.

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, OriginalUri, Request},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode};

use crate::{Call, Error, Reply};

impl<S: Send + Sync> FromRequest<S> for Call {
    type Rejection = Reply;

    async fn from_request(request: Request, state: &S) -> Result<Self, Reply> {
        let headers = request.headers();
        let key = key_in(headers, "Idempotency-Key")?;
        let key = key.ok_or_else(|| Reply::bad_request("The Idempotency-Key header is missing. Send one."))?;
        let forward_key = key_in(headers, "Sagadesk-Forward-Key")?;
        let [workflow, step] = ["sagadesk-workflow", "sagadesk-step"]
            .map(|name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()));

        let seconds = headers.get("sagadesk-hold-for").map(|value| value.to_str().ok()?.parse::<u32>().ok());
        let seconds = seconds
            .map(|read| read.ok_or_else(|| Reply::bad_request("Sagadesk-Hold-For must be a whole number of seconds.")))
            .transpose()?;
        // A nested router sees only the end of the path, which two routes may share.
        let uri = request.extensions().get::<OriginalUri>().map_or(request.uri(), |original| &original.0);
        let target = format!("{} {}", request.method(), uri.path_and_query().map_or("/", |path| path.as_str()));
        let body = Bytes::from_request(request, state)
            .await
            // Not 400: a body cut short says nothing against the request, and must not read as a refusal.
            .map_err(|rejection| match rejection.status() {
                StatusCode::BAD_REQUEST => (StatusCode::REQUEST_TIMEOUT, rejection),
                status => (status, rejection),
            })
            .map_err(|(status, rejection)| Reply::problem(status, "UnreadableBody", &rejection.body_text()))?;

        let mut call = Call::new(key, target, body);
        (call.forward_key, call.workflow, call.step) = (forward_key, workflow, step);
        call.hold_for = seconds.map(|seconds| std::time::Duration::from_secs(seconds.into()));
        Ok(call)
    }
}

fn key_in(headers: &HeaderMap, name: &str) -> Result<Option<String>, Reply> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    match value.to_str().ok().and_then(unquote) {
        Some(key) if values.next().is_none() => Ok(Some(key)),
        _ => Err(Reply::bad_request(&format!("Send one {name} header, of ASCII text, bare or in double quotes."))),
    }
}

/// A quoted key is a structured-field string (RFC 8941), whose only escapes are `\"` and `\\`.
fn unquote(value: &str) -> Option<String> {
    let Some(quoted) = value.strip_prefix('"') else { return Some(value.to_owned()) };
    let mut key = String::new();
    let mut rest = quoted.chars();
    loop {
        match rest.next()? {
            '"' => return rest.next().is_none().then_some(key),
            '\\' => key.push(rest.next().filter(|escaped| matches!(escaped, '"' | '\\'))?),
            plain => key.push(plain),
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let response = Response::builder().status(self.status);
        let response = self.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
        response.body(Body::from(self.body)).unwrap_or_else(|error| Error::Handler(error.into()).into_response())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let reply = match self {
            Error::BadRequest(detail) => Reply::bad_request(&detail),
            error => {
                tracing::error!(%error, "a call failed");
                Reply::problem(StatusCode::INTERNAL_SERVER_ERROR, "Failed", "The call failed. Send it again.")
            }
        };
        reply.into_response()
    }
}
