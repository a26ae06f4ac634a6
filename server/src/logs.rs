//! Logs. They go to standard error, so that standard output holds only what a command was asked for.

use std::{
    env,
    io::{self, IsTerminal, Write},
    sync::OnceLock,
};

use anyhow::anyhow;
use tracing_subscriber::EnvFilter;

const USUAL_FILTER: &str = "warn,sqlx=error,sagadesk=info";

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn start(format: Format) -> anyhow::Result<()> {
    let logs = tracing_subscriber::fmt().with_env_filter(filter()?).with_writer(io::stderr).log_internal_errors(false);
    match FORMAT.get_or_init(|| format) {
        Format::Text => logs.with_ansi(io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none()).init(),
        Format::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
    Ok(())
}

/// Says why the command failed, whatever the filter, in a form that the reader of the logs can parse.
pub fn last_words(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let line = match FORMAT.get() {
        Some(Format::Json) => serde_json::json!({ "level": "ERROR", "message": message }).to_string(),
        _ => message,
    };
    let _ = writeln!(io::stderr(), "{line}");
}

fn filter() -> anyhow::Result<EnvFilter> {
    let value_of = |name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?));
    let Some((name, value)) = ["SAGADESK_LOG", "RUST_LOG"].into_iter().find_map(value_of) else {
        return Ok(EnvFilter::new(USUAL_FILTER));
    };
    EnvFilter::try_new(value)
        .map_err(|error| anyhow!("{name} is not a log filter: {error}.\nWrite one such as warn,sagadesk=debug."))
}
