//! Checking flows against the configuration, and the configuration against its flows.

use std::{
    fs,
    path::{Path, PathBuf},
};

use model::{
    document::{Document, Finding},
    flow::{CallSpec, Checked, Flow, Target, Template},
    json::{self, Segment},
};

use crate::{Config, ConfigError, inbound::Purpose, place, read};

impl Config {
    /// Checks a flow file by its own rules, and against the services and sinks that are declared.
    pub fn check_flow(&self, file: &[u8]) -> Result<Checked, Vec<Finding>> {
        let checked = Flow::check(file, Some(&self.service_names()))?;
        match self.check_fit(&checked.flow) {
            Ok(()) => Ok(checked),
            Err((path, message)) => {
                Err(vec![Document::parse(file).map_or_else(|found| found, |text| text.finding(&path, message))])
            }
        }
    }

    fn check_fit(&self, flow: &Flow) -> Result<(), (json::Path, String)> {
        let at_step = |index: usize| place(&["steps"]).then(Segment::Index(index));
        if let Some(index) = flow.steps.iter().position(|step| step.emits().is_some() && self.events.is_none()) {
            let message = "this step confirms with `emit`, but no sink takes it.\nSet `events` in the configuration.";
            return Err((at_step(index), message.to_owned()));
        }
        for (index, op) in flow.operations() {
            let step = &flow.steps[index];
            let at_call = |message| (at_step(index).then(Segment::Name(step.kind.key(op).to_owned())), message);
            step.call(op).into_iter().chain(step.poll(op)).try_for_each(|it| self.check_call(it)).map_err(at_call)?;
        }
        if let Some(name) = flow.engine.as_ref().filter(|name| !self.temporal.contains_key(*name)) {
            let remedy = "Declare it under `sources`, with a `temporal` address.";
            return Err((place(&["engine"]), format!("there is no Temporal source {name:?}.\n{remedy}")));
        }
        flow.escalation.iter().try_for_each(|levels| self.check_levels(levels))
    }

    fn check_call(&self, call: &CallSpec) -> Result<(), String> {
        let service = match &call.target {
            Target::Http(endpoint) => &self.services[&endpoint.service],
            Target::Message { sink, .. } => {
                let sink = sink.as_ref().or(self.events.as_ref());
                let sink = sink.ok_or("no sink takes this message.\nName one with `to`.")?;
                return self.check_sink_name(sink, &[]).map_err(|(_, message)| message);
            }
        };
        for (name, value) in &call.headers {
            if service.key_header.0 == name.as_str() {
                return Err(format!("the header {name:?} is where this service is sent the key.\nRemove it."));
            }
            if let (true, Template::Literal(written)) = (name.eq_ignore_ascii_case("content-type"), value) {
                service.encoding.check_content_type(&written.scalar_text().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// An inbound's flow may be loaded later, so only one that is in the folder is held against it.
    pub(crate) fn check_inbound_signals(&self) -> Result<(), (json::Path, String)> {
        for (name, inbound) in &self.inbound {
            let flow = self.flow_files.iter().map(|file| &file.flow).rfind(|flow| flow.name == inbound.flow);
            let (Some(flow), Purpose::Signal(signals)) = (flow, &inbound.purpose) else { continue };
            if let Some((signal, _)) = signals.0.iter().find(|(signal, _)| flow.place_of_signal(signal).is_none()) {
                let known = flow.signals().collect::<Vec<_>>().join(", ");
                let message = format!("the flow {:?} takes no signal {signal:?}.\nUse one of: [{known}].", flow.name);
                return Err((place(&["inbound", name, "signal"]), message));
            }
        }
        Ok(())
    }

    pub(crate) fn check_flows(&self, folder: &Path) -> Result<Vec<Checked>, ConfigError> {
        let unreadable = |error: std::io::Error| {
            ConfigError(format!(
                "{}: {error}.\nCreate the folder, or correct `flows` in the configuration.",
                folder.display()
            ))
        };
        let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.map_err(unreadable)?;
        files.retain(|file| is_flow_file(file));
        files.sort();
        let check = |file: &PathBuf| {
            self.check_flow(&read(file)?).map_err(|findings| {
                ConfigError(
                    findings.iter().map(|finding| finding.in_file(file.display())).collect::<Vec<_>>().join("\n"),
                )
            })
        };
        files.iter().map(check).collect()
    }
}

/// Names that begin with a dot are what editors and archivers leave behind.
fn is_flow_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
}
