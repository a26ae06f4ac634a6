-- The first signal of each name for a workflow. It is kept once taken, so that a repeat is known for one.
create table signals (
    workflow_id uuid not null,
    name        text not null,
    -- The step that waits for it.
    step        text not null,
    actor       text not null,
    body        text not null,
    at          timestamptz not null default now(),
    is_pending  boolean not null default true,
    primary key (workflow_id, name)
);
create index signals_pending on signals (workflow_id) where is_pending;

-- For a move: the version that it moves to.
alter table bulk_actions add version integer;

-- As each source last listed them.
create table prepared_transactions (
    source      text not null,
    gid         text not null,
    prepared_at timestamptz not null,
    primary key (source, gid)
);

alter table cases add gid text;
create unique index cases_open_by_gid on cases (source, gid) where closed_at is null and gid is not null;

drop view case_history;
create view case_history as
select *, case when message_id is not null then 'parked-' || source
               when gid is not null then 'prepared-' || source
               when cause is not null then left(md5(cause), 12)
               when escalated_by is not null then 'escalated'
               else 'late' end as cause_id
from cases;

create or replace view queue as
select c.id as case_id, c.workflow_id, c.source, c.message_id, o.fix_by, coalesce(o.will_undo, false) as will_undo, o.late_at,
       c.opened_at as due_at, c.owner, c.team, c.level, coalesce(c.snoozed_until > now(), false) as is_snoozed,
       o.id is null or o.stuck_at is not null as waits_for_person,
       case when c.message_id is not null then 'parked-' || c.source
            when c.gid is not null then 'prepared-' || c.source
            when o.cause is not null then left(md5(o.cause), 12)
            when c.escalated_by is not null then 'escalated'
            else 'late' end as cause_id
from cases c left join open_workflows o on o.id = c.workflow_id where c.closed_at is null
union all
select null, id, null, null, fix_by, will_undo, late_at, late_at, null, null, 0, false, false, left(md5(cause), 12)
from open_workflows where cause is not null and case_id is null;
