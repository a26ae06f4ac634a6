-- Wolverine. The column received_at holds an address.
create table wolverine_outgoing_envelopes (id uuid primary key, owner_id int, destination text, body bytea, attempts int, message_type text);
create table wolverine_incoming_envelopes (id uuid primary key, status text, owner_id int, body bytea, message_type text, received_at text, keep_until timestamptz);
insert into wolverine_outgoing_envelopes values ('00000000-0000-4000-8000-000000000001', 1, 'queue://hotels', '{}', 4, 'Booked');
insert into wolverine_incoming_envelopes values
    ('00000000-0000-4000-8000-000000000002', 'Handled', 0, '', 'Paid', 'local://trips', now()), ('00000000-0000-4000-8000-000000000003', 'Incoming', 1, '', 'Paid', 'local://trips', null);
