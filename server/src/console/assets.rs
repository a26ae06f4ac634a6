//! The files that the build script put into the binary.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use fly_accept_encoding::Encoding;

struct Asset {
    name: &'static str,
    bytes: &'static [u8],
    /// Under each content encoding, the smallest first.
    packed: &'static [(Encoding, &'static [u8])],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn has_scripts() -> bool {
    ASSETS.iter().any(|asset| asset.name.ends_with(".wasm"))
}

/// The folder is named after the contents, so a file in it may be kept for ever.
pub async fn serve(Path((build, file)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == file && FOLDER.strip_prefix("/assets/") == Some(&build))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match file.rsplit('.').next() {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let fixed = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    let accepted = fly_accept_encoding::encodings(&headers).unwrap_or_default();
    let is_accepted = |encoding: Encoding| accepted.iter().any(|&(it, weight)| it == Some(encoding) && weight > 0.0);
    match asset.packed.iter().find(|(encoding, _)| is_accepted(*encoding)) {
        Some(&(encoding, bytes)) => {
            (fixed, [(header::CONTENT_ENCODING, encoding.to_header_value())], bytes).into_response()
        }
        None => (fixed, asset.bytes).into_response(),
    }
}
