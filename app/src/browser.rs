//! What only a browser does: tick, listen for pulses and tell the server its time zone.

use std::time::Duration;

use chrono::{Local, TimeDelta, Utc};
use leptos::{ev, prelude::*};
use wasm_bindgen::{JsCast, prelude::*};
use web_sys::{EventSource, HtmlDocument, HtmlElement, MessageEvent};

use crate::{
    Pulse,
    live::Live,
    viewer::{href, viewer},
};

/// Pulses come every two seconds.
const SILENCE: TimeDelta = TimeDelta::seconds(7);

pub fn come_alive(live: Live) {
    tell_time_zone();
    live.is_hydrated.set(true);
    if let Some(body) = document().body() {
        let _ = body.set_attribute("data-hydrated", "");
    }
    let _ = window_event_listener(ev::keydown, focus_search_on_slash);
    if viewer().user.is_some() {
        follow_pulses(live);
    }
}

fn tell_time_zone() {
    let (document, path) = (document().unchecked_into::<HtmlDocument>(), href("/"));
    let options = js_sys::Intl::DateTimeFormat::default().resolved_options();
    let zone = js_sys::Reflect::get(&options, &"timeZone".into()).ok().and_then(|zone| zone.as_string());
    let minutes = Local::now().offset().local_minus_utc() / 60;
    for (name, value) in [("sagadesk_offset", minutes.to_string()), ("sagadesk_zone", zone.unwrap_or_default())] {
        let _ = document.set_cookie(&format!("{name}={value}; path={path}; max-age=31536000; samesite=lax"));
    }
}

fn focus_search_on_slash(event: ev::KeyboardEvent) {
    let is_typing =
        document().active_element().is_some_and(|element| element.matches("input, textarea, select") == Ok(true));
    if let Some(search) = document().get_element_by_id("search").filter(|_| event.key() == "/" && !is_typing) {
        event.prevent_default();
        let _ = search.unchecked_into::<HtmlElement>().focus();
    }
}

fn follow_pulses(live: Live) {
    let (address, user) = (href("/live"), viewer().user.clone());
    let ahead = StoredValue::new(live.now.get_untracked() - Utc::now());
    let heard_at = StoredValue::new(Utc::now());
    let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
        let Some(pulse) = message.data().as_string().and_then(|json| serde_json::from_str::<Pulse>(&json).ok()) else {
            return;
        };
        if pulse.user != user {
            // Not `reload`, which would send a posted form again.
            let location = window().location();
            let _ = location.replace(&format!(
                "{}{}",
                location.pathname().unwrap_or_default(),
                location.search().unwrap_or_default()
            ));
            return;
        }
        ahead.set_value(pulse.now - Utc::now());
        heard_at.set_value(Utc::now());
        live.stale_since.set(None);
        live.pulse.set(pulse);
    });
    let stream = StoredValue::new_local(None::<EventSource>);
    let tick = move || {
        live.now.set(Utc::now() + ahead.get_value());
        let is_silent = Utc::now() - heard_at.get_value() > SILENCE;
        if is_silent {
            live.mark_stale();
        }
        // A browser allows a site six connections, so a hidden tab gives its stream up.
        let mut stream = stream.write_value();
        if let Some(dead) = stream.take_if(|_| is_silent || document().hidden()) {
            dead.close();
        } else if stream.is_none() && !document().hidden() {
            heard_at.set_value(Utc::now());
            *stream = EventSource::new(&address)
                .ok()
                .inspect(|new| new.set_onmessage(Some(on_message.as_ref().unchecked_ref())));
        }
    };
    tick();
    set_interval(tick, Duration::from_millis(500));
}
