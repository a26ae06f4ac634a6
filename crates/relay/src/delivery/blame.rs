//! Whether a failed try is the fault of the message or of the sink.
//!
//! An answer alone cannot tell. A webhook with the wrong secret answers 400 to everything, and one with a bug answers
//! 500 to one message. So the evidence is what the sink did with other messages meanwhile.

use std::{collections::HashMap, time::Instant};

use crate::sinks::Undelivered;

const REFUSALS_THAT_MEAN_ALL: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    /// More than once, the sink took another message between two tries of this one.
    Message,
    /// The evidence points at the message, but an outage could look the same.
    LikelyMessage,
    Sink,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// Of the deliveries so far, the latest beginning and the latest end.
    last_delivery: Option<(Instant, Instant)>,
    deliveries: usize,
    /// How many messages the sink has refused since it last took one, and its latest answer.
    refused: (usize, String),
    /// By key, since a key has one message out at a time.
    failing: HashMap<String, Failures>,
}

/// The failed tries of one message.
struct Failures {
    first_began: Instant,
    first: Instant,
    last: Instant,
    count: u32,
    /// The sink took another message between the last two.
    is_singled_out: bool,
    times_singled_out: u32,
    /// How many messages the sink had taken by the first.
    deliveries_before: usize,
}

impl Failures {
    fn none_yet(first_began: Instant, now: Instant, deliveries_before: usize) -> Self {
        Self {
            first_began,
            first: now,
            last: now,
            count: 0,
            is_singled_out: false,
            times_singled_out: 0,
            deliveries_before,
        }
    }
}

impl Evidence {
    /// Notes that the sink has taken a message.
    pub fn saw_delivery(&mut self, key: &str, began: Instant, now: Instant) {
        self.last_delivery = Some((self.last_delivery.map_or(began, |(latest, _)| latest.max(began)), now));
        self.deliveries += 1;
        self.refused.0 = 0;
        self.failing.remove(key);
    }

    /// Notes a refusal, before [`Self::saw_failure`] does. Further tries of one message count as one.
    pub fn saw_refusal(&mut self, key: &str, cause: &str) {
        let last_began = self.last_delivery.map(|(began, _)| began);
        let is_counted =
            self.failing.get(key).is_some_and(|failures| failures.count > 0 && Some(failures.last) > last_began);
        self.refused = (self.refused.0 + usize::from(!is_counted), cause.to_owned());
    }

    /// The sink's answer, while it seems to refuse every message.
    pub fn refusal_of_all(&self) -> Option<&String> {
        let (count, cause) = &self.refused;
        (*count.min(&self.failing.len()) >= REFUSALS_THAT_MEAN_ALL).then_some(cause)
    }

    /// Notes a failed try, and returns how many of the message's tries have failed.
    pub fn saw_failure(&mut self, key: &str, began: Instant, now: Instant) -> u32 {
        let last_began = self.last_delivery.map(|(began, _)| began);
        let failures = self.failing.entry(key.to_owned()).or_insert(Failures::none_yet(began, now, self.deliveries));
        failures.is_singled_out = last_began > Some(failures.last);
        failures.times_singled_out += u32::from(failures.is_singled_out);
        failures.last = now;
        failures.count += 1;
        failures.count
    }

    /// Forgets the keys that no longer have a failing message, and learns of those that failed before this relay began.
    pub fn follow<'a>(
        &mut self,
        is_kept: impl Fn(&str) -> bool,
        failing: impl Iterator<Item = &'a String>,
        now: Instant,
    ) {
        self.failing.retain(|key, _| is_kept(key));
        for key in failing {
            if !self.failing.contains_key(key) {
                self.failing.insert(key.clone(), Failures::none_yet(now, now, self.deliveries));
            }
        }
    }

    /// Whose fault the key's last failure was, which had this answer.
    pub fn blame(&self, key: &str, answer: &Undelivered) -> Blame {
        let Some(failures) = self.failing.get(key) else { return Blame::Sink };
        let (last_began, last_ended) = self.last_delivery.unzip();
        let is_alone = || self.failing.iter().all(|(other, theirs)| other == key || Some(theirs.last) < last_began);
        // A sink that is back for a moment takes a few messages, and leaves many more failing.
        let has_mostly_worked =
            last_began > Some(failures.first) && self.deliveries - failures.deliveries_before >= self.failing.len();
        match answer {
            _ if failures.is_singled_out && failures.times_singled_out > 1 => Blame::Message,
            _ if failures.is_singled_out => Blame::LikelyMessage,
            Undelivered::Refused(_) if has_mostly_worked || is_alone() => Blame::LikelyMessage,
            Undelivered::Failed(_) if last_ended > Some(failures.first_began) && is_alone() => Blame::LikelyMessage,
            _ => Blame::Sink,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Blame::*, *};

    /// Each letter is a try that follows the one before: a small one failed, and a capital was delivered.
    fn blame_of_last(tries: &str, answer: &Undelivered) -> Blame {
        let (mut evidence, start) = (Evidence::default(), Instant::now());
        for (second, letter) in (0..).step_by(2).zip(tries.chars()) {
            let (key, began) = (letter.to_ascii_lowercase().to_string(), start + Duration::from_secs(second));
            match letter.is_uppercase() {
                true => evidence.saw_delivery(&key, began, began + Duration::from_secs(1)),
                false => _ = evidence.saw_failure(&key, began, began + Duration::from_secs(1)),
            }
        }
        evidence.blame(&tries[tries.len() - 1..], answer)
    }

    #[test]
    fn a_message_is_blamed_by_what_the_sink_did_with_others() {
        let cause = String::new;
        let answers = [
            Undelivered::Refused(cause()),
            Undelivered::Failed(cause()),
            Undelivered::Down(cause()),
            Undelivered::Busy(cause(), None),
        ];
        for (tries, expected) in [
            ("aBaCa", [Message; 4]),
            ("aBa", [LikelyMessage; 4]),
            ("abcDabca", [Sink; 4]),
            ("abCDEaba", [LikelyMessage, Sink, Sink, Sink]),
            ("aBaa", [LikelyMessage, LikelyMessage, Sink, Sink]),
            ("aBCbaa", [LikelyMessage, Sink, Sink, Sink]),
            ("Aaa", [LikelyMessage, Sink, Sink, Sink]),
            ("Caba", [Sink; 4]),
        ] {
            assert_eq!(answers.each_ref().map(|answer| blame_of_last(tries, answer)), expected, "{tries}");
        }
    }
}
