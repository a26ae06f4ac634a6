-- MassTransit with Entity Framework. The saga's table is the application's own.
create table "OutboxMessage" (
    "SequenceNumber" serial primary key, "SentTime" timestamptz not null, "OutboxId" uuid, "MessageId" uuid, "MessageType" text, "Body" text, "CorrelationId" uuid);
create table "OutboxState" ("OutboxId" uuid primary key, "Created" timestamptz, "Delivered" timestamptz, "LastSequenceNumber" bigint);
create table "InboxState" ("Id" serial primary key, "MessageId" uuid, "ConsumerId" uuid, "Received" timestamptz, "ReceiveCount" int, "Consumed" timestamptz);
create table "TripState" ("CorrelationId" uuid primary key, "CurrentState" text, "Nights" int);
insert into "OutboxMessage" ("SentTime", "MessageType", "Body") values (now() - interval '80 minutes', 'urn:message:Booked', '{}'), (now(), 'urn:message:Paid', '{}');
insert into "InboxState" ("MessageId", "Received", "Consumed") values
    ('00000000-0000-4000-8000-000000000001', now() - interval '40 minutes', now()), ('00000000-0000-4000-8000-000000000002', now() - interval '40 minutes', null);
insert into "TripState" values
    ('00000000-0000-4000-8000-000000000011', 'AwaitingHotel', 2), ('00000000-0000-4000-8000-000000000012', 'Final', 2), ('00000000-0000-4000-8000-000000000013', 'Faulted', 2);
