use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::Response,
};

use super::failure::Failure;

/// The back office has no sign-in, so without this any page open in the same browser could post its forms.
pub async fn require(request: Request, next: Next) -> Result<Response, Failure> {
    if !request.method().is_safe() && is_cross_origin(request.headers()) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "This form came from another site. Use the shop's own page."));
    }
    Ok(next.run(request).await)
}

/// A request with neither header is not from a browser.
fn is_cross_origin(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    headers.get(header::ORIGIN).is_some_and(|origin| {
        let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        origin.zip(headers.get(header::HOST)).is_none_or(|((_, authority), host)| host != authority)
    })
}
