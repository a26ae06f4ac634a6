//! Reading a request's body within a size and a time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures::StreamExt;
use model::problem::Problem;

/// Up to here a body over the limit is read and dropped, since a client cut off while sending never sees the refusal.
const DISCARD_BYTES: usize = 16 << 20;
/// For a request's head, and again for its body.
pub const ARRIVE_WITHIN: Duration = Duration::from_secs(30);

pub fn too_slow() -> Problem {
    Problem::invalid("The body did not arrive whole within 30 seconds. Send the request again.")
}

/// None if the body is over the limit.
pub async fn read(body: Body, limit: usize) -> Result<Option<Vec<u8>>, Problem> {
    if body.size_hint().lower() > DISCARD_BYTES as u64 {
        return Ok(None);
    }
    let may_fit = body.size_hint().lower() <= limit as u64;
    let (mut chunks, mut bytes, mut seen) = (body.into_data_stream(), Vec::new(), 0);
    let all = async {
        while seen <= DISCARD_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk?;
            seen += chunk.len();
            if may_fit && seen <= limit {
                bytes.extend_from_slice(&chunk);
            }
        }
        Ok::<_, axum::Error>(())
    };
    match tokio::time::timeout(ARRIVE_WITHIN, all).await {
        Ok(Ok(())) => Ok((seen <= limit).then_some(bytes)),
        _ => Err(too_slow()),
    }
}
