//! The last minute's deliveries, counted in memory because no index of the source could count them cheaply.

use std::collections::VecDeque;

use model::time::Time;
use sources::Pace;

const SAMPLES_PER_SECOND: usize = 32;

/// The deliveries of each of the last sixty seconds.
#[derive(Default)]
pub struct Tally(VecDeque<Second>);

struct Second {
    timestamp: i64,
    deliveries: i64,
    delays_ms: Vec<i64>,
}

impl Tally {
    /// Counts one delivery.
    pub fn count(&mut self, now: Time, created_at: Option<Time>) {
        let timestamp = now.timestamp();
        if self.0.back().is_none_or(|second| second.timestamp < timestamp) {
            self.0.retain(|second| second.timestamp > timestamp - 60);
            self.0.push_back(Second { timestamp, deliveries: 0, delays_ms: Vec::new() });
        }
        let Some(second) = self.0.back_mut() else { return };
        second.deliveries += 1;
        let Some(delay_ms) = created_at.map(|at| (now - at).num_milliseconds().max(0)) else { return };
        // Reservoir sampling: each of the second's deliveries is as likely to be kept.
        if second.delays_ms.len() < SAMPLES_PER_SECOND {
            second.delays_ms.push(delay_ms);
        } else if let Some(sample) = second.delays_ms.get_mut(rand::random_range(0..second.deliveries) as usize) {
            *sample = delay_ms;
        }
    }

    /// The pace of these relays together.
    pub fn pace(tallies: &[&Self], now: Time) -> Pace {
        let seconds = || tallies.iter().flat_map(|tally| &tally.0).filter(|s| s.timestamp > now.timestamp() - 60);
        let mut weighed: Vec<(i64, f64)> = seconds()
            .flat_map(|s| s.delays_ms.iter().map(|&delay| (delay, s.deliveries as f64 / s.delays_ms.len() as f64)))
            .collect();
        weighed.sort_by_key(|&(delay, _)| delay);
        let mut to_middle = weighed.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
        let median = weighed.iter().find(|(_, weight)| {
            to_middle -= weight;
            to_middle <= 0.0
        });
        Pace {
            deliveries: seconds().map(|second| second.deliveries).sum(),
            median_delay_ms: median.map(|&(delay, _)| delay as f64),
        }
    }
}
