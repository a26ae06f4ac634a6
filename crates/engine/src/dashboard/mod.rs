//! The figures that managers see, and the lists behind them.

mod figures;
mod history;
mod tallies;
mod zones;
