-- Eventuate Tram, with messages that the database numbers.
create table message (id text, dbid bigserial primary key, destination text, headers text, payload text, published smallint default 0, creation_time bigint);
create table received_messages (consumer_id text, message_id text, creation_time bigint, primary key (consumer_id, message_id));
create table saga_instance (
    saga_type text, saga_id text, state_name text, end_state [[boolean||int(1)]], compensating [[boolean||int(1)]], failed [[boolean||int(1)]],
    saga_data_json text, primary key (saga_type, saga_id));
create table saga_instance_participants (saga_type text, saga_id text, destination text, resource text);
create table saga_lock_table (target text primary key, saga_type text, saga_id text);
insert into message (id, destination, headers, payload, published, creation_time) values
    ('', 'hotels', '{}', '{}', 1, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 60 * 60000),
    ('', 'hotels', '{}', '{}', 0, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 12 * 60000),
    ('', 'flights', '{}', '{}', 0, [[(extract(epoch from now()) * 1000)::int8||floor(unix_timestamp(now(3)) * 1000)]] - 2 * 60000);
insert into received_messages values ('mail', 'm-1', null), ('points', 'm-1', null);
insert into saga_instance values
    ('BookTrip', 'new', '????', null, null, null, '{}'),
    ('BookTrip', 'going', '{"currentlyExecuting":2}', false, false, false, '{}'),
    ('BookTrip', 'undoing', '{"currentlyExecuting":1}', false, true, false, '{}'),
    ('BookTrip', 'halted', '{"currentlyExecuting":1}', true, true, true, '{}'),
    ('BookTrip', 'good', '{"currentlyExecuting":0}', true, false, false, '{}'),
    ('ChangeTrip', 'back', '{"currentlyExecuting":0}', true, true, false, '{}');
