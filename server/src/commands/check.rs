//! `sagadesk check`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail};
use engine::config::{self, Config};
use model::{
    document::Document,
    flow::{Checked, Flow, OnDeadline, OnRefusal, Step, Undo},
};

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
            let is_config = file.ends_with(CONFIG_FILE) || config.as_ref() == Some(file);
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
fn declared_services(file: &Path) -> anyhow::Result<Vec<String>> {
    let text = config::read(file)?;
    let document = Document::parse(&text).map_err(|finding| anyhow!(finding.in_file(file.display())))?;
    match document.value["services"].as_object() {
        Some(services) => Ok(services.keys().cloned().collect()),
        // Either there are none or the file is wrong, and reading all of it tells which.
        None => Ok(Config::parse(&text, file)?.services.into_keys().collect()),
    }
}

fn check_config(file: &Path) -> anyhow::Result<String> {
    let config = Config::load(file)?;
    let (services, flows) = (count(config.services.len(), "service"), count(config.flow_files.len(), "flow"));
    Ok(format!("{}: a configuration with {services} and {flows}\n", file.display()))
}

fn check_flow(file: &Path, services: Option<&[&str]>) -> anyhow::Result<String> {
    let name = file.display();
    let Checked { flow, warnings, .. } = Flow::check(&config::read(file)?, services).map_err(|findings| {
        anyhow!(findings.iter().map(|finding| finding.in_file(&name)).collect::<Vec<_>>().join("\n"))
    })?;
    let mut report = format!("{name}: the flow {:?} has {}\n", flow.name, count(flow.steps.len(), "step"));
    report.extend(flow.steps.iter().zip(1..).map(|(step, number)| describe(step, number)));
    report.extend(warnings.iter().map(|warning| format!("{name}:{}: warning: {}\n", warning.line, warning.message)));
    Ok(report)
}

fn describe(step: &Step, number: usize) -> String {
    let undo = match &step.undo {
        Undo::Call(call) => call.endpoint.to_string(),
        Undo::Needless => "nothing to undo".to_owned(),
        Undo::Impossible => "impossible: no way back from here".to_owned(),
    };
    let if_refused = match (step.on_refusal, step.on_deadline) {
        (OnRefusal::Undo, _) => "undo".to_owned(),
        (OnRefusal::Fix, OnDeadline::Undo) => format!("retry for {}, then undo", step.fix_within),
        (OnRefusal::Fix, OnDeadline::Stuck) => format!("retry for {}, then stuck", step.fix_within),
    };
    let (name, run) = (&step.name, &step.run.endpoint);
    format!("{number:>3}. {name}\n     run      {run}\n     undo     {undo}\n     refused  {if_refused}\n")
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
