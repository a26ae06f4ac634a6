-- Axon with JPA. A saga has a row while it is open.
create table saga_entry (saga_id text primary key, revision text, saga_type text, serialized_saga [[oid||longblob]]);
create table association_value_entry (id bigint primary key, association_key text, association_value text, saga_id text, saga_type text);
insert into saga_entry values
    ('trip-41', null, 'com.example.TripSaga', [[lo_from_bytea(0, '{"trip": 41}')||'{"trip": 41}']]),
    ('gift-7', null, 'com.example.GiftSaga', null);
insert into association_value_entry values (1, 'trip', '41', 'trip-41', 'com.example.TripSaga');
