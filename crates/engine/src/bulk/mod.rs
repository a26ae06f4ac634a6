//! One action on many workflows, at a pace. Each goes through the same door as a single action, at the revision that
//! it had when it was chosen, so one that has moved on is skipped.

mod begin;
mod choose;
mod outcomes;
mod run;
mod show;
