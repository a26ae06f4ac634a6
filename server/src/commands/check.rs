//! `sagadesk check`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail};
use config::{Config, flows};
use model::{
    document::{Document, Finding},
    flow::{Arm, Checked, Flow, NeedsApproval, OnDeadline, OnRefusal, Op, Step, Undo, When},
};
use strum::VariantArray;
use words::Language;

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
        let declared = Declared::read(config.as_deref())?;
        let (mut reports, mut errors) = (Vec::new(), Vec::new());
        for file in &self.files {
            let is_config = file.ends_with(CONFIG_FILE) || config.as_ref() == Some(file) || reads_as_config(file);
            match if is_config { check_config(file) } else { check_flow(file, &self.files, &declared) } {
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

/// What a flow is checked against.
pub enum Declared {
    Nothing,
    /// The services' names alone, where the configuration's secrets are not set.
    Services(Vec<String>),
    Everything(Box<Config>),
}

impl Declared {
    pub fn read(config: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = config else { return Ok(Self::Nothing) };
        Ok(match Config::parse(&config::read(file)?, file) {
            Ok(config) => Self::Everything(config.into()),
            Err(_) => Self::Services(declared_services(file)?),
        })
    }

    pub fn read_flow(&self, file: &Path) -> anyhow::Result<Checked> {
        let text = config::read(file)?;
        located(
            file,
            match self {
                Self::Nothing => Flow::check(&text, None),
                Self::Services(names) => {
                    Flow::check(&text, Some(&names.iter().map(String::as_str).collect::<Vec<_>>()))
                }
                Self::Everything(config) => config.check_flow(&text),
            },
        )
    }
}

fn declared_services(file: &Path) -> anyhow::Result<Vec<String>> {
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
        && ["flows", "services", "sources", "sinks", "inbound", "choreographies", "public_url"].iter().any(has)
}

fn check_config(file: &Path) -> anyhow::Result<String> {
    let config = Config::load(file)?;
    let (services, flows) = (count(config.services.len(), "service"), count(config.flow_files.len(), "flow"));
    let warnings: Vec<String> =
        config.warnings().iter().map(|it| format!("{}: warning: {it}\n", file.display())).collect();
    Ok(format!("{}: a configuration with {services} and {flows}\n{}", file.display(), warnings.concat()))
}

pub fn located<T>(file: &Path, checked: Result<T, Vec<Finding>>) -> anyhow::Result<T> {
    checked.map_err(|findings| {
        anyhow!(findings.iter().map(|finding| finding.in_file(file.display())).collect::<Vec<_>>().join("\n"))
    })
}

/// The flows that it includes are looked for in its folder, and among the `others`.
fn check_flow(file: &Path, others: &[PathBuf], declared: &Declared) -> anyhow::Result<String> {
    let (name, Checked { mut flow, warnings, .. }) = (file.display(), declared.read_flow(file)?);
    let mut absent = Vec::new();
    if !flow.included_names().is_empty() {
        let library = flows::library_around(file, others);
        absent = flows::absent_includes(&flow, &library);
        if absent.is_empty() {
            flow = located(file, flows::link(&config::read(file)?, &flow, &library))?;
        }
    }
    let (steps, paths) = (count(flow.all_steps().len(), "step"), count(flow.failure_paths().len(), "failure path"));
    let mut report = format!("{name}: the flow {:?} has {steps} and {paths}\n", flow.name);
    report += &describe_steps(&flow);
    let remedy = "Put its file in the same folder, or name it too";
    report.extend(
        absent.iter().map(|it| format!("{name}: warning: the flow {it:?} was not checked with it. {remedy}.\n")),
    );
    report.extend(warnings.iter().map(|warning| format!("{name}:{}: warning: {}\n", warning.line, warning.message)));
    Ok(report)
}

fn describe_steps(flow: &Flow) -> String {
    let arm = |arm: &Arm| {
        let heading =
            format!("     branch   {}{}\n", arm.name, if arm.optional { ", left out if refused" } else { "" });
        describe_steps(&arm.flow).lines().fold(heading, |text, line| format!("{text}     {line}\n"))
    };
    let step = |(step, number): (&Step, usize)| {
        step.arms().iter().map(arm).fold(describe(step, number), |all, arm| all + &arm)
    };
    flow.steps.iter().zip(1..).map(step).collect()
}

fn describe(step: &Step, number: usize) -> String {
    let mut lines: Vec<(&str, String)> = Vec::new();
    lines.extend(step.when.as_ref().map(|when| match when {
        When::Flag(path) => ("when", path.to_string()),
        When::Holds(condition) => ("when", Language::English.condition(condition)),
    }));
    Op::VARIANTS.iter().for_each(|&op| describe_operation(step, op, &mut lines));
    lines.extend(step.hold_for.map(|span| ("hold for", span.to_string())));
    let if_refused = match (step.on_refusal, step.on_deadline) {
        (OnRefusal::Undo, _) if step.optional => "go on without it".to_owned(),
        (OnRefusal::Undo, _) => "undo".to_owned(),
        (OnRefusal::Fix, _) if step.optional => format!("retry for {}, then go on without it", step.fix_within),
        (OnRefusal::Fix, OnDeadline::Undo) => format!("retry for {}, then undo", step.fix_within),
        (OnRefusal::Fix, OnDeadline::Stuck) => format!("retry for {}, then stuck", step.fix_within),
    };
    lines.extend(step.run.is_some().then_some(("refused", if_refused)));
    if let NeedsApproval::If(condition) = &step.approval {
        lines.push(("approval", format!("if {}", Language::English.condition(condition))));
    }
    let line = |text: String, (key, what): (&str, String)| format!("{text}     {key:<9}{what}\n");
    lines.into_iter().fold(format!("{number:>3}. {}\n", step.name), line)
}

fn describe_operation(step: &Step, op: Op, lines: &mut Vec<(&str, String)>) {
    let what = match (op, &step.undo) {
        (Op::Undo, Undo::Needless) if step.run.is_some() => Some("nothing to undo".to_owned()),
        (Op::Undo, Undo::Impossible) => Some("impossible: no way back from here".to_owned()),
        _ => step.describe(op),
    };
    lines.extend(what.map(|what| (step.kind.key(op), what)));
    for rule in step.replies(op) {
        lines.push(("", Language::English.reply_rule(rule.condition.as_ref(), rule.then)));
    }
    if let Some((pending, within)) = step.pending(op).zip(step.within(op)) {
        let poll = pending.poll.as_ref().map(|poll| format!("{} every {}", poll.target, pending.every()));
        let ways: Vec<String> =
            poll.into_iter().chain(pending.signal.iter().map(|it| format!("the signal {it}"))).collect();
        lines.push(("", format!("while pending, for up to {within}: {}", ways.join(", or "))));
    }
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
