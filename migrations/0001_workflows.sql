-- JSON is stored as text throughout: jsonb rejects NUL and respells numbers.

create table flow_versions (
    name       text not null,
    version    integer not null,
    content    text not null,
    created_at timestamptz not null default now(),
    primary key (name, version)
);

-- The version that new workflows start on.
create table flows (
    name    text primary key,
    version integer not null
);

-- Written when a workflow starts and when its status changes.
create table workflows (
    id          uuid primary key,
    source      text not null,
    flow        text not null,
    version     integer not null,
    key         text collate "C" not null,
    status      text not null,
    started_at  timestamptz not null,
    ended_at    timestamptz,
    traceparent text,
    -- As first sent. Later changes are the timeline's edits.
    payload     text not null,
    -- Set when it ends; until then the state is in open_workflows.
    state       text,
    unique (flow, key, source)
);
create index workflows_by_status on workflows (status, id) where status <> 'completed';

-- The hot rows, written at every try and deleted when the workflow ends.
create table open_workflows (
    id           uuid primary key,
    -- Grows with every write. A write names the fence that it read, so a stale one changes nothing.
    fence        bigint not null,
    -- The node with a call in flight. While it is set, wake_at and service are null, so steps touch no index.
    owner        uuid,
    wake_at      timestamptz,
    service      text,
    -- An action is waiting for its turn; no try starts before this time.
    wanted_until timestamptz,
    step         text,
    cause        text,
    fix_by       timestamptz,
    will_undo    boolean not null default false,
    late_at      timestamptz,
    case_id      bigint,
    state        text not null
) with (fillfactor = 60, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
create index open_workflows_due on open_workflows (service, wake_at) where wake_at is not null;
create index open_workflows_owned on open_workflows (owner) where owner is not null;
create index open_workflows_late on open_workflows (late_at) where case_id is null;

create table timeline (
    workflow_id uuid not null,
    revision    integer not null,
    position    smallint not null,
    at          timestamptz not null,
    kind        text not null,
    step        text,
    actor       text,
    detail      text not null,
    edit        text,
    primary key (workflow_id, revision, position)
);

create table search_terms (
    term        text collate "C" not null,
    workflow_id uuid not null,
    primary key (term, workflow_id)
);

-- A lease. Once expired it is never renewed: its node comes back under a new id.
create table nodes (
    id         uuid primary key,
    expires_at timestamptz not null
);

create table cases (
    id          bigint generated always as identity primary key,
    workflow_id uuid,
    cause       text,
    opened_at   timestamptz not null,
    closed_at   timestamptz
);
create index cases_by_workflow on cases (workflow_id);
create index cases_open on cases (opened_at) where closed_at is null;
