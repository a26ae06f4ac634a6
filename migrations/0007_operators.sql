create table bulk_actions (
    id           bigint generated always as identity primary key,
    action       text not null,
    reason       text not null,
    actor        text not null,
    role         text not null,
    per_second   integer not null,
    created_at   timestamptz not null default now(),
    -- When a node may next take a second's worth of its items.
    next_at      timestamptz not null default now(),
    cancelled_by text,
    ended_at     timestamptz
);
create index bulk_actions_running on bulk_actions (next_at) where ended_at is null;

create table bulk_items (
    bulk_id     bigint not null references bulk_actions on delete cascade,
    workflow_id uuid not null,
    revision    integer not null,
    -- waiting, done, asked, skipped or cancelled
    result      text not null default 'waiting',
    problem     text,
    -- The lease of the node that is acting on it, and since when.
    holder      uuid,
    held_at     timestamptz,
    primary key (bulk_id, workflow_id)
);
create index bulk_items_waiting on bulk_items (bulk_id, workflow_id) where result = 'waiting';

-- Ended pauses are kept, because a time to fix is lengthened only when its workflow is next read.
create table service_pauses (
    service    text not null,
    paused_at  timestamptz not null default now(),
    resumed_at timestamptz,
    actor      text not null,
    reason     text not null,
    primary key (service, paused_at)
);
create unique index service_pauses_open on service_pauses (service) where resumed_at is null;

-- An action that waits for a second person. It has lapsed once the workflow is past its revision.
create table approvals (
    id          bigint generated always as identity primary key,
    workflow_id uuid not null unique,
    revision    integer not null,
    request     text not null,
    changes     text not null,
    actor       text not null,
    role        text not null,
    asked_at    timestamptz not null default now()
);
