//! What people do and see. The HTTP API and the console both call these operations, which check the caller's role and
//! write the audit record themselves, so that neither can forget to.

mod actions;
mod alerts;
mod amounts;
mod approvals;
mod audit;
mod bulk;
mod cache;
mod calendar;
mod cases;
mod causes;
mod dashboard;
mod flows;
mod inbound;
mod keys;
mod messages;
mod private;
mod rules;
mod search;
mod services;
mod sinks;
mod watches;
mod workflows;

use std::sync::Arc;

use accounts::Accounts;
use config::Config;
use sources::{IdempotencyTable, Outboxes, Sources};
use store::{Clock, Courier, Runners, Store};

pub use self::{
    actions::{Actions, NO_BRANCH_YET},
    alerts::Alerts,
    amounts::Amounts,
    audit::Audit,
    bulk::BulkActions,
    cache::ReadCache,
    calendar::Calendar,
    cases::Cases,
    causes::Causes,
    dashboard::Figures,
    flows::{FlowVersion, FlowVersions},
    inbound::Inbounds,
    keys::Keys,
    messages::Messages,
    rules::Rules,
    search::Search,
    services::ServiceStates,
    sinks::SinkStates,
    watches::Watches,
    workflows::WorkflowViews,
};
use crate::approvals::Approvals;

/// Every operation, by what it is about.
pub struct Desk {
    pub config: Arc<Config>,
    /// The database's time, which all nodes share.
    pub clock: Arc<Clock>,
    pub accounts: Accounts,
    pub actions: Arc<Actions>,
    pub alerts: Alerts,
    pub amounts: Arc<Amounts>,
    pub audit: Audit,
    pub bulk: Arc<BulkActions>,
    pub cache: ReadCache,
    pub calendar: Arc<Calendar>,
    pub cases: Arc<Cases>,
    pub causes: Arc<Causes>,
    pub dashboard: Figures,
    pub flows: FlowVersions,
    pub inbound: Arc<Inbounds>,
    pub keys: Arc<Keys>,
    pub messages: Arc<Messages>,
    pub rules: Rules,
    pub search: Arc<Search>,
    pub services: ServiceStates,
    pub sinks: SinkStates,
    pub watches: Arc<Watches>,
    pub workflows: Arc<WorkflowViews>,
}

impl Desk {
    /// Gives each part what it depends on.
    pub fn new(
        store: &Store,
        sources: &Sources,
        outboxes: &Arc<Outboxes>,
        runners: Arc<Runners>,
        courier: Arc<dyn Courier>,
    ) -> Self {
        let Store { pool, config, clock, lease, jobs, pauses, flows, workflows, inbox, failures, .. } = store;
        let keys = Arc::new(Keys {
            pool: pool.clone(),
            clock: clock.clone(),
            jobs: jobs.clone(),
            workflows: workflows.clone(),
            tables: IdempotencyTable::all(sources),
        });
        let messages = Arc::new(Messages {
            pool: pool.clone(),
            clock: clock.clone(),
            jobs: jobs.clone(),
            failures: failures.clone(),
            outboxes: outboxes.clone(),
        });
        let inbound = Arc::new(Inbounds { pool: pool.clone(), config: config.clone(), jobs: jobs.clone() });
        let watches = Arc::new(Watches { pool: pool.clone(), config: config.clone() });
        let amounts = Arc::new(Amounts { pool: pool.clone(), flows: flows.clone() });
        let calendar = Arc::new(Calendar { pool: pool.clone(), zones: Default::default() });
        let causes = Arc::new(Causes {
            pool: pool.clone(),
            config: config.clone(),
            clock: clock.clone(),
            flows: flows.clone(),
            amounts: amounts.clone(),
            calendar: calendar.clone(),
        });
        let search = Arc::new(Search {
            amounts: amounts.clone(),
            pool: pool.clone(),
            config: config.clone(),
            flows: flows.clone(),
            runners: runners.clone(),
        });
        let cases = Arc::new(Cases {
            amounts: amounts.clone(),
            causes: causes.clone(),
            pool: pool.clone(),
            config: config.clone(),
            clock: clock.clone(),
            pauses: pauses.clone(),
            flows: flows.clone(),
            workflows: workflows.clone(),
            search: search.clone(),
        });
        let approvals = Arc::new(Approvals { pool: pool.clone(), clock: clock.clone() });
        let views = Arc::new(WorkflowViews {
            flows: flows.clone(),
            search: search.clone(),
            causes: causes.clone(),
            pool: pool.clone(),
            clock: clock.clone(),
            workflows: workflows.clone(),
            inbox: inbox.clone(),
            runners: runners.clone(),
            cases: cases.clone(),
            approvals: approvals.clone(),
            keys: keys.clone(),
            messages: messages.clone(),
        });
        let actions = Arc::new(Actions {
            pool: pool.clone(),
            jobs: jobs.clone(),
            workflows: workflows.clone(),
            inbox: inbox.clone(),
            runners: runners.clone(),
            approvals: approvals.clone(),
            views: views.clone(),
        });
        Self {
            config: config.clone(),
            clock: clock.clone(),
            accounts: Accounts::new(pool.connections.clone()),
            alerts: Alerts {
                pool: pool.clone(),
                config: config.clone(),
                clock: clock.clone(),
                keys: keys.clone(),
                messages: messages.clone(),
                watches: watches.clone(),
                inbound: inbound.clone(),
            },
            audit: Audit { pool: pool.clone() },
            bulk: Arc::new(BulkActions {
                amounts: amounts.clone(),
                pool: pool.clone(),
                clock: clock.clone(),
                lease: lease.clone(),
                jobs: jobs.clone(),
                flows: flows.clone(),
                workflows: workflows.clone(),
                search: search.clone(),
                cases: cases.clone(),
                actions: actions.clone(),
            }),
            cache: ReadCache::default(),
            dashboard: Figures {
                pool: pool.clone(),
                clock: clock.clone(),
                flows: flows.clone(),
                search: search.clone(),
                amounts: amounts.clone(),
                causes: causes.clone(),
                calendar: calendar.clone(),
            },
            flows: FlowVersions { pool: pool.clone(), config: config.clone(), flows: flows.clone() },
            services: ServiceStates { pool: pool.clone(), config: config.clone(), pauses: pauses.clone() },
            rules: Rules {
                pool: pool.clone(),
                config: config.clone(),
                clock: clock.clone(),
                pauses: pauses.clone(),
                workflows: workflows.clone(),
                cases: cases.clone(),
                actions: actions.clone(),
            },
            sinks: SinkStates { pool: pool.clone(), config: config.clone(), courier },
            workflows: views,
            actions,
            amounts,
            calendar,
            cases,
            causes,
            inbound,
            keys,
            messages,
            search,
            watches,
        }
    }
}
