//! Reading some real rows under the proposed configuration, as the desk would.

use std::{collections::HashSet, path::Path, sync::Arc};

use config::{Config, SourceUrl};
use model::{
    flow::{Flow, Op},
    ids::WorkflowId,
    json::Json,
    machine::{Payload, State, Untold, Workflow},
    text::clip,
    time::Time,
    view::MessageFilter,
    watch::{ShownStep, observe},
};
use store::{Error, Result};

use super::{LIMIT, print::Configuration};
use sources::{
    IdempotencyTable, Outbox, RawRow, Rows, SagaTable, Source,
    catalogue::{Column, Table},
};

const SAGAS_READ: usize = 200;
const SAGAS_SHOWN: usize = 6;
const OTHERS_SHOWN: usize = 3;

/// What reading the tables has shown.
#[derive(Default)]
pub(super) struct Preview {
    /// A heading for each table, and its rows in words.
    pub rows: Vec<String>,
    pub indexes: Vec<String>,
    /// The tables of steps, which must be readable too.
    pub step_tables: Vec<Table>,
    /// Each hand-built saga table, and the columns that actions write.
    pub written: Vec<(Table, Vec<Column>)>,
}

pub(super) async fn read(configuration: &Configuration, url: &SourceUrl) -> Result<Preview> {
    let text = configuration.with_any_address();
    let config = Config::parse(text.as_bytes(), Path::new("the proposal"))
        .map_err(|error| model::problem::Problem::invalid(format!("{error}\n\n{text}")))?;
    let mut preview = Preview::default();
    for (name, settings) in &config.sources {
        let source = Arc::new(Source::new(name, &config::Source { url: url.clone(), ..settings.clone() }));
        for settings in &settings.sagas {
            let table = SagaTable { source: source.clone(), settings: settings.clone() };
            let rows = preview.sagas(&table).await;
            preview.add(&settings.table, rows);
        }
        if let Some(settings) = &settings.outbox {
            preview.add(&settings.table, messages(&Outbox::watched(&source, settings.clone())).await);
        }
        if let Some(settings) = &settings.idempotency {
            preview.add(&settings.table, keys(&IdempotencyTable { source, settings: settings.clone() }).await);
        }
    }
    Ok(preview)
}

impl Preview {
    fn add(&mut self, table: &config::TableName, rows: Result<Vec<String>>) {
        let mut rows = rows.unwrap_or_else(|error| {
            vec![format!("It was not read. {}", error.to_string().trim_end_matches(['.', ';']))]
        });
        rows.extend(rows.is_empty().then(|| "It has no rows".to_owned()));
        self.rows.push(table.to_string());
        self.rows.extend(rows.iter().map(|row| format!("  {row}.")));
    }

    /// A row of each type and phase, the open ones first.
    async fn sagas(&mut self, table: &SagaTable) -> Result<Vec<String>> {
        let shape = table.source.within(LIMIT, async |db| table.shape(db).await).await?;
        self.indexes.extend(shape.index_of_open_rows().into_iter().chain(shape.other_indexes()));
        self.step_tables.extend(shape.step_table().cloned());
        if table.settings.layout.is_none() {
            self.written.push((shape.table.clone(), shape.written().into_iter().cloned().collect()));
        }
        // With no index yet, finding the open rows of a large table may take too long.
        let mut rows = table.sample(true, SAGAS_READ, LIMIT).await.unwrap_or_default();
        rows.extend(table.sample(false, SAGAS_READ, LIMIT).await?);
        let mut shown = HashSet::new();
        rows.retain(|row| shown.insert((row.id.kind.clone(), <&str>::from(row.phase()))));
        rows.into_iter().take(SAGAS_SHOWN).map(|row| saga(table, row)).collect()
    }
}

fn saga(table: &SagaTable, row: RawRow) -> Result<String> {
    let (flow, key) =
        (table.settings.flow_of(row.id.kind.as_deref()), clip(row.business_key().unwrap_or(&row.id.id), 60));
    let row = table.saga_row(row);
    let (started_at, reading) = (row.created_at, row.read(flow.rule()));
    let label = reading.extra_steps().last().and_then(|step| step.title.clone());
    let content = flow.content(reading.extra_steps()).map_err(Error::Internal)?;
    let (id, payload) = (WorkflowId(uuid::Uuid::nil()), Payload::new(Json::null(), Vec::new()));
    let before = Workflow { id, flow: Flow::from_content(&content)?.into(), state: State::default(), payload };
    let workflow = observe(&before, reading.sighting(&before, Time::default())).workflow;

    let seen = workflow.state.seen.clone().unwrap_or_default();
    let name = |call: &model::machine::Call| workflow.step(call).name.clone();
    let mut parts =
        vec![if seen.untold == Some(Untold::Outcome) { "ended".to_owned() } else { workflow.status().to_string() }];
    parts.extend(seen.as_is.map(|as_is| format!("since its table says {as_is:?}")));
    parts.extend(workflow.current().map(|call| match call.op {
        _ if name(call) == ShownStep::unknown().name => "at an unknown step".to_owned(),
        _ if let Some(label) = label.as_ref().filter(|_| seen.marker == Some(name(call))) => format!("at {label}"),
        Op::Undo => format!("undoing {}", name(call)),
        _ => format!("at {}", name(call)),
    }));
    for (op, word) in [(Op::Run, "done"), (Op::Undo, "undone")] {
        let steps: Vec<String> =
            workflow.state.calls.iter().filter(|call| call.op == op && call.is_done()).map(name).collect();
        parts.extend((!steps.is_empty()).then(|| format!("{word}: {}", clip(&steps.join(" "), 80))));
    }
    parts.extend(started_at.map(|at| format!("started {}", moment(at))));
    Ok(format!("{} {key}: {}", flow.name, parts.join(", ")))
}

async fn messages(outbox: &Outbox) -> Result<Vec<String>> {
    let (health, _) = outbox.measure().await?;
    let oldest = health.oldest_pending_at.map(|at| format!(", the oldest from {}", moment(at))).unwrap_or_default();
    let backlog = health
        .pending
        .map_or("The backlog is unknown".to_owned(), |pending| format!("{pending} not delivered{oldest}"));
    let rows = outbox.list(Rows::All, &MessageFilter::default()).await?.unwrap_or_default();
    let line = |row: &sources::MessageRow| {
        format!("{} {}: {}", clip(&row.heading.topic, 60), clip(&row.heading.id, 60), row.state)
    };
    Ok([backlog].into_iter().chain(rows.iter().take(OTHERS_SHOWN).map(|row| line(row).trim().to_owned())).collect())
}

async fn keys(table: &IdempotencyTable) -> Result<Vec<String>> {
    let line = |row: &sources::KeyRow| {
        format!("{}: {}", clip(&row.key, 60), if row.is_running { "running" } else { "stored" })
    };
    Ok(table.sample(OTHERS_SHOWN).await?.iter().map(line).collect())
}

fn moment(at: Time) -> String {
    at.format("%F %R UTC").to_string()
}
