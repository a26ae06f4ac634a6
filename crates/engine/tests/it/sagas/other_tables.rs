//! Saga tables that hide rows, refuse writes, or say what the mapping does not know.

use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    view::{AlertKind, WorkflowView},
};
use sqlx::ConnectOptions;

use super::{SAGAS, Team};
use crate::{
    harness::{CONFIG, Rig, action, caller, flow, problem, until_alert},
    tables::Tables,
};

const TABLE: &str =
    "create table order_saga (id text primary key, step int, phase text, last_error text, created_at timestamptz);";

impl Team {
    async fn audit(&self) -> Vec<String> {
        let query = sqlx::query_scalar("select action from audit where workflow_id is not null order by id");
        query.fetch_all(&self.rig.database.pool).await.unwrap()
    }

    async fn retry(&self, seen: &WorkflowView) -> store::Result<WorkflowView> {
        self.rig.send(seen.id, action(Action::Retry, seen)).await
    }
}

#[tokio::test]
async fn a_row_that_row_security_hides_is_not_taken_for_deleted() {
    for table in ["order_saga", "through"] {
        let tables = Tables::create().await;
        let rows = "insert into order_saga values ('1', 2, 'stuck'); create view through with (security_invoker) as table order_saga";
        tables.execute(&[TABLE, rows].concat()).await;
        let url = tables.options_of(&tables.role("grant select on order_saga, through to ROLE").await).to_url_lossy();
        let sagas = SAGAS.replace("order_saga", table);
        let config = format!("{CONFIG}sources: {{ team: {{ postgres: '{url}', sagas: [{{ {sagas} }}] }} }}");
        let team = Team { rig: Rig::with_config(&config, &flow(&["pay"])).await, tables };
        team.until_watched(1).await;

        team.tables
            .execute(
                "alter table order_saga enable row level security; create policy own on order_saga using (id = '2')",
            )
            .await;

        until_alert(&team.rig.engine, AlertKind::WatchDown, "on order_saga for select").await;
        assert_eq!(
            (team.find("1").await.status, team.rig.engine.desk.cases.count_open_cases().await.unwrap()),
            (Status::Stuck, 1)
        );
    }
}

async fn a_constraint_that_refuses_an_action_is_named_and_nothing_is_in_doubt() {
    let rows = "insert into order_saga (id, step, phase) values ('1', 2, 'stuck'), ('2', 2, 'compensating');";
    for constraint in [
        "create unique index one_at_a_time on order_saga (phase)",
        "alter table order_saga add constraint one_at_a_time [[unique (phase) deferrable initially deferred||check (phase = 'stuck' or id = '2')]]",
    ] {
        let team = Team::with(&[TABLE, rows, constraint].concat(), "writable: true", SAGAS).await;

        let refusal = problem(team.retry(&team.find("1").await).await);

        assert_eq!((refusal.kind, refusal.kind.http_status()), (ProblemKind::TableRefused, 409));
        assert!(refusal.detail.contains("one_at_a_time"), "{refusal}");
        assert_eq!(team.audit().await, ["retry", "row_not_written"]);
    }
}

async fn an_action_that_a_trigger_swallows_is_refused() {
    for row in ["null", "old"] {
        let trigger = format!(
            "insert into order_saga (id, step, phase) values ('1', 2, 'stuck');
             [[create function swallow() returns trigger language plpgsql as 'begin return {row}; end';||]]
             create trigger swallow before update on order_saga for each row [[execute function swallow()||set new.phase = old.phase]]"
        );
        let team = Team::with(&[TABLE, &trigger].concat(), "writable: true", SAGAS).await;
        assert_eq!(problem(team.retry(&team.find("1").await).await).kind, ProblemKind::TableRefused);
    }
}

#[tokio::test]
async fn a_retry_through_a_view_writes_only_the_columns_that_change() {
    let setup = r#"create table theirs (id text primary key, at_step text, phase text, error text not null, body bytea);
        insert into theirs values ('1', 'b', 'stuck', 'refused', '{"a": "x"}'), ('2', 'b', 'stuck', '', '{}');
        create view order_saga as select id, array_position('{a,b}', at_step) as step, phase, error as last_error, body as payload from theirs"#;
    let team = Team::with(setup, "writable: true", SAGAS).await;

    team.rig.fix(&team.find("1").await, r#"{"a": "\\"}"#).await.unwrap();

    let written = r#"select count(*) from theirs where (phase, error, convert_from(body, 'UTF8')) = ('compensating', '', '{"a":"\\"}')"#;
    assert_eq!(team.tables.count(written).await, 1);
    let other = team.find("2").await;
    assert_eq!(
        problem(team.rig.send(other.id, action(Action::MarkDone, &other)).await).kind,
        ProblemKind::TableRefused
    );
}

async fn a_phase_that_is_not_mapped_is_unknown_and_never_late_until_it_is_mapped() {
    let rows = "insert into order_saga select id, 2, phase, null, now() - interval '1 day'
                from (select '1' as id, 'COMPLETE' as phase union select '2', 'FAILED' union select '3', null union select '4', 'forward') as those";
    let team = Team::with(&[TABLE, rows].concat(), "", SAGAS).await;

    until_alert(&team.rig.engine, AlertKind::WatchUnfit, "such as: 1, 2, 3.").await;
    team.rig.database.until_some_row("select from cases").await;
    assert_eq!(team.rig.database.count("select count(*) from workflows where status = 'unknown'").await, 3);
    assert_eq!(team.rig.engine.desk.cases.count_open_cases().await.unwrap(), 1);

    team.rig.engine.shutdown().await;
    let source = format!(
        "{}, sagas: [{{ {SAGAS}, phases: {{ completed: COMPLETE, forward: FAILED }} }}]",
        team.tables.address()
    );
    let _node = team.rig.another_node(&format!("{CONFIG}sources: {{ team: {{ {source} }} }}")).await;
    let remapped =
        "select from workflows having array_agg(status order by key) = '{completed,running,unknown,unknown}'";
    team.rig.database.until_some_row(remapped).await;
    team.rig.database.until_some_row("select from cases join workflows w on w.id = workflow_id where key = '2'").await;
}

async fn rows_that_share_an_id_are_unknown() {
    let setup = "create table order_saga (id text, step int, phase text); insert into order_saga values ('1', 4, 'done'), ('1', 1, 'forward')";
    let team = Team::with(setup, "", SAGAS).await;
    until_alert(&team.rig.engine, AlertKind::WatchUnfit, "such as: 1.").await;
    let view = team.find("1").await;
    assert_eq!(view.status, Status::Unknown);
    assert!(view.situation.unwrap().watch.unwrap().as_is.unwrap().contains("several rows have this id"));
}

async fn a_row_that_is_made_anew_under_its_id_is_a_new_workflow() {
    let row = |age: &str| format!("insert into order_saga values ('1', 2, 'stuck', null, now() - interval '{age}')");
    let team = Team::with(&[TABLE, &row("3 days")].concat(), "writable: true, zone: UTC", SAGAS).await;
    let earlier = team.find("1").await;
    team.tables
        .execute("alter table order_saga [[alter created_at type timestamp||modify created_at datetime(6)]]")
        .await;
    let earlier = Some(team.find("1").await).filter(|same| same.id == earlier.id).unwrap();

    team.tables.execute(&format!("delete from order_saga; {}", row("0 days"))).await;

    assert!(team.retry(&earlier).await.is_err());
    team.rig
        .database
        .until_some_row(
            "select from workflows where key = '1' and started_at > now() - interval '1 hour' and status = 'stuck'",
        )
        .await;
    let earlier = team.rig.view(earlier.id).await;
    assert!(earlier.key.starts_with("1 (") && earlier.situation.unwrap().watch.unwrap().is_deleted);
    assert_eq!(team.rig.database.count("select count(*) from cases where closed_at is null").await, 1);
}

#[tokio::test]
async fn a_stuck_row_beyond_the_limit_gets_its_case_and_the_cut_an_alert() {
    let rows = "insert into order_saga select n, 1, 'forward' from generate_series(1, 50010) n; insert into order_saga values ('last', 2, 'stuck')";
    let team = Team::with(&[TABLE, rows].concat(), "", SAGAS).await;

    until_alert(&team.rig.engine, AlertKind::WatchUnfit, "Only 50000 open rows").await;

    let cases = team.rig.engine.desk.cases.list(&caller(Role::Support), &Default::default()).await.unwrap().items;
    assert_eq!(cases[0].workflow.as_ref().unwrap().key, "last");
}

crate::tables::on_both!(
    a_constraint_that_refuses_an_action_is_named_and_nothing_is_in_doubt,
    an_action_that_a_trigger_swallows_is_refused,
    a_phase_that_is_not_mapped_is_unknown_and_never_late_until_it_is_mapped,
    rows_that_share_an_id_are_unknown,
    a_row_that_is_made_anew_under_its_id_is_a_new_workflow,
);
