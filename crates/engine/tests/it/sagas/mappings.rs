//! Saga tables that are not shaped like the manual's first one.

use model::{
    access::Role,
    action::Action,
    machine::Untold,
    status::Status,
    view::{Standing, StepState, WorkflowFilter, WorkflowView},
};

use super::Team;
use crate::{
    harness::{action, caller, problem},
    tables::on_both,
};

fn states(view: &WorkflowView) -> Vec<(&str, StepState)> {
    view.steps.iter().map(|step| (step.name.as_str(), step.state)).collect()
}

fn untold(view: &WorkflowView) -> Option<Untold> {
    view.situation.as_ref().unwrap().watch.as_ref().unwrap().untold
}

async fn a_number_is_read_as_the_mapping_says_it_counts() {
    let setup =
        "create table sagas (id text primary key, step int, phase text); insert into sagas values ('1', 1, 'forward')";
    for (meaning, at) in [
        ("step_is: finished", "b"),
        ("step_is: finished, first_step: 0", "c"),
        ("step_is: current", "a"),
        ("step_is: current, first_step: 0", "b"),
        ("step_is: unknown", "step-1"),
    ] {
        let view = Team::with(setup, "", &format!("table: sagas, flow: theirs, steps: [a, b, c], {meaning}"))
            .await
            .find("1")
            .await;
        assert_eq!((view.status, view.step.as_deref()), (Status::Running, Some(at)), "{meaning}");
        let done = view.steps.iter().filter(|step| step.state == StepState::Done).count();
        assert_eq!(done, ["a", "b", "c"].iter().position(|step| *step == at).unwrap_or(0), "{meaning}");
        assert_eq!(view.situation.unwrap().facts.is_empty(), at == "step-1");
    }
}

async fn a_name_places_a_row_and_one_that_is_not_listed_is_shown_as_it_is() {
    let setup = "create table sagas (id text primary key, step text, phase text, last_error text);
        insert into sagas values ('1', 'PAY_CARD', 'forward', null), ('2', 'REFUND', 'stuck', 'bank down'), ('3', '결제 대기', 'forward', null)";
    let sagas = "table: sagas, flow: theirs, steps: [reserve, { name: pay-card, undoing_at: REFUND }, ship]";
    let team = Team::with(setup, "writable: true", sagas).await;
    use StepState::*;

    assert_eq!(states(&team.find("1").await), [("reserve", Done), ("pay-card", Running), ("ship", Pending)]);
    let stuck = team.find("2").await;
    assert_eq!((stuck.status, states(&stuck)[1]), (Status::Stuck, ("pay-card", Undoing)));
    assert!(stuck.actions.contains(&Action::Retry) && !stuck.actions.contains(&Action::MarkDone));
    let other = team.find("3").await;
    assert_eq!((other.status, untold(&other)), (Status::Running, Some(Untold::OtherSteps)));
    assert!(other.steps.iter().all(|step| step.state == InDoubt));
    assert!(other.situation.unwrap().calls[0].step_title.contains("결제 대기"));
}

async fn flags_give_the_phase_and_an_action_sets_them_all() {
    let setup =
        "create table sagas (id text primary key, undoing boolean, halted boolean, ended_at timestamptz, note text);
        insert into sagas values ('run', null, null, null, null), ('halt', true, true, null, 'bank down'),
            ('good', false, false, now(), null), ('back', true, false, now(), null)";
    let sagas = "table: sagas, flow: theirs, columns: { last_error: note }, phases: {
        stuck: { halted: true }, compensated: { ended_at: { not: null }, undoing: true }, completed: { ended_at: { not: null } },
        compensating: { undoing: true, halted: false }, forward: {} }";
    let team = Team::with(setup, "writable: true", &sagas.replace('\n', " ")).await;
    team.until_watched(2).await;

    for (key, status) in [("run", Status::Running), ("good", Status::Completed), ("back", Status::Compensated)] {
        let view = team.find(key).await;
        assert_eq!((view.status, view.steps.len()), (status, 0), "{key}");
    }
    assert_eq!(untold(&team.find("run").await), Some(Untold::Step));
    assert_eq!(team.rig.act(&team.find("halt").await, Action::Retry).await.status, Status::Compensating);
    assert_eq!(team.tables.count("select count(*) from sagas where undoing and not halted and note is null").await, 2);
}

async fn a_failure_that_may_have_been_undone_can_only_be_closed() {
    let setup =
        "create table sagas (id text primary key, step int, phase text); insert into sagas values ('1', 1, 'FAILED')";
    let team =
        Team::with(setup, "writable: true", "table: sagas, flow: theirs, steps: [a, b], phases: { failed: FAILED }")
            .await;

    let view = team.find("1").await;

    assert_eq!((view.status, &view.actions[..]), (Status::Stuck, &[Action::Resolve][..]));
    assert_eq!(problem(team.rig.send(view.id, action(Action::Retry, &view)).await).subject, "direction-unknown");
    let situation = view.situation.unwrap();
    assert_eq!((situation.standing, situation.facts.len()), (Standing::Unknown, 0));
}

async fn each_type_is_a_flow_and_where_leaves_rows_out() {
    let setup = "create table sagas (kind text, id text, tenant int, step int, phase text, primary key (kind, id));
        insert into sagas values ('ORDER', '7', 1, 1, 'stuck'), ('Refund', '7', 1, 1, 'stuck'), ('ORDER', '8', 2, 1, 'stuck'), ('ORDER', '9', 1, 2, 'done')";
    let sagas = "table: sagas, flow: theirs, columns: { type: kind }, where: { tenant: 1 }, types: { ORDER: { flow: sale, steps: [a, b] } }";
    let team = Team::with(setup, "writable: true", sagas).await;
    team.until_watched(2).await;
    team.tables.execute("insert into sagas values ('새 유형', '1', 1, 0, 'forward')").await;
    team.until_watched(3).await;
    let of = async |flow: &str| {
        let filter = WorkflowFilter { flow: Some(flow.to_owned()), ..WorkflowFilter::default() };
        team.rig
            .view(team.rig.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap().items[0].id)
            .await
    };

    team.rig.act(&of("sale").await, Action::MarkDone).await;

    assert_eq!(
        team.tables.column("select concat(kind, step, phase) from sagas where id = '7' order by 1").await,
        ["ORDER0compensating", "Refund1stuck"]
    );
    assert_eq!((of("Refund").await.status, team.find("9").await.status), (Status::Stuck, Status::Completed));
    assert_eq!(team.rig.engine.desk.search.only_match(&caller(Role::Support), "8").await.unwrap(), None);
}

async fn a_business_key_names_the_workflow_and_a_second_row_with_it_is_another() {
    let setup = "create table sagas (id bigint primary key, order_no text, phase text);
        insert into sagas values (501, 'A-1', 'stuck'), (502, null, 'forward'), (503, 'A-3', 'good')";
    let team = Team::with(
        setup,
        "writable: true",
        "table: sagas, flow: theirs, columns: { key: order_no }, phases: { completed: good }",
    )
    .await;
    team.until_watched(2).await;
    let (first, nameless) = (team.find("501").await, team.find("502").await);
    assert_eq!((&*first.key, &*nameless.key, team.find("a-3").await.status), ("A-1", "502", Status::Completed));

    team.tables
        .execute("insert into sagas values (504, 'A-1', 'stuck'); update sagas set order_no = 'A-2' where id = 502")
        .await;
    team.until_watched(3).await;

    let second = team.find("504").await;
    assert_eq!((&*second.key, team.find("A-2").await.id), ("A-1 (504)", nameless.id));
    team.rig.act(&second, Action::Retry).await;
    assert_eq!(
        team.tables.column("select phase from sagas where order_no = 'A-1' order by id").await,
        ["stuck", "compensating"]
    );
    team.tables.execute("delete from sagas where id = 501").await;
    assert!(team.rig.until(first.id, Status::Resolved).await.situation.unwrap().watch.unwrap().is_deleted);
}

async fn a_table_of_steps_is_followed_though_the_sagas_own_row_stays_as_it_is() {
    let setup = "create table sagas (id text primary key, phase text); insert into sagas values ('1', 'forward');
        create table steps (id serial primary key, saga text, name text, is_undo boolean, result text, error text);
        insert into steps (saga, name, result) values ('1', 'Reserve stock', 'OK'), ('1', 'pay', 'NO')";
    let sagas = "table: sagas, flow: theirs, step_table: { table: steps, columns: { saga: saga, name: name, order: id, error: error },
        undo: { is_undo: true }, done: { result: OK }, failed: { result: NO } }";
    let team = Team::with(setup, "", &sagas.replace('\n', " ")).await;
    let first = team.find("1").await;
    assert_eq!((first.steps[0].state, first.step.as_deref()), (StepState::Done, Some("pay")));

    team.tables.execute("update steps set error = 'declined' where name = 'pay'").await;
    assert!(team.rig.until(first.id, Status::Blocked).await.steps[1].last_error.as_ref().unwrap().contains("declined"));
    team.tables.execute("insert into steps (saga, name, result) values ('1', 'pay', 'OK')").await;
    let between = team.rig.until(first.id, Status::Running).await;
    assert_eq!(
        (between.steps[1].state, between.steps.len(), untold(&between)),
        (StepState::Done, 2, Some(Untold::Step))
    );

    let undo = "update sagas set phase = 'stuck'; insert into steps (saga, name, is_undo, result) values ('1', 'pay', true, 'OK'), ('1', 'Reserve stock', true, 'NO')";
    team.tables.execute(undo).await;
    let is_undoing =
        |view: &WorkflowView| view.steps.iter().map(|step| step.state).eq([StepState::Undoing, StepState::Undone]);
    assert_eq!(team.rig.until_view(first.id, |view| is_undoing(view) && view.status == Status::Stuck).await.key, "1");
}

async fn a_row_that_is_deleted_when_it_ends_has_ended_in_a_way_that_is_not_known() {
    let setup = "create table sagas (id text primary key); insert into sagas values ('1')";
    let team =
        Team::with(setup, "", "table: sagas, flow: theirs, phases: { forward: {} }, deleted_when_ended: true").await;
    let open = team.find("1").await;

    team.tables.execute("delete from sagas").await;

    let ended = team.rig.until(open.id, Status::Resolved).await;
    assert_eq!((untold(&ended), ended.steps.len()), (Some(Untold::Outcome), 0));
}

on_both!(
    a_number_is_read_as_the_mapping_says_it_counts,
    a_name_places_a_row_and_one_that_is_not_listed_is_shown_as_it_is,
    flags_give_the_phase_and_an_action_sets_them_all,
    a_failure_that_may_have_been_undone_can_only_be_closed,
    each_type_is_a_flow_and_where_leaves_rows_out,
    a_business_key_names_the_workflow_and_a_second_row_with_it_is_another,
    a_table_of_steps_is_followed_though_the_sagas_own_row_stays_as_it_is,
    a_row_that_is_deleted_when_it_ends_has_ended_in_a_way_that_is_not_known,
);
