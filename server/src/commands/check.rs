//! `sagadesk check`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail};
use config::Config;
use model::{
    document::Document,
    flow::{Checked, Flow, OnDeadline, OnRefusal, Step, Undo},
    machine::Op,
};
use strum::VariantArray;

use super::{CONFIG_FILE, ConfigOption};

#[derive(clap::Args)]
pub struct Check {
    /// Flows, in YAML or JSON. The configuration may be among them, and is then checked in full
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigOption,
}

impl Check {
    pub fn run(self) -> anyhow::Result<()> {
        let config = self.config.file();
        let services = config.as_deref().map(declared_services).transpose()?;
        let services: Option<Vec<&str>> = services.as_ref().map(|names| names.iter().map(String::as_str).collect());
        let (mut reports, mut errors) = (Vec::new(), Vec::new());
        for file in &self.files {
            let is_config = file.ends_with(CONFIG_FILE) || config.as_ref() == Some(file) || reads_as_config(file);
            match if is_config { check_config(file) } else { check_flow(file, services.as_deref()) } {
                Ok(report) => reports.push(report),
                Err(error) => errors.push(error.to_string()),
            }
        }
        let printed = io::stdout().write_all(reports.join("\n").as_bytes());
        if !errors.is_empty() {
            bail!(errors.join("\n"));
        }
        Ok(printed?)
    }
}

/// Reads the names alone, so that flows can be checked where the configuration's secrets are not set.
pub fn declared_services(file: &Path) -> anyhow::Result<Vec<String>> {
    let text = config::read(file)?;
    let document = Document::parse(&text).map_err(|finding| anyhow!(finding.in_file(file.display())))?;
    match document.value["services"].as_object() {
        Some(services) => Ok(services.keys().cloned().collect()),
        // Either there are none or the file is wrong, and reading all of it tells which.
        None => Ok(Config::parse(&text, file)?.services.into_keys().collect()),
    }
}

/// A configuration under another name, such as production.yaml. A file that is neither is reported as a flow.
fn reads_as_config(file: &Path) -> bool {
    let Ok(text) = config::read(file) else { return false };
    let Ok(document) = Document::parse(&text) else { return false };
    let has = |key: &&str| document.value.get(*key).is_some();
    !["name", "steps"].iter().any(has)
        && ["flows", "services", "sources", "sinks", "choreographies", "public_url"].iter().any(has)
}

fn check_config(file: &Path) -> anyhow::Result<String> {
    let config = Config::load(file)?;
    let (services, flows) = (count(config.services.len(), "service"), count(config.flow_files.len(), "flow"));
    Ok(format!("{}: a configuration with {services} and {flows}\n", file.display()))
}

pub fn read_flow(file: &Path, services: Option<&[&str]>) -> anyhow::Result<Checked> {
    Flow::check(&config::read(file)?, services).map_err(|findings| {
        anyhow!(findings.iter().map(|finding| finding.in_file(file.display())).collect::<Vec<_>>().join("\n"))
    })
}

fn check_flow(file: &Path, services: Option<&[&str]>) -> anyhow::Result<String> {
    let (name, Checked { flow, warnings, .. }) = (file.display(), read_flow(file, services)?);
    let (steps, paths) = (count(flow.steps.len(), "step"), count(flow.failure_paths().len(), "failure path"));
    let mut report = format!("{name}: the flow {:?} has {steps} and {paths}\n", flow.name);
    report.extend(flow.steps.iter().zip(1..).map(|(step, number)| describe(step, number)));
    report.extend(warnings.iter().map(|warning| format!("{name}:{}: warning: {}\n", warning.line, warning.message)));
    Ok(report)
}

fn describe(step: &Step, number: usize) -> String {
    let call = |&op: &Op| {
        let what = match (op, &step.undo) {
            (Op::Undo, Undo::Needless) if step.wait.is_none() => "nothing to undo".to_owned(),
            (Op::Undo, Undo::Impossible) => "impossible: no way back from here".to_owned(),
            _ => step.describe(op)?,
        };
        Some((step.kind.key(op), what))
    };
    let if_refused = match (step.on_refusal, step.on_deadline) {
        (OnRefusal::Undo, _) => "undo".to_owned(),
        (OnRefusal::Fix, OnDeadline::Undo) => format!("retry for {}, then undo", step.fix_within),
        (OnRefusal::Fix, OnDeadline::Stuck) => format!("retry for {}, then stuck", step.fix_within),
    };
    let lines = step.when.iter().map(|path| ("when", path.to_string())).chain(Op::VARIANTS.iter().filter_map(call));
    let lines = lines.chain(step.hold_for.map(|span| ("hold for", span.to_string())));
    let lines = lines.chain(step.wait.is_none().then_some(("refused", if_refused)));
    lines.fold(format!("{number:>3}. {}\n", step.name), |text, (key, what)| format!("{text}     {key:<9}{what}\n"))
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
