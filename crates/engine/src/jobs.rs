//! Every background job, with how often it runs. Each is given the state that it keeps between runs.

use std::{sync::Arc, time::Duration};

use config::inbound::Origin;
use coordinator::{Services, Waker, wake_runs};
use desk::Desk;
use futures::FutureExt;
use inbound::Receiver;
use model::ids::OWN_SOURCE;
use relay::{Attendant, sinks::Sinks};
use sources::{Cursor, IdempotencyTable, Outboxes, Sources, clean_up_outbox, expire_keys, temporal::Namespaces};
use store::{
    Job, Jobs, MARK_EVERY, Reindexer, Retention, Store, Vacuum, address_confirms, open_late_cases,
    remove_old_announcements,
};
use watch::{
    ChoreographyWatcher, Executions, NamespaceMemory, SagaTables, TableMemory, look_for_transactions, measure_keys,
};

const SECOND: Duration = Duration::from_secs(1);
const HOUSEKEEPING: Duration = Duration::from_secs(10);

/// A worker runs only these.
pub(crate) fn stay_joined(store: &Store, services: &Arc<Services>) {
    let Store { jobs, config, pool, lease, pauses, .. } = store;
    jobs.every(config.lease.duration() / 5, "renewing the lease", lease.clone(), |it| it.renew().boxed());
    jobs.every(SECOND / 2, "reading pauses", pauses.clone(), |it| it.read_pauses().boxed());
    let state = (services.clone(), pool.clone());
    jobs.every(2 * SECOND, "counting calls", state, |(it, pool)| it.store_call_counts(pool).boxed());
}

pub(crate) fn coordinate(store: &Store, waker: Arc<Waker>, namespaces: &Namespaces) {
    let Store { jobs, config, pool, uptime, inbox, .. } = store;
    jobs.every(MARK_EVERY, "marking this node alive", uptime.clone(), |it| it.mark_alive().boxed());
    jobs.every(SECOND / 5, "passing signals on", inbox.clone(), |it| it.pass_signals_on().boxed());
    jobs.every(2 * SECOND, "looking for missing services", waker.clone(), |it| it.note_missing_services().boxed());
    let period = config.lease.duration() / 5;
    jobs.every(period, "releasing orphaned workflows", waker.clone(), |it| it.release_orphans().boxed());
    jobs.spawn_until(&jobs.stopping, waker.run());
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
            jobs.every_on_one_node(30 * SECOND, (OWN_SOURCE, Job::CleanUp), store.clone(), |store| {
                remove_old_announcements(&store.pool, store.clock.now()).boxed()
            });
        }
    }
    if let Some(sink) = store.config.events.clone() {
        let state = (store.pool.clone(), sink);
        jobs.every(2 * SECOND, "addressing confirms", state, |(pool, sink)| address_confirms(pool, sink).boxed());
    }
}

pub(crate) fn tend_store(Store { jobs, config, pool, clock, flows, workflows, .. }: &Store) {
    jobs.every(SECOND, "opening late cases", pool.clone(), |pool| open_late_cases(pool).boxed());
    jobs.every(2 * SECOND, "vacuuming", Vacuum::new(pool), |it| it.run().boxed());
    jobs.every(2 * SECOND, "reindexing", Reindexer::new(pool, flows, workflows), |it| it.reindex().boxed());
    if let Some(keep_for) = config.keep_for {
        let retention = Retention::new(pool, clock, keep_for);
        jobs.every_on_one_node(SECOND, (OWN_SOURCE, Job::Retention), retention, |it| it.run().boxed());
    }
}

pub(crate) fn serve_desk(jobs: &Arc<Jobs>, desk: &Arc<Desk>) {
    jobs.every(2 * SECOND, "checking alerts", desk.clone(), |desk| desk.alerts.check().boxed());
    jobs.every(SECOND, "escalating cases", desk.clone(), |desk| desk.cases.escalate_cases().boxed());
    jobs.every(SECOND / 5, "running bulk actions", desk.clone(), |desk| desk.bulk.run_due().boxed());
    jobs.every(SECOND, "recording causes", desk.clone(), |desk| desk.causes.record_events().boxed());
    jobs.every(2 * SECOND, "summing tallies", desk.clone(), |desk| desk.dashboard.sum_tallies().boxed());
    if !desk.config.rules.is_empty() {
        jobs.every_on_one_node(2 * SECOND, (OWN_SOURCE, Job::Rules), desk.clone(), |desk| desk.rules.run().boxed());
    }
}

pub(crate) fn receive(Store { jobs, config, .. }: &Store, receiver: &Arc<Receiver>, sinks: &Sinks) {
    // With no inbound there are only the messages of former ones to expire.
    let period = if config.inbound.is_empty() { 60 * SECOND } else { SECOND / 4 };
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
