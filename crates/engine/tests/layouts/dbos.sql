-- DBOS, which records each step once it has ended.
[[create schema dbos; set local search_path = dbos;||]]
create table workflow_status (
    workflow_uuid text primary key, status text, name text, inputs text, error text, recovery_attempts bigint, created_at bigint not null);
create table operation_outputs (workflow_uuid text, function_id int, function_name text, output text, error text, primary key (workflow_uuid, function_id));
create table workflow_events (workflow_uuid text, key text, value text);
insert into workflow_status values
    ('going', 'PENDING', 'book_trip', '{}', null, 1, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 25 * 60000),
    ('raised', 'ERROR', 'book_trip', '{}', 'no seat', 1, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 15 * 60000),
    ('good', 'SUCCESS', 'book_trip', '{}', null, 1, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 5 * 60000),
    ('crashing', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED', 'send_report', '{}', null, 100, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 5 * 60000);
insert into operation_outputs values
    ('going', 1, 'hotel', '1', null), ('raised', 1, 'hotel', '1', null), ('raised', 3, 'flight', null, 'no seat'), ('good', 1, 'hotel', '1', null);
