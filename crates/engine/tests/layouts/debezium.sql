-- Debezium's outbox, and the tables of its saga example.
create table outboxevent (id uuid primary key, aggregatetype text, aggregateid text, type text, "timestamp" timestamp, payload text);
create table consumedmessage (eventid uuid primary key, timeofreceiving timestamp);
create table sagastate (id uuid primary key, version int, type text, payload jsonb, currentstep text, stepstatus jsonb, sagastatus text);
insert into outboxevent values ('00000000-0000-4000-8000-000000000001', 'Trip', '41', 'TripBooked', now(), '{}');
insert into consumedmessage values ('00000000-0000-4000-8000-000000000002', now());
insert into sagastate values
    ('00000000-0000-4000-8000-000000000011', 1, 'trip', '{}', 'hotel', '{}', 'STARTED'),
    ('00000000-0000-4000-8000-000000000012', 4, 'trip', '{}', null, '{}', 'ABORTED'),
    ('00000000-0000-4000-8000-000000000013', 3, 'trip', '{}', null, '{}', 'COMPLETED');
