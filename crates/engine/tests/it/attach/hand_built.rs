//! Tables that teams made themselves, read through what `attach` proposes for them.

use super::{attach, database, propose};
use crate::{harness::problem, tables::on_both};

async fn an_enum_names_the_steps_in_its_order() {
    let steps = "('HOTEL', 'FLIGHT', 'CAR', 'DONE', 'UNDO_HOTEL')";
    let setup = format!(
        r#"[[create type step as enum {steps};||]]
        create table "TripSaga" (id text primary key, "bookingId" text, "currentStep" [[step||enum{steps}]], status text, "failureReason" text, "createdAt" timestamp);
        insert into "TripSaga" values ('a', 'B-1', 'FLIGHT', 'RUNNING', null, now() - interval '25 minutes'), ('b', 'B-2', 'UNDO_HOTEL', 'RUNNING', null, now()),
            ('c', 'B-3', 'UNDO_HOTEL', 'FAILED', 'no seat', now()), ('d', 'B-4', 'DONE', 'COMPLETED', null, now())"#
    );
    let team = attach(&setup, false).await;

    team.has_sagas(&[
        ("B-1", "trip running at FLIGHT +HOTEL"),
        ("B-2", "trip compensating at HOTEL"),
        ("B-3", "trip stuck at UNDO_HOTEL"),
        ("B-4", "trip completed +HOTEL +FLIGHT +CAR"),
    ])
    .await;
    assert!(team.proposal.contains("trip B-1: running, at FLIGHT, done: HOTEL, started 20"), "{}", team.proposal);
}

async fn names_from_rows_and_a_number_that_may_count_either_way_say_nothing_of_other_steps() {
    let setup = "create table checkouts (id text primary key, current_step text, state text);
        insert into checkouts values ('named', 'ship', 'IN_PROGRESS'), ('earlier', 'pay', 'IN_PROGRESS');
        create table saga_data (id text primary key, saga_type text, current_step int default 0, total_steps int, status text, compensation_status text);
        insert into saga_data values ('counted', 'order', 1, 3, 'EXECUTING', null), ('good', 'order', 3, 3, 'COMPLETE', null),
            ('bad', 'refund', 1, 2, 'FAILED', null), ('back', 'refund', 1, 2, 'FAILED', 'COMPLETED')";
    attach(setup, false)
        .await
        .has_sagas(&[
            ("named", "checkouts running at ship"),
            ("counted", "order running at step-1"),
            ("good", "order completed"),
            ("bad", "refund stuck at step-1"),
            ("back", "refund compensated"),
        ])
        .await;
}

async fn a_table_is_known_by_its_values_and_a_state_that_may_be_the_last_is_unknown() {
    let setup = "create table transfers (id bigserial primary key, state text);
        insert into transfers (state) values ('AWAITING_DEBIT'), ('COMPENSATING'), ('COMPLETED'), ('CREDIT_FAILED')";
    let expected =
        [("1", "transfers running at AWAITING_DEBIT"), ("3", "transfers completed"), ("4", "transfers unknown")];
    attach(setup, false).await.has_sagas(&expected).await;
}

async fn flags_and_a_table_of_steps_are_found() {
    let setup = "create table sagas (id text primary key, completed_at timestamptz, is_compensating boolean, failed_at timestamptz);
        insert into sagas values ('going', null, false, null), ('undoing', null, true, now()), ('good', now(), false, null), ('bad', null, false, now());
        create table saga_steps (id serial primary key, saga_id text, step_name text, status text);
        insert into saga_steps (saga_id, step_name, status) values ('going', 'hotel', 'SUCCEEDED'), ('going', 'flight', 'PENDING'), ('going', 'car', 'PENDING')";
    let team = attach(setup, false).await;

    team.has_sagas(&[
        ("going", "sagas running at flight +hotel"),
        ("undoing", "sagas compensating at unknown"),
        ("good", "sagas completed"),
        ("bad", "sagas stuck at unknown"),
    ])
    .await;
    assert_eq!(team.proposal.matches("- table:").count(), 1, "{}", team.proposal);
}

async fn an_undo_in_an_enum_is_not_said_to_have_run_and_a_deleted_row_is_left_out() {
    let steps = "('ReserveSeat', 'ChargeCard', 'RefundCard', 'Done')";
    let setup = format!(
        "[[create type step as enum {steps};||]]
        create table booking_sagas (id text primary key, current_step [[step||enum{steps}]], aasm_state text, deleted_at timestamptz);
        insert into booking_sagas values ('good', 'Done', 'Succeeded', null), ('going', 'ChargeCard', 'Running', null), ('gone', 'ChargeCard', 'Running', now())"
    );
    let team = attach(&setup, false).await;
    team.has_sagas(&[("good", "booking completed"), ("going", "booking running at ChargeCard")]).await;
    assert!(!team.proposal.contains("booking gone"), "{}", team.proposal);
}

async fn a_step_that_was_undone_is_never_said_to_stand() {
    let setup = "create table a_sagas (id text primary key, status text); insert into a_sagas values ('marked', 'ROLLING_BACK');
        create table a_saga_steps (id serial primary key, a_saga_id text, name text, status text, compensated_at timestamptz);
        insert into a_saga_steps (a_saga_id, name, status, compensated_at) values ('marked', 'stock', 'completed', null), ('marked', 'card', 'completed', now());
        create table b_sagas (id text primary key, status text); insert into b_sagas values ('silent', 'ROLLED_BACK');
        create table b_saga_steps (id serial primary key, b_saga_id text, name text, status text);
        insert into b_saga_steps (b_saga_id, name, status) values ('silent', 'card', 'completed')";
    let expected = [("marked", "a compensating at unknown +stock"), ("silent", "b compensated")];
    attach(setup, false).await.has_sagas(&expected).await;
}

async fn an_outbox_and_keys_are_known_by_their_columns() {
    let setup = "create table domain_events (id serial primary key, event_type text, payload jsonb, occurred_at timestamptz, dispatched_at timestamptz);
        insert into domain_events (occurred_at, dispatched_at) values (now() - interval '25 minutes', null), (now(), now());
        create table api_requests (id serial primary key, idempotency_key text, response_body text); insert into api_requests values (1, 'k-1', '{}')";
    let team = attach(setup, false).await;
    assert_eq!((team.backlog().await, team.has_key("k-1").await), ((Some(1), Some(25)), true));
}

async fn ordinary_tables_and_a_log_of_sagas_are_not_taken_for_any() {
    let setup = "create table posts (id serial primary key, type text, content text, status text, published_at timestamptz);
        create table orders (id serial primary key, idempotency_key text, status text); insert into orders (status) values ('PENDING'), ('SHIPPED');
        create table saga_log (id serial primary key, saga_id text, status text); insert into saga_log (saga_id, status) values ('1', 'STARTED'), ('1', 'COMPLETED')";

    let detail = problem(propose(&database(setup).await).await).detail;

    assert!(
        detail.contains("saga_log has several rows for one saga_id")
            && !detail.contains("posts")
            && !detail.contains("orders"),
        "{detail}"
    );
}

on_both!(
    an_enum_names_the_steps_in_its_order,
    names_from_rows_and_a_number_that_may_count_either_way_say_nothing_of_other_steps,
    a_table_is_known_by_its_values_and_a_state_that_may_be_the_last_is_unknown,
    flags_and_a_table_of_steps_are_found,
    an_undo_in_an_enum_is_not_said_to_have_run_and_a_deleted_row_is_left_out,
    a_step_that_was_undone_is_never_said_to_stand,
    an_outbox_and_keys_are_known_by_their_columns,
    ordinary_tables_and_a_log_of_sagas_are_not_taken_for_any,
);
