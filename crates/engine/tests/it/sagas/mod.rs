//! A team's own saga table.

mod mappings;
mod on_mysql;
mod other_tables;

use model::{
    access::Role,
    action::Action,
    machine::EntryKind,
    problem::ProblemKind,
    status::Status,
    view::{CaseAction, CaseFilter, CaseRequest, WorkflowFilter, WorkflowView},
};
use sqlx::ConnectOptions;

use crate::{
    harness::{CONFIG, Rig, action, caller, eventually, flow, problem},
    tables::Tables,
};

const TABLES: &str = include_str!("../../../../../end2end/fixtures/own_tables.sql");
const SAGAS: &str =
    "table: order_saga, flow: order, steps: [order, payment, reserve, ship], search: [email], wake: SERVICE/wake";

struct Team {
    rig: Rig,
    tables: Tables,
}

impl Team {
    async fn new(settings: &str) -> Self {
        Self::with(TABLES, settings, SAGAS).await
    }

    async fn with(setup: &str, settings: &str, sagas: &str) -> Self {
        let tables = Tables::create().await;
        tables.execute(setup).await;
        let config =
            format!("{CONFIG}sources: {{ team: {{ {}, sagas: [{{ {sagas} }}], {settings} }} }}", tables.address());
        // A flow of ours has the same name, and must not be mistaken for theirs.
        Self { rig: Rig::with_config(&config, &flow(&["pay"])).await, tables }
    }

    async fn find(&self, typed: &str) -> WorkflowView {
        let id = eventually(async || {
            self.rig
                .engine
                .desk
                .search
                .only_match(&caller(Role::Support), typed)
                .await
                .unwrap()
                .ok_or(format!("no {typed}"))
        });
        self.rig.view(id.await).await
    }

    /// Waits for the watcher alone, since a search would read the row through.
    async fn until_watched(&self, open: i64) {
        self.rig.database.until_some_row(&format!("select from open_workflows having count(*) = {open}")).await;
    }

    async fn row(&self, id: &str) -> (String, i32, String) {
        let query = format!("select concat(phase, '/', step, '/', payload) from order_saga where id = '{id}'");
        let row = self.tables.column(&query).await.remove(0).replace(' ', "");
        let [phase, step, payload] = row.splitn(3, '/').collect::<Vec<_>>()[..] else { panic!("{row}") };
        (phase.to_owned(), step.parse().unwrap(), payload.to_owned())
    }
}

async fn open_rows_are_watched_and_ended_ones_are_read_through_by_their_id() {
    let team = Team::new("").await;
    team.until_watched(6).await;
    let listed = team.rig.engine.desk.search.list(&caller(Role::Support), &WorkflowFilter::default()).await.unwrap();
    assert!(listed.items.len() == 6 && listed.items.iter().all(|workflow| workflow.first_seen));

    let mut statuses = Vec::new();
    for typed in [" #ORD-1001", "ord-1002", "three@", "ord-1004", "2026/12#7"] {
        statuses.push(team.find(typed).await.status);
    }

    assert_eq!(
        statuses,
        [Status::Completed, Status::Compensated, Status::Running, Status::Compensating, Status::Stuck]
    );
    let odd = team.find("ord-1008").await;
    assert_eq!(odd.situation.unwrap().watch.unwrap().as_is.unwrap(), "phase on_hold, step 7");
    let stuck = team.find("ord-1005").await;
    assert_eq!(
        (stuck.step.as_deref(), stuck.timeline[0].kind, stuck.steps[0].started_at),
        (Some("payment"), EntryKind::FirstSeen, None)
    );
    assert!(stuck.actions.is_empty() && stuck.payload.as_str().contains("9007199254740993"));
    assert_eq!(problem(team.rig.send(stuck.id, action(Action::Retry, &stuck)).await).subject, "only-watched");
    let queue = team.rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap();
    assert_eq!((queue.open_cases, queue.groups.iter().map(|group| group.count).max()), (3, Some(2)));
    assert!(queue.groups.iter().flat_map(|group| &group.rows).all(|row| row.only_watched));
}

async fn a_row_that_had_ended_gets_no_time_of_ending_and_no_step_is_said_not_to_have_started() {
    let team = Team::new("").await;

    let undone = team.find("ord-1002").await;

    assert_eq!((undone.ended_at, undone.timeline.last().unwrap().kind), (None, EntryKind::FoundEnded));
    for row in [undone, team.find("ord-1008").await] {
        let states: Vec<_> = row.situation.unwrap().calls.iter().map(|call| call.state).collect();
        assert_eq!(states, [model::view::CallState::Unknown; 4]);
    }
    let filter = WorkflowFilter { q: Some("ord-1002".into()), ..WorkflowFilter::default() };
    let listed = team.rig.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap();
    assert_eq!(listed.items[0].ended_at, None);
}

async fn setting_the_zone_corrects_the_rows_that_are_already_watched() {
    let setup = "create table sagas (id text primary key, step int, phase text, created_at [[timestamp||datetime]]);
                 insert into sagas values ('a', 0, 'forward', '2100-01-01 09:00:00')";
    let sagas = "table: sagas, flow: order, steps: [pay]";
    let team = Team::with(setup, "zone: UTC", sagas).await;
    team.until_watched(1).await;
    team.rig.engine.shutdown().await;

    let config =
        format!("sources: {{ team: {{ {}, sagas: [{{ {sagas} }}], zone: Asia/Seoul }} }}", team.tables.address());
    let _restarted = team.rig.another_node(&config).await;

    let corrected = "select from workflows w join open_workflows using (id) join timeline t on t.workflow_id = w.id
                     where started_at = '2100-01-01 00:00Z' and t.at = started_at and late_at = '2100-01-01 00:05Z'";
    team.rig.database.until_some_row(corrected).await;
    let counted = "select sum(count)::int8 from tallies where outcome = 'started' and at = '2100-01-01 09:00Z'";
    assert_eq!(team.rig.database.count(&format!("select coalesce(({counted}), 0)")).await, 0);
}

async fn what_the_runner_does_becomes_the_timeline_and_a_deleted_row_closes_its_case() {
    let team = Team::new("").await;
    team.until_watched(6).await;
    let (running, stuck) = (team.find("ord-1003").await, team.find("ord-1006").await);

    team.tables.execute("update order_saga set step = 4, phase = 'done' where id = 'ord-1003'; delete from order_saga where id = 'ord-1006'").await;

    let kinds: Vec<_> =
        team.rig.until(running.id, Status::Completed).await.timeline.iter().map(|entry| entry.kind).collect();
    assert_eq!(kinds, [EntryKind::FirstSeen, EntryKind::Done, EntryKind::Done, EntryKind::Completed]);
    let deleted = team.rig.until(stuck.id, Status::Resolved).await;
    assert_eq!(deleted.timeline.last().unwrap().kind, EntryKind::Deleted);
    assert!(deleted.situation.unwrap().case.unwrap().closed_at.is_some());

    team.tables.execute("update order_saga set step = 3, phase = 'stuck' where id = 'ord-1003'").await;
    assert!(team.rig.until(running.id, Status::Stuck).await.situation.unwrap().case.is_some());
}

async fn each_action_is_one_update_audited_before_and_after_and_wakes_the_runner() {
    let team = Team::new("writable: true").await;

    team.rig.fix(&team.find("ord-1005").await, r#"{"bank": "new"}"#).await.unwrap();
    team.rig.act(&team.find("ord-1006").await, Action::MarkDone).await;
    let resolved = team.rig.act(&team.find("2026/12#7").await, Action::Resolve).await;

    let (phase, step, payload) = team.row("ord-1005").await;
    let fixed = serde_json::json!({ "bank": "new", "paymentId": 9007199254740993_i64 });
    assert_eq!((&*phase, step, payload.parse().unwrap()), ("compensating", 2, fixed));
    assert_eq!(team.row("ord-1006").await, ("compensating".into(), 1, "{}".into()));
    assert_eq!((team.row("2026/12#7").await.0, resolved.status), ("stuck".into(), Status::Resolved));
    assert_eq!(team.find("2026/12#7").await.status, Status::Resolved, "it stays closed on our side");
    assert!(team.rig.service.calls("/wake")[0].body.contains(r#""key":"ord-1005""#));
    let audit: Vec<String> =
        sqlx::query_scalar("select action from audit where subject = 'order ord-1005' order by id")
            .fetch_all(&team.rig.database.pool)
            .await
            .unwrap();
    assert_eq!(audit, ["retry", "row_written"]);
}

async fn an_action_on_a_row_that_the_runner_has_just_moved_writes_nothing() {
    let team = Team::new("writable: true").await;
    let seen = team.find("ord-1005").await;
    let runner = team.tables.begin("update order_saga set step = 1 where id = 'ord-1005'").await;

    let (refused, ()) = tokio::join!(team.rig.send(seen.id, action(Action::MarkDone, &seen)), async {
        team.tables.until_one_waits_for_a_lock().await;
        runner.commit().await;
    });

    assert_eq!(problem(refused).kind, ProblemKind::Stale);
    let (phase, step, _) = team.row("ord-1005").await;
    assert_eq!((&*phase, step), ("stuck", 1));
}

async fn a_row_that_its_runner_has_is_acted_on_only_if_the_source_is_fenced() {
    let loose = Team::new("writable: true").await;
    let seen = loose.find("ord-1003").await;
    assert_eq!(problem(loose.rig.send(seen.id, action(Action::Compensate, &seen)).await).subject, "runner-has-it");

    let fenced = Team::new("writable: true, fenced: true").await;
    fenced.rig.act(&fenced.find("ord-1003").await, Action::Compensate).await;

    assert_eq!(
        (loose.row("ord-1003").await.0, fenced.row("ord-1003").await.0),
        ("forward".into(), "compensating".into())
    );
}

async fn quoted_names_an_enum_and_json_in_text_are_read_and_written() {
    let setup = r#"[[create type "State" as enum ('RUNNING', 'FAILED', 'OK', 'CLOSED');||]]
        create table "Order Saga" ("Id" bigint primary key, "Done" smallint, "State" [["State"||enum('RUNNING', 'FAILED', 'OK', 'CLOSED')]], "Data" text, "At" timestamp);
        insert into "Order Saga" values (7, 1, 'FAILED', '{"a": 1}', '2026-01-02 03:04:05'), (8, 1, 'FAILED', 'not JSON', null)"#;
    let sagas = "table: Order Saga, flow: legacy, steps: [a, b], columns: { id: Id, step: Done, phase: State, payload: Data, created_at: At }, \
                 phases: { forward: RUNNING, stuck_forward: FAILED, completed: OK, resolved: CLOSED }";
    let team = Team::with(setup, "writable: true, zone: UTC", sagas).await;
    team.until_watched(2).await;
    let stuck = team.find("7").await;
    assert_eq!((stuck.started_at.to_rfc3339(), stuck.step.as_deref()), ("2026-01-02T03:04:05+00:00".into(), Some("b")));
    assert_eq!(team.rig.engine.desk.search.only_match(&caller(Role::Support), "a word").await.unwrap(), None);

    team.rig.fix(&stuck, r#"{"a": 2}"#).await.unwrap();
    team.rig.act(&team.find("8").await, Action::Resolve).await;

    let wanted = r#"select count(*) from "Order Saga" where ("Id", concat("State"), "Data") in ((7, 'RUNNING', '{"a":2}'), (8, 'CLOSED', 'not JSON'))"#;
    assert_eq!(team.tables.count(wanted).await, 2);
}

async fn a_wrong_column_lists_the_right_ones_and_a_large_table_with_no_index_is_told_which_it_needs() {
    let health = async |team: &Team| {
        eventually(async || {
            team.rig
                .engine
                .desk
                .watches
                .list(&caller(Role::Support))
                .await
                .unwrap()
                .pop()
                .ok_or("no look yet".to_owned())
        })
        .await
    };
    let wrong = Team::with(TABLES, "", &format!("{SAGAS}, columns: {{ phase: status }}")).await;
    assert!(health(&wrong).await.down.unwrap().ends_with("id, step, phase, payload, last_error."));

    let large = format!(
        "{TABLES} insert into order_saga (id, step, phase, payload) select n, 4, 'done', [[to_jsonb||json_quote]](repeat('x', 500))
         from generate_series(1, 20000) n; analyze [[||table order_saga]]"
    );
    let advice = health(&Team::with(&large, "", SAGAS).await).await.advice.unwrap();
    let index = advice.split_once("Run: ").unwrap().1.replace("concurrently ", "");
    assert_eq!(health(&Team::with(&format!("{large}; {index}"), "", SAGAS).await).await.advice, None);
}

#[tokio::test]
async fn a_role_that_may_only_read_the_table_is_enough_to_watch() {
    let (tables, role) = (Tables::create().await, format!("reader_{}", uuid::Uuid::new_v4().simple()));
    tables
        .execute(&format!("{TABLES} create role {role} login password 'reader'; grant select on order_saga to {role}"))
        .await;
    let url = tables.options().username(&role).password("reader").to_url_lossy();
    let rig = Rig::with_config(
        &format!("{CONFIG}sources: {{ team: {{ postgres: '{url}', sagas: [{{ {SAGAS} }}] }} }}"),
        &flow(&["pay"]),
    )
    .await;
    let team = Team { rig, tables };

    team.until_watched(6).await;

    assert_eq!(team.find("ord-1001").await.status, Status::Completed);
    team.tables.execute(&format!("drop owned by {role}; drop role {role}")).await;
}

async fn a_closed_case_silences_its_alert_and_a_row_that_sticks_again_gets_a_new_one() {
    let setup = r#"create table order_saga (id text primary key, step int, phase text, last_error text);
        insert into order_saga values ('1', 2, 'stuck', '{"status":402,"error":"card_stolen"}')"#;
    let tables = Tables::create().await;
    tables.execute(setup).await;
    let source = format!("{{ {}, sagas: [{{ {SAGAS} }}] }}", tables.address());
    let config = format!("{CONFIG}alerts: {{ oldest_stuck: 1s }}\nsources: {{ team: {source} }}");
    let team = Team { rig: Rig::with_config(&config, &flow(&["pay"])).await, tables };
    let (stuck, database) = (team.find("1").await.situation.unwrap(), &team.rig.database);
    assert_eq!(stuck.cause.unwrap().error, "card_stolen");
    database.until_some_row("select from alerts where kind = 'oldest_stuck'").await;

    let close = CaseRequest { action: CaseAction::Close, reason: "known".into(), to: None, span: None };
    team.rig.engine.desk.cases.act(&caller(Role::Operator), stuck.case.unwrap().id, close).await.unwrap();
    database.until_some_row("select from alerts where kind = 'oldest_stuck' having count(*) = 0").await;
    team.tables.execute("update order_saga set phase = 'compensating'").await;
    database.until_some_row("select from workflows where status = 'compensating'").await;
    team.tables.execute("update order_saga set phase = 'stuck'").await;

    database.until_some_row("select from cases having count(*) = 2 and count(closed_at) = 1").await;
}

crate::tables::on_both!(
    open_rows_are_watched_and_ended_ones_are_read_through_by_their_id,
    a_row_that_had_ended_gets_no_time_of_ending_and_no_step_is_said_not_to_have_started,
    setting_the_zone_corrects_the_rows_that_are_already_watched,
    what_the_runner_does_becomes_the_timeline_and_a_deleted_row_closes_its_case,
    each_action_is_one_update_audited_before_and_after_and_wakes_the_runner,
    an_action_on_a_row_that_the_runner_has_just_moved_writes_nothing,
    a_row_that_its_runner_has_is_acted_on_only_if_the_source_is_fenced,
    quoted_names_an_enum_and_json_in_text_are_read_and_written,
    a_wrong_column_lists_the_right_ones_and_a_large_table_with_no_index_is_told_which_it_needs,
    a_closed_case_silences_its_alert_and_a_row_that_sticks_again_gets_a_new_one,
);
