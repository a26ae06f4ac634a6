//! A filter as the conditions of a query on `workflows w`, in forms that read little of a large table. The query is
//! planned afresh each time, since the right plan depends on the values.

use model::{
    ids::OWN_SOURCE,
    search::{self, ENDING_CHARS, PARTIAL_MATCHES},
    status::Status,
    text::storable,
    time::Span,
    view::WorkflowFilter,
};
use sqlx::{Postgres, QueryBuilder};
use store::{Result, first_id_at};
use uuid::Uuid;

use super::Search;

/// An id has its node's time in it, and `started_at` the database's.
const CLOCKS_DIFFER: Span = Span::seconds(15 * 60);

/// Ranges rather than LIKE, so that % in what was typed is only a character. Each takes one more than the limit, to
/// show whether there are more.
const MATCHES: &str = "
    select array(select workflow_id from search_terms where term = any($1) limit $6),
           array(select workflow_id from search_terms where term > $2 and term < $3 order by term desc, workflow_id desc limit $6),
           array(select workflow_id from search_terms where term >= ' ' and reverse(term) > $4 and reverse(term) < $5
                 order by reverse(term) desc, workflow_id desc limit $6)";

/// The workflows that a typed value matches, before any other filter.
pub(super) struct Matches {
    /// Those that have the whole value, or that id.
    pub whole: Vec<Uuid>,
    /// Those with a value that begins or ends so.
    pub partial: Vec<Uuid>,
    /// Some partial matches were left out.
    pub is_cut: bool,
    /// The whole value's terms, if too many workflows have them to be listed here.
    common_terms: Vec<String>,
}

impl Matches {
    /// These workflows and no others.
    pub fn exactly(whole: Vec<Uuid>) -> Self {
        Self { whole, partial: Vec::new(), is_cut: false, common_terms: Vec::new() }
    }
}

impl Search {
    /// `None` if nothing was typed.
    pub(super) async fn matches(&self, typed: Option<&str>) -> Result<Option<Matches>> {
        let Some(typed) = typed.map(str::trim).filter(|typed| !typed.is_empty()) else { return Ok(None) };
        let term = search::term(typed);
        let terms = vec![search::whole_only(&term), term.clone()];
        let range =
            |from: String, is_used: bool| (if is_used { format!("{from}{}", char::MAX) } else { String::new() }, from);
        let (last_beginning, beginning) = range(term.clone(), !term.is_empty());
        let (last_ending, ending) = range(term.chars().rev().collect(), term.chars().count() >= ENDING_CHARS);
        let query = sqlx::query_as(MATCHES).persistent(false).bind(&terms).bind(beginning).bind(last_beginning);
        let query = query.bind(ending).bind(last_ending).bind(PARTIAL_MATCHES as i64 + 1);
        let (mut whole, mut beginnings, mut endings): (Vec<Uuid>, Vec<Uuid>, Vec<Uuid>) =
            query.fetch_one(&self.pool).await?;

        let is_cut = beginnings.len().max(endings.len()) > PARTIAL_MATCHES;
        beginnings.truncate(PARTIAL_MATCHES);
        endings.truncate(PARTIAL_MATCHES);
        let common_terms = if whole.len() > PARTIAL_MATCHES { terms } else { Vec::new() };
        whole.extend(term.parse::<Uuid>());
        Ok(Some(Matches { whole, partial: [beginnings, endings].concat(), is_cut, common_terms }))
    }
}

pub(super) struct Conditions<'a> {
    pub filter: &'a WorkflowFilter,
    pub matches: Option<&'a Matches>,
    /// The only flows that the caller reaches. Empty for all.
    pub flows: &'a [String],
    /// How many of the newest the query will take.
    pub limit: usize,
}

impl Conditions<'_> {
    /// Adds the `where` clause.
    pub fn push(&self, query: &mut QueryBuilder<Postgres>) {
        self.push_conditions(query);
        let Some(matches) = self.matches else { return };
        query.push(" and w.id = any(").push_bind([&matches.whole[..], &matches.partial].concat());
        for term in &matches.common_terms {
            query.push(" || array(select w.id from search_terms t join workflows w on w.id = t.workflow_id");
            self.push_conditions(query);
            query.push(" and term = ").push_bind(term);
            query.push(format_args!(" order by t.workflow_id desc limit {})", self.limit));
        }
        query.push(")");
    }

    fn push_conditions(&self, query: &mut QueryBuilder<Postgres>) {
        let filter = self.filter;
        query.push(" where not is_branch(w.id)");
        if !self.flows.is_empty() {
            query.push(" and w.flow = any(").push_bind(self.flows).push(")");
        }
        if let Some(status) = filter.status {
            query.push(format_args!(" and w.status = '{status}'"));
        }
        for (column, name) in [("flow", &filter.flow), ("source", &filter.source)] {
            if let Some(name) = name {
                query.push(format_args!(" and w.{column} = ")).push_bind(storable(name));
            }
        }
        if let Some(step) = &filter.step {
            query.push(" and w.id in (select coalesce(root_id, id) from open_workflows left join branches using (id) where open_workflows.step = ");
            query.push_bind(storable(step)).push(")");
        }
        if let Some(cause) = &filter.compensated_by {
            // Saying so saves looking for a completed one among all that were compensated.
            let is_possible = filter.status != Some(Status::Completed);
            query.push(format_args!(
                " and {is_possible} and w.id in (select workflow_id from compensations where cause_id = "
            ));
            query.push_bind(storable(cause)).push(")");
        }
        if let Some(since) = filter.since {
            query
                .push(" and w.started_at >= ")
                .push_bind(since)
                .push(" and w.id > ")
                .push_bind(first_id_at(CLOCKS_DIFFER.before(since)));
        }
        if let Some(until) = filter.until {
            query
                .push(" and w.started_at < ")
                .push_bind(until)
                .push(" and w.id <= greatest(")
                .push_bind(first_id_at(CLOCKS_DIFFER.after(until)));
            query
                .push(format_args!(", (select id from workflows where source <> '{OWN_SOURCE}' and started_at < "))
                .push_bind(until);
            query.push(" order by id desc limit 1))");
        }
        if let Some(after) = filter.after {
            query.push(" and w.id < ").push_bind(after.0);
        }
    }
}
