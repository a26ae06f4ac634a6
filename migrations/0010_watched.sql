-- started_at is when we first saw it, because its source keeps no time.
alter table workflows add first_seen boolean not null default false;

-- How the last look at a saga table or a choreography went.
create table watches (
    source    text not null,
    flow      text not null,
    looked_at timestamptz,
    down      text,
    advice    text,
    primary key (source, flow)
);

-- The first of each of a choreography's events, for each key.
create table heard_events (
    flow    text not null,
    key     text not null,
    event   text not null,
    at      timestamptz not null,
    payload text not null,
    primary key (flow, key, event)
);

-- The keys to work out again: at once if due_at is null, or else when their next event will be late.
create table awaited (
    flow   text not null,
    key    text not null,
    due_at timestamptz,
    wakes  bigint not null default 0,
    primary key (flow, key)
);

create table outbox_marks (
    flow       text not null,
    source     text not null,
    settled    bigint not null,
    pending    bigint not null,
    pending_at timestamptz not null,
    primary key (flow, source)
);
