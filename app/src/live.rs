//! What all parts of an open page share: the time, the last pulse, and whether it is still current.

use std::collections::HashMap;

use leptos::prelude::*;
use model::time::Time;

use crate::{Pulse, fields::LastForm};

#[derive(Clone, Copy)]
pub struct Live {
    pub now: RwSignal<Time>,
    pub pulse: RwSignal<Pulse>,
    pub is_hydrated: RwSignal<bool>,
    /// When the page was last known to be current, if it no longer is.
    pub stale_since: RwSignal<Option<Time>>,
    /// Until when rows must stay where they are, because the viewer is about to click one.
    pub held_until: RwSignal<Time>,
    /// What the viewer has opened or closed, by the name that [`Disclosure`](crate::components::Disclosure) gives it.
    pub disclosed: StoredValue<HashMap<String, bool>>,
    /// How the form that was sent last ended, until the viewer moves on.
    pub last_form: RwSignal<LastForm>,
}

impl Live {
    pub fn new(pulse: Pulse) -> Self {
        Self {
            now: RwSignal::new(pulse.now),
            pulse: RwSignal::new(pulse),
            is_hydrated: RwSignal::new(false),
            stale_since: RwSignal::new(None),
            held_until: RwSignal::new(Time::default()),
            disclosed: StoredValue::default(),
            last_form: RwSignal::default(),
        }
    }

    pub fn is_held(&self) -> bool {
        self.held_until.get() > self.now.get()
    }

    pub fn mark_stale(&self) {
        let last_pulse = self.pulse.read_untracked().now;
        self.stale_since.update(|since| *since = since.or(Some(last_pulse)));
    }

    /// Has the page read its data now rather than at the next pulse.
    pub fn refresh(&self) {
        self.held_until.set(Time::default());
        self.pulse.notify();
    }
}

pub fn live() -> Live {
    expect_context()
}
