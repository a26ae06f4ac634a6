//! Which fields of a flow's payload are private, and which can be searched, over all of its versions.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use model::{
    flow::{Flow, hand_up},
    json::Pattern,
    search::Fields,
};

use super::{CURRENT_FOR, Flows};
use crate::Result;

impl Flows {
    /// The private and the searchable fields of a flow.
    pub async fn fields_of(&self, name: &str) -> Result<Arc<Fields>> {
        let cached = self.fields.read().get(name).cloned();
        if let Some((fields, _)) = cached.filter(|(_, read_at)| read_at.elapsed() < CURRENT_FOR) {
            return Ok(fields);
        }
        let asked_at = Instant::now();
        let (fields, _) = Box::pin(self.read_fields(name)).await?;
        let fields = Arc::new(fields);
        // A version that this node stored while we were asking may not be in the answer.
        let is_overtaken = self.current.read().get(name).is_some_and(|(_, noted_at)| *noted_at > asked_at);
        if !is_overtaken {
            self.fields.write().insert(name.to_owned(), (fields.clone(), asked_at));
        }
        Ok(fields)
    }

    pub(crate) fn forget_fields(&self, name: &str) {
        self.fields.write().remove(name);
    }

    /// Also gives the versions whose workflows may have search terms for a field that another version made private.
    pub(crate) async fn read_fields(&self, name: &str) -> Result<(Fields, Vec<i32>)> {
        // Versions of a watched flow count down, so its latest is the least.
        let query = sqlx::query_as(
            "select version, coalesce(version = (select version from flows where name = $1), false) or version = least(min(version) over (), -1)
             from flow_versions where name = $1 order by version",
        );
        let rows: Vec<(i32, bool)> = query.bind(name).fetch_all(&self.pool).await?;
        let (mut fields, mut versions) = (Fields::default(), Vec::new());
        for (version, is_current) in rows {
            let flow = self.version(name, version).await?;
            add_new(&mut fields.private, &flow.private);
            if is_current {
                add_new(&mut fields.search, &flow.search);
                add_new(&mut fields.search, &flow.related);
            }
            versions.push((version, flow));
        }
        let included = self.included_by(&versions).await?;
        included.iter().for_each(|flow| add_new(&mut fields.private, &flow.private));
        hand_up(&mut fields.private, versions.iter().map(|(_, flow)| flow).chain(&included).map(|flow| &**flow));
        let mut amounts = versions.iter().flat_map(|(_, flow)| &flow.amount);
        fields.is_amount_private = amounts.any(|amount| amount.is_among(&fields.private));
        let is_among = |private: &[Pattern], field: &Pattern| private.iter().any(|private| private.meets(field));
        let searched = || versions.iter().flat_map(|(_, flow)| flow.search.iter().chain(&flow.related));
        let may_expose =
            |flow: &Flow| searched().any(|field| is_among(&fields.private, field) && !is_among(&flow.private, field));
        let exposing = versions.iter().filter(|(_, flow)| may_expose(flow)).map(|(version, _)| *version).collect();
        Ok((fields, exposing))
    }

    /// Every version of each flow that these include, at any remove. What is private there is private in them.
    async fn included_by(&self, versions: &[(i32, Arc<Flow>)]) -> Result<Vec<Arc<Flow>>> {
        let names = |flow: &Flow| flow.included_names().into_iter().map(str::to_owned).collect::<Vec<_>>();
        let mut unread: Vec<String> = versions.iter().flat_map(|(_, flow)| names(flow)).collect();
        let (mut read, mut included) = (BTreeSet::new(), Vec::new());
        while let Some(name) = unread.pop() {
            if !read.insert(name.clone()) {
                continue;
            }
            let query =
                sqlx::query_scalar("select version from flow_versions where name = $1 and version > 0 order by 1");
            for version in query.bind(&name).fetch_all(&self.pool).await? {
                let flow = self.version(&name, version).await?;
                unread.extend(names(&flow));
                included.push(flow);
            }
        }
        Ok(included)
    }
}

fn add_new(all: &mut Vec<Pattern>, more: &[Pattern]) {
    for pattern in more {
        if !all.contains(pattern) {
            all.push(pattern.clone());
        }
    }
}
