//! A filter as the conditions of a query on `workflows w`, in forms that read little of a large table. The query is
//! planned afresh each time, since the right plan depends on the values.

use model::{
    ids::OWN_SOURCE,
    search,
    text::storable,
    time::{Span, Time},
    view::WorkflowFilter,
};
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

/// How many values that only begin with what was typed are taken, the highest first.
const BEGINNINGS: usize = 500;
/// An id has its node's time in it, and `started_at` the database's.
const CLOCKS_DIFFER: Span = Span::seconds(15 * 60);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Matching {
    Whole,
    Beginning,
}

pub(super) struct Search<'a> {
    pub filter: &'a WorkflowFilter,
    pub matching: Matching,
    /// Every flow's name.
    pub flows: &'a [String],
    /// How many of the newest the query will take.
    pub limit: usize,
}

/// Less than the id of any workflow that was stored at this time or later.
pub(super) fn first_id_at(time: Time) -> Uuid {
    Uuid::from_u128(u128::from(time.timestamp_millis().clamp(0, (1 << 48) - 1).unsigned_abs()) << 80)
}

impl Search<'_> {
    pub fn push(&self, query: &mut QueryBuilder<Postgres>) {
        self.push_conditions(query);
        let Some(term) = self.filter.q.as_deref().map(search::term).filter(|term| !term.is_empty()) else { return };
        query.push(" and w.id = any(array(select ").push_bind(term.parse::<Uuid>().ok()).push("::uuid");
        for whole in [search::whole_only(&term), term.clone()] {
            query.push(" union all (select w.id from search_terms t join workflows w on w.id = t.workflow_id");
            self.push_conditions(query);
            query
                .push(" and term = ")
                .push_bind(whole)
                .push(format_args!(" order by t.workflow_id desc limit {})", self.limit));
        }
        query
            .push(" union all select id from workflows where flow = any(")
            .push_bind(self.flows)
            .push(") and key = ")
            .push_bind(&term);
        if self.matching == Matching::Beginning {
            // A range rather than LIKE, so that % and _ in what was typed are only characters.
            let last = format!("{term}{}", char::MAX);
            query
                .push(" union all (select workflow_id from search_terms where term > ")
                .push_bind(&term)
                .push(" and term < ")
                .push_bind(&last);
            query.push(format_args!(" order by term desc, workflow_id desc limit {BEGINNINGS})"));
            query.push(" union all select id from unnest(").push_bind(self.flows).push(") as f(name), lateral (");
            query
                .push("select id from workflows where flow = f.name and key > ")
                .push_bind(&term)
                .push(" and key < ")
                .push_bind(&last);
            query.push(format_args!(" order by key desc limit {BEGINNINGS}) as keyed"));
        }
        query.push("))");
    }

    fn push_conditions(&self, query: &mut QueryBuilder<Postgres>) {
        let filter = self.filter;
        query.push(" where true");
        if let Some(status) = filter.status {
            query.push(format_args!(" and w.status = '{status}'"));
        }
        for (column, name) in [("flow", &filter.flow), ("source", &filter.source)] {
            if let Some(name) = name {
                query.push(format_args!(" and w.{column} = ")).push_bind(storable(name));
            }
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
