//! Alerts: readings that have passed their thresholds.

mod firing;
mod readings;
