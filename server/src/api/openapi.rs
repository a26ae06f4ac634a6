//! What the OpenAPI description says beyond each route's own part: the token, and the problems that all can answer.

use model::status::Status;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, RefOr, Response, Server,
        path::Operation,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::problem::{MEDIA_TYPE, ProblemDocument};

const EVERY_ROUTE: [(&str, &str); 4] = [
    ("400", "The request cannot be read"),
    ("401", "The token is missing or unknown"),
    ("403", "The token's role may not do this"),
    (
        "503",
        "The database or the workflow is unavailable, or the node is overloaded; send the request again after `Retry-After`",
    ),
];

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "sagadesk"), components(schemas(ProblemDocument, Status)), security(("token" = [])))]
struct Outline;

pub fn outline() -> OpenApi {
    Outline::openapi()
}

pub fn complete(mut description: OpenApi, path_prefix: &str) -> OpenApi {
    description.servers = Some(vec![Server::new(if path_prefix.is_empty() { "/" } else { path_prefix })]);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    for path in description.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete];
        operations.into_iter().flatten().for_each(add_problems);
    }
    description
}

fn add_problems(operation: &mut Operation) {
    let (responses, too_large) =
        (&mut operation.responses.responses, ("413", "The body or a part of it is over its limit"));
    for (status, meaning) in EVERY_ROUTE.into_iter().chain(operation.request_body.is_some().then_some(too_large)) {
        responses.entry(status.to_owned()).or_insert_with(|| Response::new(meaning).into());
    }
    for (status, response) in responses {
        if let (true, RefOr::T(response)) = (status.starts_with(['4', '5']), response) {
            response.content.insert(MEDIA_TYPE.to_owned(), Content::new(Some(Ref::from_schema_name("Problem"))).into());
        }
    }
}
