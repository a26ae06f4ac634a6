-- A case carries what the queue and the dashboard group by, so that they read no other table for it.
drop view queue;
drop view case_history;

-- Names a group in URLs.
create function name_of_cause(source text, message_id text, gid text, of_workflow text, escalated_by text)
returns text language sql immutable return case
    when message_id is not null then 'parked-' || source
    when gid is not null then 'prepared-' || source
    when of_workflow is not null then of_workflow
    when escalated_by is not null then 'escalated'
    else 'late' end;

alter table open_workflows add failing_with text generated always as (left(md5(cause), 12)) stored;

alter table cases
    add flow             text,
    add workflow_source  text,
    -- As its open workflow has them now. `cause` is the last that it had.
    add failing_with     text,
    add waits_for_person boolean not null default true;

update cases c set flow = w.flow, workflow_source = w.source, failing_with = o.failing_with,
                   waits_for_person = o.id is null or o.stuck_at is not null
from workflows w left join open_workflows o using (id) where w.id = c.workflow_id;

alter table cases
    add cause_id text generated always as (name_of_cause(source, message_id, gid, left(md5(cause), 12), escalated_by)) stored,
    add group_id text generated always as (name_of_cause(source, message_id, gid, failing_with, escalated_by)) stored;

create function describe_new_case() returns trigger language plpgsql as $$
begin
    select w.flow, w.source, o.failing_with, o.id is null or o.stuck_at is not null
    into new.flow, new.workflow_source, new.failing_with, new.waits_for_person
    from workflows w left join open_workflows o using (id) where w.id = new.workflow_id;
    new.waits_for_person := new.waits_for_person is not false;
    return new;
end $$;

create function follow_with_case() returns trigger language plpgsql as $$
begin
    update cases set failing_with = new.failing_with, waits_for_person = new.stuck_at is not null where id = new.case_id;
    return null;
end $$;

create trigger describe before insert on cases for each row when (new.workflow_id is not null) execute function describe_new_case();
create trigger follow_change after update on open_workflows for each row
    when (new.case_id is not null and (old.cause, old.stuck_at) is distinct from (new.cause, new.stuck_at))
    execute function follow_with_case();
-- A watched workflow can come back to a case that was opened after it had ended.
create trigger follow_return after insert on open_workflows for each row when (new.case_id is not null) execute function follow_with_case();

-- Each holds all that its figures need, so that they are counted without reading the table.
drop index cases_by_opening, cases_by_taking, cases_by_closing;
create index cases_by_opening on cases (opened_at) include (cause_id, id);
create index cases_by_taking on cases (taken_at) include (opened_at) where taken_at is not null;
create index cases_by_closing on cases (closed_at) include (opened_at) where closed_at is not null;
create index cases_by_holder on cases (owner, team, flow, workflow_source) include (level, opened_at, snoozed_until) where closed_at is null;
create index cases_in_queue on cases (group_id, waits_for_person desc, opened_at) include (snoozed_until) where closed_at is null;
create index open_workflows_failing on open_workflows (failing_with, late_at) where failing_with is not null and case_id is null;

create view queued_cases as
select id as case_id, workflow_id, coalesce(source, workflow_source) as source, flow, owner, team,
       coalesce(snoozed_until > now(), false) as is_snoozed, waits_for_person, opened_at as due_at, group_id as cause_id
from cases where closed_at is null;

-- The failing workflows that are not yet late.
create view queued_failures as
select null::bigint as case_id, o.id as workflow_id, w.source, w.flow, null::text as owner, null::text as team,
       false as is_snoozed, false as waits_for_person, late_at as due_at, failing_with as cause_id
from open_workflows o left join workflows w using (id) where failing_with is not null and case_id is null;

create view queue as table queued_cases union all table queued_failures;

-- Those that have not lapsed.
create view open_approvals as
select a.* from approvals a where revision = (select (state::json ->> 'revision')::int4 from open_workflows where id = a.workflow_id);
