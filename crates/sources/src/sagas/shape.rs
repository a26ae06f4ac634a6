//! A saga table's columns, as the pieces that statements are made of.

use model::limits;
use store::Result;

use super::{RowId, SagaTable, phases::PhaseRules, steps::StepRows};
use crate::{
    catalogue::{Column, Table, TimeColumn, all_of},
    database::{Db, Dialect, Values},
};

pub struct Shape {
    pub table: Table,
    pub(super) id: Column,
    pub(super) business_key: Option<Column>,
    pub(super) kind: Option<Column>,
    pub(super) step: Option<Column>,
    pub(super) step_rows: Option<StepRows>,
    pub(super) phases: PhaseRules,
    pub(super) payload: Option<Column>,
    pub(super) last_error: Option<Column>,
    created_at: Option<TimeColumn>,
    /// An expression for the column's name and type, and on a second line that time as the table spells it.
    pub(super) created: String,
    /// An expression that changes whenever anything that we show of the row does.
    pub(super) digest: String,
    /// The condition of the setting `where`.
    pub(super) is_watched: String,
    /// A condition that the row is watched and has not ended.
    pub(super) is_open: String,
    /// The columns of `where`.
    filtered: Vec<Column>,
}

impl SagaTable {
    pub async fn shape(&self, db: &mut Db) -> Result<Shape> {
        let settings = &self.settings;
        let table = self.source.table(db, &settings.table, &settings.layout).await?;
        let (names, dialect) = (&settings.columns, table.dialect);
        let id = table.column("id", &names.id)?;
        let (step, step_rows) = match &settings.step_table {
            Some(steps) => {
                (None, Some(StepRows::new(self.source.table(db, &steps.table, &settings.layout).await?, steps)?))
            }
            None if settings.lists_steps() && !table.is_a_librarys => (Some(table.column("step", &names.step)?), None),
            None => (table.optional_column("step", &names.step)?, None),
        };
        let phases = PhaseRules::new(&table, settings)?;
        let business_key = table.mapped_column("key", &names.key)?;
        // The value of a large object's column only points to it.
        let payload = table.optional_column("payload", &names.payload)?.filter(|payload| payload.type_name != "oid");
        let last_error = table.optional_column("last_error", &names.last_error)?;
        let shown = [&id].into_iter().filter(|_| step.is_none()).chain(&step).chain(&phases.columns);
        let digest = dialect.digest(shown.chain(&payload).chain(&last_error).chain(&business_key));
        let created_at = table.optional_time("created_at", &names.created_at)?;
        let created = created_at.as_ref().map_or(dialect.no_text(), |TimeColumn { column, .. }| {
            format!("({} || {})", dialect.literal(&format!("{column} {}\n", column.type_name)), column.text())
        });
        let is_watched = table.condition("where", Some(&settings.filter))?;
        Ok(Shape {
            kind: table.mapped_column("type", &names.kind)?,
            filtered: table.tests("where", &settings.filter)?.into_iter().flatten().map(|(column, _)| column).collect(),
            is_open: all_of([is_watched.clone(), phases.is_open()]),
            table,
            id,
            business_key,
            step,
            step_rows,
            phases,
            payload,
            last_error,
            created_at,
            created,
            digest,
            is_watched,
        })
    }
}

impl Shape {
    fn text_of(&self, column: &Option<Column>, most: usize) -> String {
        column.as_ref().map_or(self.table.dialect.no_text(), |column| format!("left({}, {most})", column.text()))
    }

    /// The select list of a row's [`RowId`], with its `digest` and `created`.
    pub(super) fn heading(&self) -> String {
        let (id, kind) = (self.id.text(), self.kind.as_ref().map_or(self.table.dialect.no_text(), Column::text));
        format!("{id} as id, {kind} as kind, {} as digest, {} as created", self.digest, self.created)
    }

    /// The select list of a [`RawRow`](super::RawRow). A payload over the limit is shown as a sentence that says so.
    pub(super) fn columns(&self) -> String {
        let dialect = self.table.dialect;
        let payload = self.payload.as_ref().map_or(dialect.no_text(), |payload| {
            let (payload, most) = (payload.document(), limits::PAYLOAD_BYTES);
            format!("case when octet_length({payload}) > {most} then 'The payload is over 1 MiB.' else {payload} end")
        });
        format!(
            "{}, {} as business_key, {} as step, {} as phase, {} as as_is, {payload} as payload, {} as error, {} as created_at",
            self.heading(),
            self.text_of(&self.business_key, limits::KEY_BYTES),
            self.text_of(&self.step, 2000),
            self.phases.phase(),
            self.phases.as_is(&self.table),
            self.text_of(&self.last_error, 2000),
            self.created_at.as_ref().map_or(dialect.no_time(), TimeColumn::shown),
        )
    }

    /// A condition that the row is watched, and has one of these ids and one of their types. The primary key may begin
    /// with the type.
    pub(super) fn is_among(&self, rows: &[&RowId], values: &mut Values) -> String {
        let ids: Vec<&str> = rows.iter().map(|row| row.id.as_str()).collect();
        let mut kinds: Vec<Option<&str>> = rows.iter().map(|row| row.kind.as_deref()).collect();
        kinds.sort();
        kinds.dedup();
        let has_kind = self.kind.iter().map(|kind| kind.is_in(kinds.iter().copied()));
        all_of([self.id.is_among(&ids, values), self.is_watched.clone()].into_iter().chain(has_kind))
    }

    /// The statement that makes the index which finds its open rows. None if every row is open.
    pub fn index_of_open_rows(&self) -> Option<String> {
        let columns: Vec<&Column> = match self.table.dialect {
            _ if self.is_open == "true" || self.table.is_view => return None,
            Dialect::Postgres => vec![&self.id],
            Dialect::MySql => {
                let unfiltered =
                    self.phases.columns.iter().filter(|it| self.filtered.iter().all(|known| known.name != it.name));
                self.filtered.iter().chain(unfiltered).collect()
            }
        };
        Some(self.table.index_on(&columns, Some(&self.is_open)))
    }

    /// The statements that make the other indexes which it needs and lacks.
    pub fn other_indexes(&self) -> Vec<String> {
        let of_key = self.business_key.iter().map(|key| (&self.table, key));
        let wanted = of_key.chain(self.step_rows.iter().map(|steps| (&steps.table, &steps.saga)));
        let lacking = wanted.filter(|(table, column)| column.index.is_none() && !table.is_view);
        lacking.map(|(table, column)| table.index_on(&[column], None)).collect()
    }

    /// Its table of steps, if it has one.
    pub fn step_table(&self) -> Option<&Table> {
        self.step_rows.as_ref().map(|steps| &steps.table)
    }

    /// The columns that an action may write.
    pub fn written(&self) -> Vec<&Column> {
        let step = self.step.iter().filter(|step| self.phases.columns.iter().all(|it| it.name != step.name));
        step.chain(&self.phases.columns).chain(&self.payload).chain(&self.last_error).collect()
    }
}
