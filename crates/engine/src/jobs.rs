//! Every background job, with how often it runs. Each is given the state that it keeps between runs.
//!
//! A job on our own database rests while its condition is false. One on a team's system has to keep asking it.

use std::{sync::Arc, time::Duration};

use config::inbound::Origin;
use coordinator::{Services, Waker, wake_runs};
use desk::{BulkActions, Cases, Causes, Desk, Figures, Rules};
use futures::FutureExt;
use inbound::Receiver;
use model::ids::OWN_SOURCE;
use relay::{Attendant, sinks::Sinks};
use sources::{Cursor, IdempotencyTable, Outboxes, Sources, clean_up_outbox, expire_keys, temporal::Namespaces};
use store::{
    A_CONFIRM_IS_UNADDRESSED, A_WORKFLOW_IS_LATE, Inbox, Job, Jobs, MARK_EVERY, Period, Reindexer, Retention, Store,
    Vacuum, address_confirms, open_late_cases, remove_old_announcements,
};
use watch::{
    ChoreographyWatcher, Executions, NamespaceMemory, SagaTables, TableMemory, look_for_transactions, measure_keys,
};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUSEKEEPING: Duration = Duration::from_secs(10);

/// A job's period while this condition holds.
fn when(jobs: &Jobs, condition: impl Into<String>, period: Duration) -> Period {
    Period(period, jobs.lookout.rest_until(condition))
}

/// A job's period while anything happens on this node, and the longest that it rests otherwise.
fn relaxed(jobs: &Jobs, period: Duration, longest_rest: Duration) -> Period {
    Period(period, jobs.lookout.rest_for(longest_rest))
}

/// A worker runs only these.
pub(crate) fn stay_joined(store: &Store, services: &Arc<Services>) {
    let Store { jobs, config, pool, lease, pauses, .. } = store;
    jobs.every(config.lease.duration() / 5, "renewing the lease", lease.clone(), |it| it.renew().boxed());
    let period = relaxed(jobs, SECOND / 2, 10 * MINUTE);
    jobs.every(period, "reading pauses", pauses.clone(), |it| it.read_pauses().boxed());
    let state = (services.clone(), pool.clone());
    jobs.every(2 * SECOND, "counting calls", state, |(it, pool)| it.store_call_counts(pool).boxed());
}

pub(crate) fn coordinate(store: &Store, waker: Arc<Waker>, namespaces: &Namespaces) {
    let Store { jobs, config, pool, uptime, inbox, .. } = store;
    jobs.every(MARK_EVERY, "marking this node alive", uptime.clone(), |it| it.mark_alive().boxed());
    let period = when(jobs, Inbox::has_signals_to_pass(), SECOND / 5);
    jobs.every(period, "passing signals on", inbox.clone(), |it| it.pass_signals_on().boxed());
    let period = when(jobs, Waker::has_missing_services(), 2 * SECOND);
    jobs.every(period, "looking for missing services", waker.clone(), |it| it.note_missing_services().boxed());
    let period = when(jobs, Waker::HAS_CALLS_OUT, config.lease.duration() / 5);
    jobs.every(period, "releasing orphaned workflows", waker.clone(), |it| it.release_orphans().boxed());
    let rest = jobs.lookout.rest_until(waker.has_work());
    jobs.spawn_until(&jobs.stopping, waker.run(rest));
    for (name, namespace) in &namespaces.0 {
        let state = (pool.clone(), namespace.clone());
        jobs.every_on_one_node(SECOND, (name, Job::WakeRuns), state, |(pool, it)| wake_runs(pool, it).boxed());
    }
}

pub(crate) fn watch(
    jobs: &Arc<Jobs>,
    tables: &SagaTables,
    choreographies: Vec<ChoreographyWatcher>,
    executions: &Arc<Executions>,
    namespaces: &Namespaces,
) {
    for watcher in &tables.0 {
        let job = (watcher.table.source.name.as_str(), Job::WatchWorkflows);
        let state = (watcher.clone(), TableMemory::default());
        jobs.every_on_one_node(2 * SECOND, job, state, |(it, memory)| it.watch(memory).boxed());
    }
    for watcher in choreographies {
        let source = watcher.source.clone();
        jobs.every_on_one_node(2 * SECOND, (&source, Job::WatchWorkflows), watcher, |it| it.watch().boxed());
    }
    for (name, namespace) in &namespaces.0 {
        let state = (executions.clone(), namespace.clone(), NamespaceMemory::default());
        jobs.every_on_one_node(2 * SECOND, (name, Job::WatchWorkflows), state, |(it, namespace, memory)| {
            it.watch(namespace, memory).boxed()
        });
    }
}

pub(crate) fn tend_sources(store: &Arc<Store>, sources: &Sources) {
    let jobs = &store.jobs;
    for (name, source) in sources {
        if source.lists_prepared_transactions() {
            let state = (store.clone(), source.clone());
            jobs.every_on_one_node(5 * SECOND, (name, Job::WatchTransactions), state, |(store, source)| {
                let lingering_since = store.config.alerts.oldest_prepared.before(store.clock.now());
                look_for_transactions(&store.pool, source, lingering_since).boxed()
            });
        }
        if source.config.outbox.as_ref().is_some_and(|outbox| outbox.keep_for.is_some()) {
            let state = (source.clone(), Cursor::default(), store.clock.clone());
            jobs.every_on_one_node(HOUSEKEEPING, (name, Job::CleanUp), state, |(source, cursor, clock)| {
                clean_up_outbox(source, cursor, clock.now()).boxed()
            });
        }
    }
    for table in IdempotencyTable::all(sources).into_iter().map(Arc::new) {
        let name = table.source.name.as_str();
        let state = (store.clone(), table.clone());
        jobs.every_on_one_node(2 * SECOND, (name, Job::WatchKeys), state, |(store, it)| {
            measure_keys(store, it).boxed()
        });
        if table.settings.expire {
            let state = (table.clone(), Cursor::default());
            jobs.every_on_one_node(HOUSEKEEPING, (name, Job::Expiry), state, |(it, cursor)| {
                expire_keys(it, cursor).boxed()
            });
        }
    }
}

pub(crate) fn relay(store: &Arc<Store>, outboxes: &Outboxes, sinks: &Sinks) {
    let jobs = &store.jobs;
    for outbox in &outboxes.0 {
        jobs.spawn(Attendant::new(store, outbox, sinks).run());
        if outbox.is_own() {
            let period = relaxed(jobs, 30 * SECOND, store.config.alerts.housekeeping_silent.duration() / 6);
            jobs.every_on_one_node(period, (OWN_SOURCE, Job::CleanUp), store.clone(), |store| {
                remove_old_announcements(&store.pool, store.clock.now()).boxed()
            });
        }
    }
    if let Some(sink) = store.config.events.clone() {
        let state = (store.pool.clone(), sink);
        let period = when(jobs, A_CONFIRM_IS_UNADDRESSED, 2 * SECOND);
        jobs.every(period, "addressing confirms", state, |(pool, sink)| address_confirms(pool, sink).boxed());
    }
}

pub(crate) fn tend_store(Store { jobs, config, pool, clock, flows, workflows, .. }: &Store) {
    let period = when(jobs, A_WORKFLOW_IS_LATE, SECOND);
    jobs.every(period, "opening late cases", pool.clone(), |pool| open_late_cases(pool).boxed());
    let period = when(jobs, Vacuum::is_due(), 2 * SECOND);
    jobs.every(period, "vacuuming", Vacuum::new(pool), |it| it.run().boxed());
    let period = when(jobs, Reindexer::IS_DUE, 2 * SECOND);
    jobs.every(period, "reindexing", Reindexer::new(pool, flows, workflows), |it| it.reindex().boxed());
    if let Some(keep_for) = config.keep_for {
        let retention = Retention::new(pool, clock, keep_for);
        let period = relaxed(jobs, SECOND, MINUTE.min(keep_for.duration() / 10));
        jobs.every_on_one_node(period, (OWN_SOURCE, Job::Retention), retention, |it| it.run().boxed());
    }
}

pub(crate) fn serve_desk(jobs: &Arc<Jobs>, desk: &Arc<Desk>) {
    let period = relaxed(jobs, 2 * SECOND, desk.alerts.longest_rest());
    jobs.every(period, "checking alerts", desk.clone(), |desk| desk.alerts.check().boxed());
    let period = when(jobs, Cases::HAS_ESCALATIONS, SECOND);
    jobs.every(period, "escalating cases", desk.clone(), |desk| desk.cases.escalate_cases().boxed());
    let period = when(jobs, BulkActions::IS_RUNNING, SECOND / 5);
    jobs.every(period, "running bulk actions", desk.clone(), |desk| desk.bulk.run_due().boxed());
    let period = when(jobs, Causes::HAS_EVENTS, SECOND);
    jobs.every(period, "recording causes", desk.clone(), |desk| desk.causes.record_events().boxed());
    let period = when(jobs, Figures::HAS_LOOSE_TALLIES, 2 * SECOND);
    jobs.every(period, "summing tallies", desk.clone(), |desk| desk.dashboard.sum_tallies().boxed());
    if !desk.config.rules.is_empty() {
        let period = when(jobs, Rules::HAS_STUCK, 2 * SECOND);
        jobs.every_on_one_node(period, (OWN_SOURCE, Job::Rules), desk.clone(), |desk| desk.rules.run().boxed());
    }
}

pub(crate) fn receive(Store { jobs, config, .. }: &Store, receiver: &Arc<Receiver>, sinks: &Sinks) {
    // With no inbound there are only the messages of former ones to expire.
    let period = when(jobs, Receiver::HAS_KEPT_DUE, if config.inbound.is_empty() { MINUTE } else { SECOND / 4 });
    jobs.every(period, "offering kept messages", receiver.clone(), |it| it.tend_kept().boxed());
    jobs.every(SECOND, "counting inbound messages", receiver.clone(), |it| it.store_counts().boxed());
    for (name, inbound) in &config.inbound {
        if let Origin::Broker(from) = &inbound.origin
            && let Some(broker) = sinks.get(&from.sink)
        {
            jobs.spawn_until(&jobs.stopping, receiver.clone().read(name.clone(), from.clone(), broker));
        }
    }
}
