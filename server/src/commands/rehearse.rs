//! `sagadesk rehearse`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use config::{Config, flows};
use coordinator::rehearse::{Outcome, Rehearsal, Scenario};
use model::{flow::Endpoint, json::Json};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{ConfigOption, check::located};

#[derive(clap::Args)]
pub struct Rehearse {
    /// The flow
    file: PathBuf,
    /// A JSON payload with which the flow completes. {{key}} in it becomes text that is new for each scenario
    #[arg(long, value_name = "FILE")]
    payload: PathBuf,
    #[command(flatten)]
    config: ConfigOption,
    /// A call that answers 2xx if an undone workflow left nothing behind, such as "GET shop/orders/{order_id}/leftovers"
    #[arg(long, value_name = "CALL")]
    verify: Option<Endpoint>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Make the calls. They have real effects, so use test services
    #[arg(long)]
    yes: bool,
}

impl Rehearse {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = Config::load(
            &self.config.file().context("There is no sagadesk.yaml here.\nName the configuration with --config.")?,
        )?;
        let text = config::read(&self.file)?;
        let flow = located(&self.file, config.check_flow(&text))?.flow;
        let mut library = flows::library_of(&config.flow_files);
        library.extend(flows::library_around(&self.file, &[]));
        let flow = located(&self.file, flows::link(&text, &flow, &library))?;
        if let Some(service) =
            flow.calls().filter_map(|call| call.service()).find(|it| !config.services.contains_key(*it))
        {
            anyhow::bail!("A flow that it includes calls {service:?}, which is not a declared service.");
        }
        let name = flow.name.clone();
        let rehearsal = Rehearsal::new(&config, flow, read_payload(&self.payload)?, self.verify)?;
        let (scenarios, mut out) = (rehearsal.scenarios(), io::stdout());
        let paths = scenarios.iter().filter(|scenario| scenario.is_failure_path).count();
        writeln!(out, "{} scenarios of the flow {name:?}, {paths} of them failure paths, will call:", scenarios.len())?;
        for service in rehearsal.services() {
            writeln!(out, "  {service}  {}", config.services[service].url.0.origin().ascii_serialization())?;
        }
        ensure!(self.yes, "Nothing was called. If these are test services, add --yes.");

        let mut results = Vec::new();
        for (scenario, number) in scenarios.iter().zip(1..) {
            write!(out, "{number:>4}/{}  ", scenarios.len()).and_then(|()| out.flush())?;
            let outcome = rehearsal.play(scenario).await?;
            match &outcome {
                Outcome::Passed => writeln!(out, "passed     {}", scenario.name)?,
                Outcome::NotTried(why) => writeln!(out, "not tried  {}: {why}", scenario.name)?,
                Outcome::Finding(what) => {
                    writeln!(out, "FINDING    {}: {}", scenario.name, what.replace(char::is_control, " "))?
                }
            }
            results.push((scenario, outcome));
        }
        if let Some(file) = &self.junit {
            fs::write(file, junit(&name, &results).to_string()?)
                .with_context(|| format!("Cannot write {}", file.display()))?;
        }
        let findings = results.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Finding(_))).count();
        ensure!(
            findings == 0,
            "{findings} of {} scenarios have a finding. Their effects may still be in the services.",
            results.len()
        );
        Ok(writeln!(out, "No findings.")?)
    }
}

fn read_payload(file: &Path) -> anyhow::Result<Json> {
    let bytes = config::read(file)?;
    let json = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    json.map_err(|error| anyhow!("{}: this is not JSON in UTF-8: {error}.", file.display()))
}

fn junit(flow: &str, results: &[(&Scenario, Outcome)]) -> Report {
    let case = |(scenario, outcome): &(&Scenario, Outcome)| {
        let (mut status, message) = match outcome {
            Outcome::Passed => (TestCaseStatus::success(), ""),
            Outcome::NotTried(why) => (TestCaseStatus::skipped(), why.as_str()),
            Outcome::Finding(what) => (TestCaseStatus::non_success(NonSuccessKind::Failure), what.as_str()),
        };
        status.set_message(message);
        TestCase::new(scenario.name.as_str(), status)
    };
    let (mut report, mut suite) = (Report::new("sagadesk rehearse"), TestSuite::new(flow));
    suite.add_test_cases(results.iter().map(case));
    report.add_test_suite(suite);
    report
}
