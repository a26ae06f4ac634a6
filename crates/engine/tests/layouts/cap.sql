-- CAP. On MySQL the dot is part of each table's name.
[[create schema cap;||]]
create table [[cap.published||`cap.published`]] (
    "Id" bigint primary key, "Version" text, "Name" text, "Content" text, "Retries" int, "Added" timestamp not null, "ExpiresAt" timestamp, "StatusName" text);
create table [[cap.received||`cap.received`]] (
    "Id" bigint primary key, "Version" text, "Name" text, "Group" text, "Content" text, "Retries" int, "Added" timestamp not null,
    "ExpiresAt" timestamp, "StatusName" text);
insert into [[cap.published||`cap.published`]] values
    (11, 'v1', 'trip.booked', '{}', 0, now() - interval '300 minutes', now(), 'Succeeded'),
    (12, 'v1', 'trip.booked', '{}', 50, now() - interval '70 minutes', now(), 'Failed'),
    (13, 'v1', 'trip.paid', '{}', 2, now() - interval '9 minutes', null, 'Failed'),
    (14, 'v1', 'trip.paid', '{}', 0, now(), null, 'Scheduled');
insert into [[cap.received||`cap.received`]] values (21, 'v1', 'trip.booked', 'mail', '{}', 0, now(), now(), 'Succeeded');
