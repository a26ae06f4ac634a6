//! W3C trace context, carried from the caller who started a workflow to each service that it calls.

use model::ids::WorkflowId;
use uuid::Uuid;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trace {
    id: u128,
    flags: u8,
}

impl Trace {
    /// The caller's trace. As the standard asks, a missing or malformed header begins a new one, named after the
    /// workflow.
    pub fn new(traceparent: Option<&str>, workflow: WorkflowId) -> Self {
        traceparent.and_then(Self::parse).unwrap_or(Self { id: workflow.0.as_u128(), flags: 1 })
    }

    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let mut hex = |digits: usize| {
            let part =
                parts.next().filter(|part| part.len() == digits && part.bytes().all(|b| b.is_ascii_hexdigit()))?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, id, parent, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        // Only a later version of the standard may add parts.
        let is_whole = version != 0 || parts.next().is_none();
        (is_whole && version != 0xff && id != 0 && parent != 0).then_some(Self { id, flags: flags as u8 })
    }

    /// The span is named after the idempotency key, so a call that is sent again has the same header.
    pub fn header(&self, key: Uuid) -> String {
        format!("00-{}-{:016x}-{:02x}", Uuid::from_u128(self.id).simple(), key.as_u64_pair().1, self.flags)
    }
}

impl std::fmt::Display for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.id)
    }
}
