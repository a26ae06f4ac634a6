//! The event stream that keeps open pages current.

use std::{convert::Infallible, time::Duration};

use app::{Pulse, Visit};
use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, Sse, sse::Event},
};
use futures::StreamExt;

use super::{Console, cookies};

const BEAT: Duration = Duration::from_secs(2);

pub async fn pulse(visit: &Visit) -> store::Result<Pulse> {
    let (desk, user) = (&visit.desk, visit.user.clone());
    let Some(caller) = &visit.user else { return Ok(Pulse { now: desk.clock.now(), ..Pulse::default() }) };
    let read = async {
        Ok((
            desk.cases.count_open_cases().await?,
            desk.alerts.list(caller).await?,
            desk.services.paused_services(caller).await?,
        ))
    };
    let (open_cases, alerts, pauses) = visit.shared(caller.may(model::access::Right::ReadPrivate), read).await?;
    Ok(Pulse { now: desk.clock.now(), user, open_cases, alerts, pauses })
}

/// The session is looked up for each pulse. One that has ended gets a last pulse that says so, and nothing else.
pub async fn stream(State(console): State<Console>, headers: HeaderMap) -> Response {
    if cookies::read(&headers, cookies::SESSION).is_none() {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let engine = console.engine.clone();
    let pulses = futures::stream::unfold(Some(Duration::ZERO), move |pause| {
        let (console, headers) = (console.clone(), headers.clone());
        async move {
            tokio::time::sleep(pause?).await;
            // With the database away the stream ends, and the page says that it is offline.
            let pulse = pulse(&Visit { is_refresh: true, ..console.visit(&headers).await.ok()? }).await.ok()?;
            let event = Event::default().json_data(&pulse).ok()?;
            Some((Ok::<_, Infallible>(event), pulse.user.map(|_| BEAT)))
        }
    });
    let stream = Sse::new(pulses.take_until(async move {
        tokio::select! { () = engine.shutdown_begun() => {}, _ = engine.until_cut_off() => {} }
    }));
    ([("x-accel-buffering", "no")], stream).into_response()
}
