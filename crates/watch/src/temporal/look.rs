//! Looks at a namespace in rounds. No query finds the workflows whose activities are failing, so each running one is
//! described, and the history is read of those whose description has changed.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    time::Instant,
};

use futures::{StreamExt, stream};
use model::{
    time::{Span, Time},
    watch::Described,
};
use sources::temporal::{MOST_LISTED, Namespace, RunId, Selection};
use store::{Error, Result};

use super::Executions;
use crate::sightings::Findings;

const AT_ONCE: usize = 8;
const FAULTS_THAT_MEAN_DOWN: usize = 32;
/// Completed workflows need nobody, so they get only this many seconds of a round's requests.
const FOR_COMPLETED: usize = 10;
/// Lists lag behind what they list.
const OVERLAP: Span = Span::seconds(30);
const BEFORE_FIRST_LOOK: Span = Span::seconds(3600);

/// What one round hands on to the next.
#[derive(Default)]
pub struct NamespaceMemory {
    /// Of each run of the last round, a hash of its description.
    described: HashMap<RunId, u64>,
    closed_since: Option<Time>,
}

impl Executions {
    /// Makes one round, and stores how that went.
    pub async fn watch(&self, namespace: &Namespace, memory: &mut NamespaceMemory) -> Result<()> {
        let outcome = self.round(namespace, memory).await;
        self.sightings.record_look(&namespace.name, &namespace.settings.namespace, outcome).await
    }

    async fn round(&self, namespace: &Namespace, memory: &mut NamespaceMemory) -> Result<Findings> {
        let (began, mut described, mut faults) = (Instant::now(), HashMap::new(), Vec::new());
        let running = namespace.list(Selection::Running).await?;
        described.extend(self.look_at(namespace, &running, &memory.described, &mut faults).await?);

        let since = match memory.closed_since {
            Some(since) => since,
            None => BEFORE_FIRST_LOOK.before(self.last_look(namespace).await?.unwrap_or(self.clock.now())),
        };
        let listed_at = self.clock.now();
        let most = FOR_COMPLETED * usize::from(namespace.settings.per_second.get()) / 2;
        let mut left_out = 0;
        for (selection, most) in
            [(Selection::BrokenOffSince(since), MOST_LISTED), (Selection::CompletedSince(since), most)]
        {
            let mut closed = namespace.list(selection).await?;
            described.extend(closed.iter().map(|run| (run.clone(), CLOSED)));
            closed.retain(|run| memory.described.get(run) != Some(&CLOSED));
            left_out += closed.len().saturating_sub(most);
            closed.truncate(most);
            let read: HashMap<RunId, u64> =
                self.look_at(namespace, &closed, &HashMap::new(), &mut faults).await?.into_iter().collect();
            closed.iter().filter(|run| !read.contains_key(run)).for_each(|run| _ = described.remove(run));
        }

        let listed: HashSet<&RunId> = running.iter().collect();
        let mut missing = self.tracked_runs(namespace).await?;
        missing.retain(|run| !listed.contains(run));
        self.look_at(namespace, &missing, &HashMap::new(), &mut faults).await?;

        let closed_since = Some(if faults.is_empty() { OVERLAP.before(listed_at) } else { since });
        *memory = NamespaceMemory { described, closed_since };
        faults.pop().map_or(Ok(()), Err)?;
        let remedy = "Raise `per_second`, or narrow `query`.";
        let unfit = (running.len() >= MOST_LISTED)
            .then(|| format!("Only {MOST_LISTED} running workflows are watched. Narrow `query`."));
        let advice = match began.elapsed().as_secs() {
            60.. => Some(format!("A look at every running workflow takes over a minute. {remedy}")),
            _ if left_out > 0 => Some(format!("Some completed workflows are left out of the figures. {remedy}")),
            _ => None,
        };
        Ok(Findings { unfit, advice })
    }

    /// Records those that are not as `known`, and returns how each is now. One that cannot be read holds up no other.
    async fn look_at(
        &self,
        namespace: &Namespace,
        runs: &[RunId],
        known: &HashMap<RunId, u64>,
        faults: &mut Vec<Error>,
    ) -> Result<Vec<(RunId, u64)>> {
        let look = |run: RunId| async move {
            let at = self.clock.now();
            let Some(described) = namespace.found(namespace.in_turn().await.describe(&run.0, &run.1).await)? else {
                return self.forget_run(namespace, &run.0, &run.1).await.map(|()| (run, CLOSED));
            };
            let hash = hash_of(&described);
            if known.get(&run) != Some(&hash) {
                self.record_execution(namespace, described, at, None).await?;
            }
            Ok((run, hash))
        };
        let (mut looks, mut read) = (stream::iter(runs.to_vec()).map(look).buffer_unordered(AT_ONCE), Vec::new());
        while let Some(look) = looks.next().await {
            match look {
                Ok(run) => read.push(run),
                Err(error) if faults.len() >= FAULTS_THAT_MEAN_DOWN => return Err(error),
                Err(error) => faults.push(error),
            }
        }
        Ok(read)
    }

    /// The runs that were running when we last saw them.
    async fn tracked_runs(&self, namespace: &Namespace) -> Result<Vec<RunId>> {
        let query = sqlx::query_as(
            "select it ->> 'id', it ->> 'run'
             from open_workflows o join workflows w using (id), lateral (select o.state::json #> '{seen,execution}') as e(it)
             where source = $1 and it ->> 'is_closed' = 'false'",
        );
        Ok(query.bind(&namespace.name).fetch_all(&self.pool).await?)
    }

    async fn last_look(&self, namespace: &Namespace) -> Result<Option<Time>> {
        let query = sqlx::query_scalar("select max(looked_at) from watches where source = $1");
        Ok(query.bind(&namespace.name).fetch_one(&self.pool).await?)
    }
}

/// Stands for the description of a run that has closed, and so never changes.
const CLOSED: u64 = 0;

fn hash_of(described: &Described) -> u64 {
    let mut hasher = DefaultHasher::new();
    described.hash(&mut hasher);
    hasher.finish()
}
