//! Reading a saga table's rows.

use std::time::Duration;

use model::{
    json::Json,
    limits,
    machine::Origin,
    text::storable,
    time::Time,
    watch::{Position, RowPhase, SagaRow},
};
use store::Result;

use super::{SagaTable, Shape, steps::with_steps};
use crate::{
    Document,
    catalogue::{Column, ColumnKind},
    database::{Db, Dialect, Statement, is_bad_value},
};

const SEVERAL: &str = "(several rows have this id)";
/// The most rows that a search takes from one table.
const MOST_FOUND: usize = 20;

/// Tells a row from the others of its table. Sagas of different types may share an id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, sqlx::FromRow)]
pub struct RowId {
    /// What its type column holds.
    pub kind: Option<String>,
    pub id: String,
}

/// A row as its table has it, before the mapping places it among its steps.
#[derive(sqlx::FromRow)]
pub struct RawRow {
    #[sqlx(flatten)]
    pub id: RowId,
    pub digest: String,
    pub created: Option<String>,
    business_key: Option<String>,
    step: Option<String>,
    /// The name of a [`RowPhase`].
    phase: String,
    as_is: String,
    payload: Option<Document>,
    error: Option<String>,
    created_at: Option<Time>,
    /// None if its table says nothing of steps.
    #[sqlx(skip)]
    position: Option<Position>,
}

impl RawRow {
    /// Stands for the rows that share its id. None of them is known to be the workflow's.
    pub fn one_of_several(self) -> Self {
        let (created, business_key, step, payload, error, created_at, position) = Default::default();
        let (digest, as_is, phase) = (SEVERAL.to_owned(), SEVERAL.to_owned(), String::new());
        Self { id: self.id, digest, created, business_key, step, phase, as_is, payload, error, created_at, position }
    }

    /// What people know its saga by, if it has that.
    pub fn business_key(&self) -> Option<&str> {
        let is_fit = |key: &&str| !key.trim().is_empty() && key.len() <= limits::KEY_BYTES && !key.contains('\0');
        self.business_key.as_deref().filter(is_fit)
    }

    pub fn phase(&self) -> RowPhase {
        self.phase.parse().unwrap_or(RowPhase::Unknown)
    }
}

impl SagaTable {
    /// The rows that have these ids.
    pub async fn rows(&self, ids: &[RowId], limit: Duration) -> Result<Vec<RawRow>> {
        let read = self.source.within(limit, async |db| {
            let (shape, mut values) = (self.shape(db).await?, db.values());
            let select = shape.select(&shape.is_among(&ids.iter().collect::<Vec<_>>(), &mut values));
            let rows = self.read(&shape, values.statement(select), db).await?;
            if rows.len() < ids.len() {
                // Row security may have been turned on just before the rows were read.
                self.source.table(db, &self.settings.table, &self.settings.layout).await?;
            }
            Ok(rows)
        });
        read.await
    }

    /// The rows that have this text for their id or business key. A large table is searched only through an index.
    pub async fn find(&self, text: &str, limit: Duration) -> Result<Vec<RawRow>> {
        let read = self.source.within(limit, async |db| {
            let shape = self.shape(db).await?;
            let Shape { table, id, kind, is_watched, .. } = &shape;
            let is_small = table.extent(db).await?.is_small();
            let mut ids = vec![text.to_owned()];
            if let Some(key) = shape.business_key.as_ref().filter(|key| is_small || key.index.is_some()) {
                let mut values = db.values();
                let has_key = key.is_like_one_of(&[text], &mut values);
                let select =
                    format!("select {} from {table} where {has_key} and {is_watched} limit {MOST_FOUND}", id.text());
                ids.extend(db.texts(values.statement(select)).await?.into_iter().flatten().flatten());
            }
            let mut values = db.values();
            let mut condition = format!("{} and {is_watched}", id.is_among(&ids, &mut values));
            // MySQL finds an id behind a type in an index only if it is told the types, which it lists at little cost.
            let is_behind = |kind: &&Column| id.index.is_none() && kind.index.is_some();
            if let Some(kind) = kind.as_ref().filter(is_behind).filter(|_| table.dialect == Dialect::MySql) {
                let kinds = db
                    .texts(format!("select {} from (select distinct {kind} from {table}) as kinds", kind.text()))
                    .await?;
                condition += &format!(" and {}", kind.is_in(kinds.iter().flatten().map(Option::as_deref)));
            }
            match self.read(&shape, values.statement(shape.select(&condition)), db).await {
                Err(error) if is_bad_value(&error) => Ok(Vec::new()),
                rows => rows,
            }
        });
        read.await
    }

    /// Some of the rows that are open, or else of any that are watched.
    pub async fn sample(&self, are_open: bool, most: usize, limit: Duration) -> Result<Vec<RawRow>> {
        let read = self.source.within(limit, async |db| {
            let shape = self.shape(db).await?;
            let condition = if are_open { &shape.is_open } else { &shape.is_watched };
            self.read(&shape, format!("{} limit {most}", shape.select(condition)).into(), db).await
        });
        read.await
    }

    /// The rows of a statement of [`Shape::select`], with what they say of their steps.
    pub(super) async fn read(&self, shape: &Shape, select: Statement, db: &mut Db) -> Result<Vec<RawRow>> {
        let mut rows: Vec<RawRow> = db.all(select).await?;
        if let Some(step) = &shape.step {
            rows.iter_mut().for_each(|row| row.position = Some(self.position(row.step.as_deref(), step.kind())));
        }
        if let Some(steps) = shape.step_rows.as_ref().filter(|_| !rows.is_empty()) {
            // In this order, so that a step which changes between the two is read again.
            let ids: Vec<&str> = rows.iter().map(|row| row.id.id.as_str()).collect();
            let (digests, steps) = (steps.digests(&ids, db).await?, steps.rows(&ids, db).await?);
            for row in &mut rows {
                with_steps(&mut row.digest, digests.get(&row.id.id));
                row.position = Some(Position::Rows(steps.get(&row.id.id).cloned().unwrap_or_default()));
            }
        }
        Ok(rows)
    }

    fn position(&self, step: Option<&str>, kind: ColumnKind) -> Position {
        let number = |text: &str| text.parse().ok().map(|number: f64| number.round() as i64);
        let Some(path) = &self.settings.step_field else {
            return if kind == ColumnKind::Number {
                Position::Number(step.and_then(number))
            } else {
                Position::Name(step.map(storable))
            };
        };
        let value = step.and_then(|step| Json::parse(step).ok()?.at(path));
        match value.as_ref().and_then(|value| number(value.as_str())) {
            Some(number) => Position::Number(Some(number)),
            None => Position::Name(value.and_then(|value| value.scalar_text()).as_deref().map(storable)),
        }
    }

    /// A row as the mapping has it.
    pub fn saga_row(&self, row: RawRow) -> SagaRow {
        let parsed = |text: String| {
            Json::parse(&text).ok().filter(|json| !json.is_too_deep()).unwrap_or_else(|| Json::of(&text))
        };
        let (columns, phase) = (&self.settings.columns, row.phase());
        let business_key = row.business_key().map(str::to_owned);
        let origin = (columns.key.is_some() || columns.kind.is_some()).then(|| Origin {
            table: self.settings.flow.clone(),
            business_key,
            kind: row.id.kind,
            id: row.id.id,
        });
        let step = match &row.position {
            Some(Position::Number(number)) => Some(number.map(|number| number.to_string())),
            Some(Position::Name(name)) if columns.step.is_none() || columns.step != columns.phase => Some(name.clone()),
            _ => None,
        };
        let step = step.map(|step| format!(", step {}", model::text::clip(step.as_deref().unwrap_or("null"), 100)));
        SagaRow {
            as_is: storable(&(row.as_is + &step.unwrap_or_default())),
            payload: row.payload.map(Document::shown).map_or_else(Json::empty_object, parsed),
            error: row.error.filter(|error| !error.trim().is_empty()),
            position: row.position.unwrap_or(Position::Absent),
            origin: origin.map(Box::new),
            digest: row.digest,
            created_at: row.created_at,
            created: row.created,
            phase,
        }
    }
}

impl Shape {
    /// The statement that reads the rows which meet this condition, each as a [`RawRow`].
    pub(super) fn select(&self, condition: &str) -> String {
        format!("select {} from {} where {condition} and {} is not null", self.columns(), self.table, self.id)
    }
}
