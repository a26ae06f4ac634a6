//! Checking flows against the configuration, and the configuration against its flows.

use std::{
    fs,
    path::{Path, PathBuf},
};

use model::{
    document::{Document, Finding},
    flow::{self, CallSpec, Checked, Flow, Library, Target, Template},
    json::{self, Json},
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
        for (steps, arm) in flow.step_lists() {
            if let Some(index) = arm.steps.iter().position(|step| step.emits().is_some() && self.events.is_none()) {
                let message =
                    "this step confirms with `emit`, but no sink takes it.\nSet `events` in the configuration.";
                return Err((flow::place(&steps, index, "name"), message.to_owned()));
            }
            for (index, op) in arm.operations() {
                let step = &arm.steps[index];
                let at_call = |message| (flow::place(&steps, index, step.kind.key(op)), message);
                step.call(op)
                    .into_iter()
                    .chain(step.poll(op))
                    .try_for_each(|it| self.check_call(it))
                    .map_err(at_call)?;
            }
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
            let Ok(flow) = Flow::assemble(&flow.content, &library_of(&self.flow_files)) else { continue };
            if let Some((signal, _)) =
                signals.0.iter().find(|(signal, _)| !flow.all_signals().contains(&signal.as_str()))
            {
                let known = flow.all_signals().join(", ");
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
        let files = flow_files_in(folder).map_err(unreadable)?;
        let in_file = |file: &Path, findings: Vec<Finding>| {
            ConfigError(findings.iter().map(|finding| finding.in_file(file.display())).collect::<Vec<_>>().join("\n"))
        };
        let check = |file: &PathBuf| self.check_flow(&read(file)?).map_err(|findings| in_file(file, findings));
        let checked: Vec<Checked> = files.iter().map(check).collect::<Result<_, _>>()?;
        let library = library_of(&checked);
        for (file, Checked { flow, .. }) in files.iter().zip(&checked) {
            // A flow that is not in the folder may be in the database, which is looked at when they are loaded.
            if absent_includes(flow, &library).is_empty() {
                link(&read(file)?, flow, &library).map_err(|findings| in_file(file, findings))?;
            }
        }
        Ok(checked)
    }
}

fn flow_files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| is_flow_file(file));
    files.sort();
    Ok(files)
}

/// The last of these flows of each name.
pub fn library_of(flows: &[Checked]) -> Library {
    let entry = |checked: &Checked| Some((checked.flow.name.clone(), (0, Json::parse(&checked.content).ok()?)));
    flows.iter().filter_map(entry).collect()
}

/// The flows in the folder of this file, and in these other files. A file that is no valid flow is passed over.
pub fn library_around(file: &Path, others: &[PathBuf]) -> Library {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let files = flow_files_in(folder).unwrap_or_default();
    let checked = files.iter().chain(others).filter_map(|file| Flow::check(&read(file).ok()?, None).ok());
    library_of(&checked.collect::<Vec<_>>())
}

/// The flows that this one includes, at any remove, and that the library lacks.
pub fn absent_includes(flow: &Flow, library: &Library) -> Vec<String> {
    let mut names: Vec<String> = flow.included_names().into_iter().map(str::to_owned).collect();
    for next in 0.. {
        let Some(name) = names.get(next) else { break };
        let Some(Ok(inner)) = library.get(name).map(|(_, content)| Flow::from_content(content.as_str())) else {
            continue;
        };
        let further: Vec<String> =
            inner.included_names().into_iter().map(str::to_owned).filter(|it| !names.contains(it)).collect();
        names.extend(further);
    }
    names.retain(|name| !library.contains_key(name));
    names
}

/// The flow of this file, with those that it includes.
pub fn link(file: &[u8], flow: &Flow, library: &Library) -> Result<Flow, Vec<Finding>> {
    Flow::link(&flow.content, library).map_err(|(path, message)| {
        vec![Document::parse(file).map_or_else(|found| found, |text| text.finding(&path, message))]
    })
}

/// Names that begin with a dot are what editors and archivers leave behind.
fn is_flow_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
}
