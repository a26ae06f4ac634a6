-- Spring Modulith, in its second schema.
create table EVENT_PUBLICATION (
    ID uuid primary key, LISTENER_ID text, EVENT_TYPE text, SERIALIZED_EVENT text, PUBLICATION_DATE timestamptz not null,
    COMPLETION_DATE timestamptz, STATUS text, COMPLETION_ATTEMPTS int);
create table EVENT_PUBLICATION_ARCHIVE as select * from EVENT_PUBLICATION;
insert into EVENT_PUBLICATION values
    ('00000000-0000-4000-8000-000000000001', 'mail', 'Booked', '{}', now() - interval '50 minutes', now(), 'COMPLETED', 1),
    ('00000000-0000-4000-8000-000000000002', 'mail', 'Booked', '{}', now() - interval '35 minutes', null, 'FAILED', 4),
    ('00000000-0000-4000-8000-000000000003', 'mail', 'Paid', '{}', now(), null, 'PUBLISHED', 1);
