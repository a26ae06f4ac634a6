//! W3C trace context, carried from the caller who started a workflow to each service that it calls.

use std::sync::Arc;

use model::ids::WorkflowId;
use uuid::Uuid;

/// The flags that the standard defines: sampled, and a random trace id. Any other must be sent on as zero.
const KNOWN_FLAGS: u8 = 0b11;
/// The standard asks that this much of `tracestate` is carried on, in at most this many entries.
const STATE_CHARS: usize = 512;
const STATE_ENTRIES: usize = 32;
/// Entries longer than this are the first to be left out.
const LONG_ENTRY_CHARS: usize = 128;

/// The trace that a workflow's calls belong to.
#[derive(Clone, Debug)]
pub struct Trace {
    id: u128,
    flags: u8,
    /// The `tracestate` header.
    pub state: Option<Arc<str>>,
}

impl Trace {
    /// What a workflow keeps of its caller's headers: `traceparent`, and on a second line any `tracestate`. Nothing if
    /// the first is malformed, since the second then means nothing either.
    pub fn context(traceparent: &str, tracestate: Option<&str>) -> Option<String> {
        let traceparent =
            Some(traceparent.trim()).filter(|header| header.len() < 256 && Self::parse(header).is_some())?;
        let state = tracestate.map(fitted).filter(|state| !state.is_empty());
        Some(state.map_or_else(|| traceparent.to_owned(), |state| format!("{traceparent}\n{state}")))
    }

    /// The trace of a kept [context](Self::context), or else a new one, named after the workflow. We record no spans,
    /// so a new one is not marked as sampled.
    pub fn new(context: Option<&str>, workflow: WorkflowId) -> Self {
        let mut lines = context.unwrap_or_default().lines();
        match lines.next().and_then(Self::parse) {
            Some(trace) => Self { state: lines.next().map(Arc::from), ..trace },
            None => Self { id: workflow.0.as_u128(), flags: 0, state: None },
        }
    }

    fn parse(traceparent: &str) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let mut hex = |digits: usize| {
            let is_hex =
                |part: &&str| part.len() == digits && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(parts.next().filter(is_hex)?, 16).ok()
        };
        let version = hex(2)?;
        let id = hex(32)?;
        let parent = hex(16)?;
        let flags = hex(2)?;
        // Only a later version of the standard may add parts.
        let is_whole = version != 0 || parts.next().is_none();
        let trace = Self { id, flags: flags as u8 & KNOWN_FLAGS, state: None };
        (is_whole && version != 0xff && id != 0 && parent != 0).then_some(trace)
    }

    /// The span is named after the idempotency key, so a call that is sent again has the same header.
    pub fn header(&self, key: Uuid) -> String {
        format!("00-{}-{:016x}-{:02x}", Uuid::from_u128(self.id).simple(), key.as_u64_pair().1, self.flags)
    }
}

/// As much of a `tracestate` as is carried on. Only whole entries are left out: long ones first, then from the end.
fn fitted(tracestate: &str) -> String {
    let is_entry = |entry: &&str| entry.contains('=') && entry.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let mut entries: Vec<&str> = tracestate.split(',').map(str::trim).filter(is_entry).take(STATE_ENTRIES).collect();
    while entries.join(",").len() > STATE_CHARS {
        entries.remove(entries.iter().rposition(|entry| entry.len() > LONG_ENTRY_CHARS).unwrap_or(entries.len() - 1));
    }
    entries.join(",")
}

impl std::fmt::Display for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.id)
    }
}
