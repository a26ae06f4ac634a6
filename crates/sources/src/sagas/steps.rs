//! Reading a table that has a row for each step of a saga, or for each try of one.

use std::collections::HashMap;

use config::StepTable;
use model::watch::{Outcome, StepRow};
use store::Result;

use crate::{
    catalogue::{Column, Table},
    database::Db,
};

/// Only this many of a saga's rows are read, the newest.
const MOST_ROWS: usize = 1000;

/// A table of steps. Each string is an SQL expression on a row.
pub(super) struct StepRows {
    pub table: Table,
    pub saga: Column,
    is_watched: String,
    /// What a [`Fetched`] has after its saga, in that order.
    fields: [String; 6],
    order: String,
}

/// A row's saga, name, id and the id of the row that it undoes; whether it is an undo; its outcome and its error.
type Fetched = (String, Option<String>, Option<String>, Option<String>, bool, String, Option<String>);

impl StepRows {
    pub fn new(table: Table, settings: &StepTable) -> Result<Self> {
        let names = &settings.columns;
        let column = |role: &str, name: &String| table.column(role, &Some(name.clone()));
        let text = |column: &Option<Column>| {
            column.as_ref().map_or(table.dialect.no_text(), |it| format!("left({}, 2000)", it.text()))
        };
        let id = table.mapped_column("id", &names.id)?;
        let outcomes = [
            ("undone", settings.undone.as_ref()),
            ("done", Some(&settings.done)),
            ("failed", settings.failed.as_ref()),
            ("ahead", settings.ahead.as_ref()),
        ];
        let when = |(outcome, filter)| Ok(format!("when {} then '{outcome}' ", table.condition(outcome, filter)?));
        let fields = [
            text(&Some(column("name", &names.name)?)),
            text(&id),
            text(&table.mapped_column("undoes", &names.undoes)?),
            format!("(({}) is true)", table.condition("undo", settings.undo.as_ref())?),
            format!("(case {}else 'open' end)", outcomes.into_iter().map(when).collect::<Result<String>>()?),
            text(&table.mapped_column("error", &names.error)?),
        ];
        let order: Vec<String> =
            [column("order", &names.order)?].iter().chain(&id).map(|it| format!("{it} desc")).collect();
        Ok(Self {
            saga: column("saga", &names.saga)?,
            is_watched: table.condition("where", Some(&settings.filter))?,
            order: order.join(", "),
            fields,
            table,
        })
    }

    /// For each of these sagas that has rows, a text that changes whenever they do.
    pub async fn digests(&self, ids: &[&str], db: &mut Db) -> Result<HashMap<String, String>> {
        let (Self { table, saga, is_watched, .. }, mut values) = (self, db.values());
        let select = format!(
            "select min({}), {} from {table} where {} and {is_watched} group by {saga}",
            saga.text(),
            table.dialect.digest_of_rows(&table.dialect.digest(&self.fields)),
            saga.is_among(ids, &mut values),
        );
        Ok(db.all(values.statement(select)).await?.into_iter().collect())
    }

    /// The rows of each of these sagas, oldest first.
    pub async fn rows(&self, ids: &[&str], db: &mut Db) -> Result<HashMap<String, Vec<StepRow>>> {
        let (Self { table, saga, is_watched, order, .. }, mut values) = (self, db.values());
        let fields: Vec<String> =
            self.fields.iter().enumerate().map(|(index, field)| format!("{field} as f{index}")).collect();
        let select = format!(
            "select * from (select {} as saga, {}, row_number() over (partition by {saga} order by {order}) as age
                            from {table} where {} and {is_watched}) as steps
             where age <= {MOST_ROWS} order by age desc",
            saga.text(),
            fields.join(", "),
            saga.is_among(ids, &mut values),
        );
        let fetched: Vec<Fetched> = db.all(values.statement(select)).await?;
        let names: HashMap<_, _> = fetched.iter().map(|(saga, name, id, ..)| ((saga, id), name)).collect();
        let mut rows: HashMap<String, Vec<StepRow>> = HashMap::new();
        for (saga, name, _, undoes, is_undo, outcome, error) in &fetched {
            let undoes_another = undoes.as_ref().is_some_and(|id| !id.is_empty());
            let name =
                if undoes_another { names.get(&(saga, undoes)).and_then(|name| name.as_ref()) } else { name.as_ref() };
            rows.entry(saga.clone()).or_default().extend(name.map(|name| StepRow {
                name: model::text::storable(name),
                is_undo: *is_undo || undoes_another,
                outcome: outcome.parse().unwrap_or(Outcome::Open),
                error: error.clone().filter(|error| !error.trim().is_empty()),
            }));
        }
        Ok(rows)
    }
}

/// The digest of a saga's row, with that of its steps if it has any.
pub(super) fn with_steps(digest: &mut String, of_steps: Option<&String>) {
    digest.extend(of_steps.map(|steps| format!("/{steps}")));
}
