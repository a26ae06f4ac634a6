-- A branch is a row of `workflows` whose id begins with 16 zero bits, so `not is_branch(id)` is a range of any index on ids.
create function is_branch(id uuid) returns boolean language sql immutable parallel safe
    return id < '00010000-0000-0000-0000-000000000000';

create table branches (
    id        uuid primary key,
    parent_id uuid not null,
    -- The whole workflow, which is what is listed, erased and removed.
    root_id   uuid not null,
    step      integer not null,
    number    integer not null,
    -- What its parent keeps of it, once it is done.
    result    text
);
create index branches_by_parent on branches (parent_id, step);
create index branches_by_root on branches (root_id);

-- What parents and branches send each other. A letter is deleted by the write that takes it.
create table branch_mail (
    id           bigint generated always as identity primary key,
    workflow_id  uuid not null,
    body         text not null,
    -- When it was last passed on to Temporal.
    forwarded_at timestamptz
);
create index branch_mail_by_workflow on branch_mail (workflow_id, id);

-- The workflows under which no branch may begin a forward call.
create table halts (workflow_id uuid primary key);

-- A workflow counts once in the figures, however many branches it has.
create or replace function tally_new_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, outcome, count(*)
    from added, lateral (values ('started'), (case when ended_at is not null then status end)) as o(outcome)
    where outcome is not null and not is_branch(id) group by 1, 2, 3, 4;
    return null;
end $$;

create or replace function tally_changed_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, status, sum(change)
    from (select id, started_at, source, flow, status, 1 as change from added where ended_at is not null
          union all select id, started_at, source, flow, status, -1 from removed where ended_at is not null) as changes
    where not is_branch(id) group by 1, 2, 3, 4 having sum(change) <> 0;
    return null;
end $$;

-- And once in the queue, where it has the cause of its branch.
create or replace view queued_failures as
select null::bigint as case_id, o.id as workflow_id, w.source, w.flow, null::text as owner, null::text as team,
       false as is_snoozed, false as waits_for_person, late_at as due_at, failing_with as cause_id
from open_workflows o left join workflows w using (id) where failing_with is not null and case_id is null and not is_branch(id);
