alter table cases
    add owner            text,
    -- When it first had an owner.
    add taken_at         timestamptz,
    add snoozed_until    timestamptz,
    -- Who last escalated it by hand.
    add escalated_by     text,
    -- What the levels count from, once escalating by hand has moved it from opened_at.
    add escalates_from   timestamptz,
    -- How many levels it has reached, the team of the last, and when to look again.
    add level            integer not null default 0,
    add team             text,
    add next_level_at    timestamptz default now();
create unique index cases_open_by_workflow on cases (workflow_id) where closed_at is null;
create index cases_to_escalate on cases (next_level_at) where closed_at is null and next_level_at is not null;

-- That a sink should hear of a case. Those with one sink, team and cause go out as one message.
create table notices (
    case_id     bigint not null,
    level       integer not null,
    sink        text not null,
    team        text not null,
    cause_id    text not null,
    due_at      timestamptz not null default now(),
    sent_at     timestamptz,
    message_key text,
    primary key (case_id, level)
);
create index notices_by_group on notices (sink, team, cause_id, sent_at);

create table notes (
    id            bigint generated always as identity primary key,
    workflow_id   uuid not null,
    at            timestamptz not null default now(),
    author        text not null,
    text          text not null,
    is_escalation boolean not null
);
create index notes_by_workflow on notes (workflow_id);

-- Open cases, and the failing workflows that are not yet late. cause_id names a group in URLs.
create view queue as
select c.id as case_id, c.workflow_id, c.source, c.message_id, o.fix_by, coalesce(o.will_undo, false) as will_undo, o.late_at,
       c.opened_at as due_at, c.owner, c.team, c.level, coalesce(c.snoozed_until > now(), false) as is_snoozed,
       o.id is null or o.stuck_at is not null as waits_for_person,
       case when c.message_id is not null then 'parked-' || c.source
            when o.cause is not null then left(md5(o.cause), 12)
            when c.escalated_by is not null then 'escalated'
            else 'late' end as cause_id
from cases c left join open_workflows o on o.id = c.workflow_id where c.closed_at is null
union all
select null, id, null, null, fix_by, will_undo, late_at, late_at, null, null, 0, false, false, left(md5(cause), 12)
from open_workflows where cause is not null and case_id is null;
