-- NServiceBus with SQL persistence, for the endpoint Travel.
create table "Travel_OutboxData" ("MessageId" text primary key, "Dispatched" [[boolean||bit(1)]] not null, "DispatchedAt" timestamp, "Operations" jsonb);
create table "Travel_TripSaga" (
    "Id" uuid primary key, "Metadata" text, "Data" jsonb, "SagaTypeVersion" text, "Concurrency" int, "Correlation_TripId" text unique);
insert into "Travel_OutboxData" values ('in-1', true, now(), '[]'), ('in-2', false, null, '[{}]');
insert into "Travel_TripSaga" values ('00000000-0000-4000-8000-000000000001', '{}', '{"TripId": "T-41"}', '1', 2, 'T-41');
