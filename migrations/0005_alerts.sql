-- The alerts that are firing.
create table alerts (
    kind       text not null,
    source     text not null,
    value      bigint not null,
    threshold  bigint not null,
    started_at timestamptz not null,
    primary key (kind, source)
);

alter table open_workflows add stuck_at timestamptz;
create index open_workflows_stuck on open_workflows (stuck_at) where stuck_at is not null;
