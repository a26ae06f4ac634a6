//! The configuration file, `sagadesk.yaml`: reading it, and checking it with the flows that it names.

mod alerts;
mod database_url;
mod environment;
mod filter;
pub mod flows;
mod hours;
pub mod inbound;
pub mod layout;
mod oidc;
mod people;
mod profile;
mod rules;
mod sagas;
mod service;
pub mod sink;
mod source;
mod source_url;
mod table_name;
mod temporal;
mod tls;
mod watched;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use model::{
    document::Document,
    escalation::Levels,
    flow::{Checked, NAME_REMEDY, ServiceRules, is_name},
    ids::OWN_SOURCE,
    json::{self, Segment},
    time::Span,
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::{
    alerts::Alerts,
    database_url::{DatabaseUrl, file_in},
    filter::{Filter, Signs, Test},
    hours::Hours,
    oidc::Oidc,
    people::Reach,
    profile::{PROFILES, profile},
    rules::Rule,
    sagas::{Phases, SagaFlow, Sagas, StepTable},
    service::{Address, Auth, Encoding, OAuth2, Proxy, Service, usual_keys_last},
    source::{Idempotency, IdempotencyColumns, Outbox, OutboxColumns, Source, Statuses},
    source_url::SourceUrl,
    table_name::TableName,
    temporal::Temporal,
    tls::{TlsFiles, choose_crypto},
    watched::Choreography,
};

/// All that the configuration file says.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub public_url: Option<Address>,
    flows: Option<PathBuf>,
    pub services: BTreeMap<String, Service>,
    pub sinks: BTreeMap<String, sink::Sink>,
    pub inbound: BTreeMap<String, inbound::Inbound>,
    /// Those on PostgreSQL and on MySQL.
    pub sources: BTreeMap<String, Source>,
    /// The others under `sources`.
    #[serde(skip)]
    pub temporal: BTreeMap<String, Temporal>,
    /// The sink that hears of workflows that end or get stuck.
    pub events: Option<String>,
    pub choreographies: Vec<Choreography>,
    pub escalation: Levels,
    pub hours: BTreeMap<String, Hours>,
    /// How the teams that steps name are reached, where that is not as the first level says.
    pub teams: BTreeMap<String, Reach>,
    /// Who hears of requests for approval.
    pub approvers: Option<Reach>,
    pub rules: Vec<Rule>,
    pub alerts: Alerts,
    pub oidc: Option<Oidc>,
    /// How long an ended workflow is kept. For ever, by default.
    pub keep_for: Option<Span>,
    /// How long a silent node keeps its workflows.
    pub lease: Span,
    /// The flows in the `flows` folder, in the order of their files' names.
    #[serde(skip)]
    pub flow_files: Vec<Checked>,
    /// The `replies` of each service that has any.
    #[serde(skip)]
    pub service_rules: ServiceRules,
    /// What paths in the file are relative to.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            public_url: None,
            flows: None,
            services: BTreeMap::new(),
            sinks: BTreeMap::new(),
            inbound: BTreeMap::new(),
            service_rules: BTreeMap::new(),
            sources: BTreeMap::new(),
            temporal: BTreeMap::new(),
            events: None,
            choreographies: Vec::new(),
            escalation: Levels::default(),
            hours: BTreeMap::new(),
            teams: BTreeMap::new(),
            approvers: None,
            rules: Vec::new(),
            alerts: Alerts::default(),
            oidc: None,
            keep_for: None,
            lease: Span::seconds(10),
            flow_files: Vec::new(),
            folder: PathBuf::new(),
        }
    }
}

/// Names the file, the line and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Config {
    /// Whether people reach the console over HTTPS.
    pub fn is_https(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.0.scheme() == "https")
    }

    /// Whether people may sign in with a password.
    pub fn takes_passwords(&self) -> bool {
        self.oidc.as_ref().and_then(|oidc| oidc.passwords).unwrap_or(true)
    }

    /// Reads the file and checks every flow that it names. Nothing is stored until all of them pass.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let text = read(file)?;
        let mut config = Self::parse(&text, file)?;
        if let Some(folder) = &config.flows {
            config.flow_files = config.check_flows(&config.folder.join(folder))?;
        }
        if let Err((path, message)) = config.check_inbound_signals() {
            let finding = Document::parse(&text).map_or_else(|found| found, |text| text.finding(&path, message));
            return Err(ConfigError(finding.in_file(file.display())));
        }
        Ok(config)
    }

    /// Reads and checks the text of `file`, but not the flows that it names.
    pub fn parse(text: &[u8], file: &Path) -> Result<Self, ConfigError> {
        let located = |finding: model::document::Finding| ConfigError(finding.in_file(file.display()));
        let mut document = Document::parse(text).map_err(located)?;
        let folder = file.parent().map(Path::to_owned).unwrap_or_default();
        let expanded = environment::expand(&mut document.value, json::Path::default(), &folder);
        expanded.map_err(|(path, message)| located(document.finding(&path, message)))?;
        // A section whose lines are all commented out is one that is not there.
        if let Some(sections) = document.value.as_object_mut() {
            sections.retain(|_, section| !section.is_null());
        }
        profile::apply(&mut document.value).map_err(|(path, message)| located(document.finding(&path, message)))?;
        source::complete(&mut document.value).map_err(|(path, message)| located(document.finding(&path, message)))?;
        // The two kinds of source are read apart, so that each is checked for its own keys.
        let sources = document.value.get_mut("sources").and_then(Value::as_object_mut);
        let temporal: Map<String, Value> = sources.map_or_else(Map::new, |sources| {
            let temporal;
            (temporal, *sources) =
                std::mem::take(sources).into_iter().partition(|(_, source)| source.get("temporal").is_some());
            temporal
        });
        let mut config: Self = document.read().map_err(located)?;
        document.value = json!({ "sources": temporal });
        config.temporal =
            document.read::<BTreeMap<String, _>>().map_err(located)?.remove("sources").unwrap_or_default();
        config.check().map_err(|(path, message)| located(document.finding(&path, message)))?;
        let with_rules = config.services.iter().filter(|(_, service)| !service.replies.is_empty());
        config.service_rules = with_rules.map(|(name, service)| (name.clone(), service.replies.clone())).collect();
        Ok(Self { folder, ..config })
    }

    /// Whether operators may act on what the named source holds.
    pub fn is_writable(&self, source: &str) -> bool {
        self.sources.get(source).is_some_and(|source| source.writable)
            || self.temporal.get(source).is_some_and(|source| source.writable)
    }

    /// How long each service remembers an idempotency key.
    pub fn keys_last(&self) -> BTreeMap<String, Duration> {
        self.services.iter().map(|(name, service)| (name.clone(), service.keys_last.duration())).collect()
    }

    /// The declared services, in order.
    pub fn service_names(&self) -> Vec<&str> {
        self.services.keys().map(String::as_str).collect()
    }

    /// The path of `public_url` without its last slash: empty, or such as `/sagas`.
    pub fn path_prefix(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.0.path().trim_end_matches('/'))
    }

    /// The address of one of the console's pages, for a message that is read elsewhere.
    pub fn link(&self, path: &str) -> Option<String> {
        self.public_url.as_ref().map(|url| url.join(path))
    }

    fn check(&self) -> Result<(), (json::Path, String)> {
        if let Some(name) = self.services.keys().find(|name| !is_name(name)) {
            return Err((place(&["services", name]), format!("{name:?} cannot name a service.\n{NAME_REMEDY}")));
        }
        for (name, service) in &self.services {
            service.check().map_err(|(key, message)| (place(&["services", name, key]), message))?;
        }
        for (name, inbound) in &self.inbound {
            self.check_inbound(name, inbound)?;
        }
        if let Some(name) = self.sinks.keys().find(|name| !is_name(name)) {
            return Err((place(&["sinks", name]), format!("{name:?} cannot name a sink.\n{NAME_REMEDY}")));
        }
        self.sources.keys().chain(self.temporal.keys()).try_for_each(|name| check_source_name(name))?;
        for (name, source) in &self.sources {
            self.check_source(name, source)?;
        }
        for (name, source) in &self.temporal {
            source.check().map_err(|(key, message)| (place(&["sources", name, key]), message.to_owned()))?;
        }
        self.events.iter().try_for_each(|sink| self.check_sink_name(sink, &["events"]))?;
        self.check_people()?;
        self.check_rules()?;
        self.check_watched()?;
        let oidc = self.oidc.iter().try_for_each(|oidc| oidc.check(self.public_url.is_some()));
        oidc.map_err(|message| (place(&["oidc"]), message.to_owned()))?;
        if self.keep_for.is_some_and(|keep_for| keep_for < Span::seconds(1)) {
            return Err((
                place(&["keep_for"]),
                "`keep_for` is under a second.\nWrite such as 90d, or leave it out to keep everything.".to_owned(),
            ));
        }
        if self.lease < Span::seconds(1) {
            return Err((place(&["lease"]), "the lease is under a second.\nWrite 1s or more.".to_owned()));
        }
        Ok(())
    }

    fn check_source(&self, name: &str, source: &Source) -> Result<(), (json::Path, String)> {
        source
            .check()
            .map_err(|(under, message)| (place(&[&["sources", name], under].concat()), message.to_owned()))?;
        let sink = source.outbox.as_ref().and_then(|outbox| outbox.relay_to.as_ref());
        sink.map_or(Ok(()), |sink| self.check_sink_name(sink, &["sources", name, "outbox", "relay_to"]))
    }

    fn check_sink_name(&self, sink: &str, at: &[&str]) -> Result<(), (json::Path, String)> {
        let unknown = || (place(at), format!("there is no sink {sink:?}.\nDeclare it under `sinks`."));
        self.sinks.contains_key(sink).then_some(()).ok_or_else(unknown)
    }

    fn check_inbound(&self, name: &str, inbound: &inbound::Inbound) -> Result<(), (json::Path, String)> {
        if !is_name(name) {
            return Err((place(&["inbound", name]), format!("{name:?} cannot name an inbound.\n{NAME_REMEDY}")));
        }
        let inbound::Origin::Broker(from) = &inbound.origin else { return Ok(()) };
        let at = ["inbound", name, "from"];
        self.check_sink_name(&from.sink, &at)?;
        if !matches!(self.sinks[&from.sink], sink::Sink::Nats(_) | sink::Sink::Amqp(_) | sink::Sink::Kafka(_)) {
            let remedy = "Name a sink that is NATS, RabbitMQ or Kafka.";
            return Err((place(&at), format!("the sink {:?} cannot be read from.\n{remedy}", from.sink)));
        }
        Ok(())
    }
}

fn check_source_name(name: &str) -> Result<(), (json::Path, String)> {
    if !is_name(name) {
        return Err((place(&["sources", name]), format!("{name:?} cannot name a source.\n{NAME_REMEDY}")));
    }
    if name == OWN_SOURCE || name == model::ids::EVENTS_SOURCE {
        return Err((place(&["sources", name]), format!("{name:?} names the built-in source.\nChoose another name.")));
    }
    Ok(())
}

fn place(names: &[&str]) -> json::Path {
    names.iter().fold(json::Path::default(), |path, name| path.then(Segment::Name((*name).to_owned())))
}

/// Reads no more of a file than it takes to see that it is over the limit.
pub fn read(file: &Path) -> Result<Vec<u8>, ConfigError> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let most = model::limits::DOCUMENT_BYTES as u64 + 1;
    let result = fs::File::open(file).and_then(|opened| opened.take(most).read_to_end(&mut bytes));
    result.map(|_| bytes).map_err(|error| ConfigError(format!("{}: {error}.", file.display())))
}

/// The PEM text of a `ca_file`.
pub fn read_authorities(file: &Path) -> Result<String, String> {
    let pem = read(file).map_err(|error| error.to_string())?;
    let holds_one =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().is_ok_and(|roots| !roots.is_empty());
    holds_one.then(|| String::from_utf8_lossy(&pem).into_owned()).ok_or("`ca_file` holds no PEM certificate.".into())
}
