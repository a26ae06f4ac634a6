-- Work on a source that one node at a time does. The holder is the id of that node's lease.
create table jobs (
    source text not null,
    job    text not null,
    holder uuid not null,
    since  timestamptz not null default now(),
    -- The last run without a fault.
    ran_at timestamptz,
    error  text,
    primary key (source, job)
);

create table measurements (
    source  text not null,
    subject text not null,
    figures text,
    at      timestamptz,
    down    text,
    primary key (source, subject)
);

-- Our own outbox.
create table announcements (
    id           bigint generated always as identity primary key,
    event_id     uuid not null default gen_random_uuid(),
    sink         text not null,
    topic        text not null,
    key          text not null,
    payload      text not null,
    created_at   timestamptz not null default clock_timestamp(),
    published_at timestamptz
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000);
create index announcements_pending on announcements (sink, id) where published_at is null;
create index announcements_delivered on announcements (published_at) where published_at is not null;
create index announcements_by_key on announcements (key, id);

-- Messages that a sink would not take. Kept here so that a source's table needs only a column that marks delivery.
create table failed_messages (
    source         text not null,
    id             text not null,
    -- Set only for our own outbox, whose rows name their sinks.
    sink           text,
    topic          text not null,
    key            text not null,
    created_at     timestamptz,
    -- failing, parked, discarding (until the source's row is marked), discarded or replaying
    state          text not null,
    tries          integer not null,
    last_error     text not null,
    next_try_at    timestamptz,
    parked_at      timestamptz,
    discarded_at   timestamptz,
    waiting_behind bigint not null default 0,
    primary key (source, id)
);
create index failed_messages_open on failed_messages (source) where state <> 'discarded';

alter table cases add column source text, add column message_id text;
create unique index cases_open_by_message on cases (source, message_id) where closed_at is null and message_id is not null;
