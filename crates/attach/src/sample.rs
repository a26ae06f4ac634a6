//! What only a table's rows can tell.

use super::{LIMIT, found::Candidate};
use sources::{Source, catalogue::Column};

/// This many rows are read from each end of a table.
const ROWS: usize = 50_000;
/// A column with more values than this holds no phase, type or step.
pub(super) const MOST_VALUES: usize = 100;

/// Reads samples of a source's tables. One that cannot be read gives none, and its preview says why.
pub(super) struct Sampler<'a>(pub &'a Source);

impl Sampler<'_> {
    /// The values that a column's enum has, in their order, and then those that its rows have.
    pub async fn values(&self, candidate: &Candidate, column: &Column) -> Vec<String> {
        let mut values = column.labels.clone();
        if values.is_empty() {
            values
                .extend(self.combinations(candidate, &[column], MOST_VALUES + 1).await.into_iter().flatten().flatten());
        }
        // The configuration would take this for a variable.
        values.retain(|value| !value.contains("${"));
        values
    }

    /// Each combination of values that these columns have in a sample of the rows.
    pub async fn combinations(
        &self,
        candidate: &Candidate,
        columns: &[&Column],
        most: usize,
    ) -> Vec<Vec<Option<String>>> {
        let texts: Vec<String> =
            columns.iter().zip(0..).map(|(it, n)| format!("left({}, 200) as c{n}", it.text())).collect();
        let rows =
            |order: String| format!("(select {} from {} t {order} limit {ROWS})", texts.join(", "), candidate.table);
        let id = candidate.table.columns().iter().find(|column| column.is_unique() && column.index.is_some());
        let ends = [String::new()].into_iter().chain(id.map(|id| format!("order by t.{id} desc"))).map(rows);
        let select = format!(
            "select distinct * from ({}) as sample order by 1 limit {most}",
            ends.collect::<Vec<_>>().join(" union all ")
        );
        self.texts(candidate, select).await
    }

    /// Whether some value of the column is in several rows.
    pub async fn has_repeats(&self, candidate: &Candidate, column: &Column) -> bool {
        let rows = format!("select {column} as c from {} where {column} is not null limit {ROWS}", candidate.table);
        let select = format!("select 'yes' from ({rows}) as sample group by c having count(*) > 1 limit 1");
        !self.texts(candidate, select).await.is_empty()
    }

    async fn texts(&self, candidate: &Candidate, select: String) -> Vec<Vec<Option<String>>> {
        match candidate.is_readable {
            true => self.0.within(LIMIT, async |db| db.texts(select).await).await.unwrap_or_default(),
            false => Vec::new(),
        }
    }
}
