//! What `attach` proposes is used as it is, by a role that has only the grants that it lists.

mod hand_built;
mod libraries;

use model::{
    access::Role,
    action::Action,
    status::Status,
    view::{KeyState, MessageFilter, OutboxHealth, StepState},
};

use crate::{
    harness::{CONFIG, Rig, caller, eventually, flow, problem},
    tables::Tables,
};

struct Attached {
    rig: Rig,
    proposal: String,
    tables: Tables,
}

/// A database with the team's tables and none of ours.
async fn database(setup: &str) -> Tables {
    let tables = Tables::create().await;
    tables.execute(&format!("[[drop schema public cascade; create schema public;||]] {setup}")).await;
    tables
}

async fn propose(tables: &Tables) -> store::Result<String> {
    attach::attach(tables.url().to_string().try_into().unwrap()).await
}

async fn attach(setup: &str, is_writable: bool) -> Attached {
    let tables = database(setup).await;
    let (proposal, role) = (propose(&tables).await.unwrap(), format!("watcher_{:x}", rand::random::<u64>()));
    let statements = proposal.lines().filter_map(|line| line.strip_prefix("#   ")).filter(|line| line.ends_with(';'));
    tables.execute(&format!("[[create role {role} login password||create user {role} identified by]] 'watch'")).await;
    for statement in statements.filter(|line| is_writable || !(line.contains("update") || line.contains("delete"))) {
        let statement = statement.replace("to sagadesk;", &format!("to {role}"));
        tables.execute(&format!("[[{statement}||{statement}]]")).await;
    }
    let (variable, mut url) = (format!("${{{}_DATABASE_URL}}", tables.name().to_uppercase()), tables.url());
    url.set_username(&role).and(url.set_password(Some("watch"))).unwrap();
    let sources =
        proposal.replace(&variable, url.as_str()).replace("# writable: true", &format!("writable: {is_writable}"));
    Attached { rig: Rig::with_config(&format!("{CONFIG}{sources}"), &flow(&["pay"])).await, proposal, tables }
}

impl Attached {
    async fn outbox(&self) -> OutboxHealth {
        let health = eventually(async || {
            let all = self.rig.engine.desk.messages.outboxes(&caller(Role::Operator)).await.unwrap();
            let theirs = all
                .iter()
                .find(|it| it.source.starts_with("engine_") && (it.measured_at.is_some() || it.down.is_some()));
            theirs.cloned().ok_or(format!("{all:?}"))
        });
        let health = health.await;
        assert_eq!(health.down, None, "{}", self.proposal);
        health
    }

    async fn topics(&self) -> Vec<String> {
        let (source, filter) = (self.outbox().await.source, MessageFilter::default());
        let page = self.rig.engine.desk.messages.list(&caller(Role::Operator), &source, &filter).await.unwrap();
        page.items.into_iter().map(|message| message.topic).collect()
    }

    async fn status_of(&self, key: &str) -> model::view::WorkflowView {
        let id = eventually(async || {
            self.rig
                .engine
                .desk
                .search
                .only_match(&caller(Role::Support), key)
                .await
                .unwrap()
                .ok_or(self.proposal.clone())
        });
        self.rig.view(id.await).await
    }

    /// The saga's flow, status and step, and after those the steps that are known to be done.
    async fn reads(&self, key: &str) -> String {
        let view = self.status_of(key).await;
        let done =
            view.steps.iter().filter(|step| step.state == StepState::Done).map(|step| format!(" +{}", step.name));
        let step = view.step.as_ref().map(|step| format!(" at {step}")).unwrap_or_default();
        format!("{} {}{step}{}", view.flow, view.status, done.collect::<String>())
    }

    /// Asserts what each saga [reads](Self::reads).
    async fn has_sagas(&self, expected: &[(&str, &str)]) {
        for (key, reading) in expected {
            assert_eq!(self.reads(key).await, *reading, "{key} in\n{}", self.proposal);
        }
        assert!(!self.proposal.contains("It was not read"), "{}", self.proposal);
    }

    async fn minutes_old(&self, key: &str) -> i64 {
        (self.rig.engine.desk.clock.now() - self.status_of(key).await.started_at).num_minutes()
    }

    /// How many messages are not delivered, and the minutes since the oldest was written.
    async fn backlog(&self) -> (Option<i64>, Option<i64>) {
        let outbox = self.outbox().await;
        (outbox.pending, outbox.oldest_pending_at.map(|at| (self.rig.engine.desk.clock.now() - at).num_minutes()))
    }

    async fn key_state(&self, key: &str) -> KeyState {
        let found = eventually(async || {
            let mut found = self.rig.engine.desk.keys.look_up(&caller(Role::Operator), key).await.unwrap();
            found.items.pop().ok_or(self.proposal.clone())
        });
        found.await.state
    }

    async fn has_key(&self, key: &str) -> bool {
        !self.rig.engine.desk.keys.look_up(&caller(Role::Operator), key).await.unwrap().items.is_empty()
    }
}

async fn hand_built_tables_are_watched_by_a_role_that_can_only_read() {
    let team = attach(include_str!("../../../../../end2end/fixtures/own_tables.sql"), false).await;

    for (key, status) in
        [("ord-1001", Status::Completed), ("ord-1002", Status::Compensated), ("ord-1005", Status::Stuck)]
    {
        assert_eq!(team.status_of(key).await.status, status);
    }
    assert_eq!((team.outbox().await.pending, team.has_key("ord-1003:reserve").await), (Some(1), true));
    assert!(team.proposal.contains("steps: [step-1, step-2, step-3, step-4]"), "{}", team.proposal);
    assert!(team.proposal.contains("until `phases` places them: [on_hold]"), "{}", team.proposal);
}

#[tokio::test]
async fn quoted_names_enums_and_json_as_text_are_acted_on_with_the_listed_grants() {
    let setup = r#"
        create schema "Sales";
        create type "Sales"."SagaStatus" as enum ('IN_PROGRESS', 'RollingBack', 'RollbackFailed', 'Completed', 'RolledBack');
        create table "Sales"."OrderSaga" ("Id" uuid primary key, "currentStep" int, "Status" "Sales"."SagaStatus", "Data" text, "createdAt" timestamp);
        create table "Sales"."OutboxMessages" ("Id" uuid primary key, "Type" text, "Content" text, "OccurredOnUtc" timestamp, "ProcessedOnUtc" timestamp);
        insert into "Sales"."OrderSaga" values
            ('00000000-0000-0000-0000-000000000001', 3, 'Completed', '{}', '2026-01-02 03:04:05'),
            ('00000000-0000-0000-0000-000000000002', 2, 'RollbackFailed', '{"bank": "old"}', '2026-01-02 03:04:05');
        insert into "Sales"."OutboxMessages" values (gen_random_uuid(), 'OrderPlaced', '{}', now(), null)"#;
    let team = attach(setup, true).await;
    let stuck = team.status_of("00000000-0000-0000-0000-000000000002").await;
    assert_eq!((&*stuck.flow, stuck.started_at.to_rfc3339().as_str()), ("order", "2026-01-02T03:04:05+00:00"));
    assert!(stuck.actions.contains(&Action::Retry));

    team.rig.fix(&stuck, r#"{"bank": "new"}"#).await.unwrap();

    let fixed = r#"select count(*) from "Sales"."OrderSaga" where "Status" = 'RollingBack' and "Data" like '%new%'"#;
    assert_eq!((team.tables.count(fixed).await, team.outbox().await.pending), (1, Some(1)));
    assert!(team.proposal.contains("createdAt has no time zone"), "{}", team.proposal);
}

async fn a_debezium_outbox_has_messages_and_an_unknown_backlog() {
    let setup =
        "create table outbox (id uuid primary key, aggregatetype text, aggregateid text, type text, payload jsonb);
        insert into outbox values (gen_random_uuid(), 'order', '7', 'OrderPlaced', '{}')";
    let team = attach(setup, true).await;

    assert_eq!((team.outbox().await.pending, team.topics().await), (None, vec!["OrderPlaced".to_owned()]));
    assert!(
        team.proposal.contains("its backlog is unknown") && !team.proposal.contains("grant update"),
        "{}",
        team.proposal
    );
}

#[tokio::test]
async fn a_modulith_publication_is_pending_until_it_is_complete() {
    let setup =
        "create table event_publication (id uuid primary key, listener_id text, event_type text, serialized_event text,
            publication_date timestamptz, completion_date timestamptz);
        insert into event_publication values (gen_random_uuid(), 'mail', 'Placed', '{}', '2026-01-01Z', now()),
            (gen_random_uuid(), 'mail', 'Paid', '{}', '2026-01-02Z', null)";
    let team = attach(setup, false).await;

    assert_eq!(
        (team.outbox().await.pending, team.topics().await),
        (Some(1), vec!["Paid".to_owned(), "Placed".to_owned()])
    );
}

#[tokio::test]
async fn eventuates_numbers_are_read_as_a_mark_and_a_time() {
    let setup = "create schema eventuate;
        create table eventuate.message (id varchar(767) primary key, destination text, headers text, payload text, published smallint, creation_time bigint);
        create table eventuate.received_messages (consumer_id text, message_id text, primary key (consumer_id, message_id));
        insert into eventuate.message values ('a-1', 'orders', '{}', '{}', 1, 1767225600000), ('a-2', 'orders', '{}', '{}', 0, 1767312000000);
        insert into eventuate.received_messages values ('billing', 'a-1')";
    let team = attach(setup, false).await;

    let outbox = team.outbox().await;
    assert_eq!(
        (outbox.pending, outbox.oldest_pending_at.unwrap().to_rfc3339().as_str()),
        (Some(1), "2026-01-02T00:00:00+00:00")
    );
    assert_eq!((team.has_key("a-1").await, team.has_key("a-2").await), (true, false));
}

#[tokio::test]
async fn a_table_that_does_not_fit_is_named_with_its_columns() {
    let tables =
        database("create table sagas (saga text, status text, current_step text); create table customers (id int)")
            .await;

    let detail = problem(propose(&tables).await).detail;

    assert!(
        detail.contains("no column looks like its `id`")
            && detail.contains("saga text, status text, current_step text"),
        "{detail}"
    );
}

async fn a_status_column_is_explained_by_its_words() {
    let setup = "create table outbox (id bigserial primary key, event_type text, payload jsonb, status text);
        insert into outbox (status) values ('PUBLISHED'), ('FAILED'), ('PENDING'), ('CANCELLED'), ('ODD')";
    let team = attach(setup, false).await;

    assert_eq!(team.outbox().await.pending, Some(2));
    let statuses = "statuses: { pending: [PENDING, FAILED], delivered: [PUBLISHED], cancelled: [CANCELLED] }";
    assert!(team.proposal.contains(statuses) && team.proposal.contains("as [ODD] will"), "{}", team.proposal);
}

#[tokio::test]
async fn the_unique_column_is_the_id_and_every_row_of_mass_transit_is_pending() {
    let eventuate = "create table message (id text, dbid bigserial primary key, destination text, payload text, published smallint)";
    assert!(propose(&database(eventuate).await).await.unwrap().contains("id: dbid"));

    let setup = r#"create table "OutboxMessage" ("SequenceNumber" bigserial primary key, "SentTime" timestamptz, "OutboxId" uuid,
            "MessageId" uuid, "MessageType" text, "Body" text);
        insert into "OutboxMessage" ("SentTime") values ('2026-01-02Z'), ('2026-01-03Z')"#;
    let outbox = attach(setup, false).await.outbox().await;
    assert_eq!((outbox.pending, outbox.oldest_pending_at), (Some(2), "2026-01-02T00:00:00Z".parse().ok()));
}

async fn no_word_is_made_up_for_a_phase_that_no_row_has() {
    let setup = "create table order_saga (id text primary key, step int, phase text);
        insert into order_saga values ('1', 1, 'STUCK'), ('2', 2, 'DONE')";
    let team = attach(setup, true).await;
    let stuck = team.status_of("1").await;

    let refusal = problem(team.rig.send(stuck.id, crate::harness::action(Action::Retry, &stuck)).await);

    assert!(refusal.detail.contains("`phases` has no value") && team.proposal.contains("is `compensating` now"));
}

crate::tables::on_both!(
    hand_built_tables_are_watched_by_a_role_that_can_only_read,
    a_debezium_outbox_has_messages_and_an_unknown_backlog,
    a_status_column_is_explained_by_its_words,
    no_word_is_made_up_for_a_phase_that_no_row_has,
);
