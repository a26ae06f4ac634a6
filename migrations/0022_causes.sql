-- The money at stake. An open workflow and a case have copies, so that the queue's sums read no other table.
alter table workflows add amount numeric, add currency text;
alter table open_workflows add amount numeric, add currency text;
alter table cases add amount numeric, add currency text;
alter type workflow_start add attribute amount text, add attribute currency text;

-- So that a flow's open workflows are counted without reading the history. Those that are only watched have neither.
alter table open_workflows add flow_name text, add flow_version integer;
update open_workflows o set flow_name = w.flow, flow_version = w.version from workflows w where w.id = o.id and w.version > 0;

create or replace function store_writes(starts workflow_start[], steps workflow_turn[], ends workflow_turn[], with_cases boolean)
returns table (won integer, open_case bigint) language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    leased uuid[] := array(select id from nodes where expires_at > clock_timestamp());
begin
    if cardinality(starts) > 0 then
        return query
        with created as (
            insert into workflows (id, source, flow, version, key, status, started_at, ended_at, traceparent, payload, state, recent,
                                   amount, currency)
            select id, source, flow, version, key, status, started_at, ended_at, traceparent, payload,
                   case when ended_at is not null then state end, case when ended_at is not null then recent end, amount::numeric, currency
            from unnest(starts) on conflict do nothing returning id),
        winners as (select * from unnest(starts) where (id in (table created)) is true),
        findable as (insert into search_terms select unnest(terms), id from winners),
        opened as (
            insert into open_workflows (id, fence, owner, wake_at, service, step, cause, late_at, state, recent, stuck_at, amount, currency,
                                        flow_name, flow_version)
            select id, 1, owner, wake_at, service, step, cause, late_at, state, recent, case when status = 'stuck' then now() end,
                   amount::numeric, currency, flow, version
            from winners where ended_at is null)
        select place, null::bigint from winners;
    end if;
    -- Of two writes in one batch with the same fence, PostgreSQL applies one and returns only that one.
    if cardinality(steps) > 0 then
        return query
        update open_workflows o set
            fence = o.fence + 1, owner = u.owner, wake_at = u.wake_at, service = u.service, step = u.step, cause = u.cause,
            fix_by = u.fix_by, will_undo = u.will_undo, lapses_at = u.lapses_at, state = u.state, recent = u.recent,
            stuck_at = case when u.status is null then o.stuck_at when u.status = 'stuck' then now() end,
            wanted_until = case when o.owner is not null then o.wanted_until end
        from unnest(steps) u
        where o.id between u.id and u.id and o.fence - u.fence = 0
          and (o.owner is null or o.owner = any(leased)) and (with_cases or o.case_id is null)
        returning u.place, o.case_id;
    end if;
    if cardinality(ends) > 0 then
        return query
        with ended as (
            delete from open_workflows o using unnest(ends) u
            where o.id between u.id and u.id and o.fence - u.fence = 0
              and (o.owner is null or o.owner = any(leased)) and (with_cases or o.case_id is null)
            returning u.*, o.case_id)
        update workflows w set status = u.status, ended_at = u.ended_at, state = u.state, recent = u.recent
        from ended u where w.id between u.id and u.id
        returning u.place, u.case_id;
    end if;
end $$;

create or replace function describe_new_case() returns trigger language plpgsql as $$
begin
    select w.flow, w.source, o.failing_with, o.id is null or o.stuck_at is not null, w.amount, w.currency
    into new.flow, new.workflow_source, new.failing_with, new.waits_for_person, new.amount, new.currency
    from workflows w left join open_workflows o using (id) where w.id = new.workflow_id;
    new.waits_for_person := new.waits_for_person is not false;
    return new;
end $$;

drop index cases_by_holder;
create index cases_by_holder on cases (owner, team, flow, workflow_source, currency)
    include (level, opened_at, snoozed_until, amount) where closed_at is null;
create index cases_by_group on cases (group_id, flow, currency, owner, team)
    include (level, opened_at, snoozed_until, amount, waits_for_person) where closed_at is null;

create or replace view queued_cases as
select id as case_id, workflow_id, coalesce(source, workflow_source) as source, flow, owner, team,
       coalesce(snoozed_until > now(), false) as is_snoozed, waits_for_person, opened_at as due_at, group_id as cause_id,
       level, amount, currency
from cases where closed_at is null;

-- A cause begins with the name of its flow, which saves reading `workflows` for it.
create or replace view queued_failures as
select null::bigint as case_id, o.id as workflow_id, w.source, split_part(o.cause, '"', 4) as flow, null::text as owner,
       null::text as team, false as is_snoozed, false as waits_for_person, late_at as due_at, failing_with as cause_id,
       0 as level, o.amount, o.currency
from open_workflows o left join workflows w using (id) where failing_with is not null and case_id is null and not is_branch(id);

-- `detail` splits a count: completed workflows by how long they took, and compensations by their flow and currency.
alter table tallies add detail text not null default '', add amount numeric;
alter table daily_tallies add detail text not null default '', add amount numeric;
drop index tallies_summed;
create unique index tallies_summed on tallies (at, source, name, outcome, detail) where is_summed;
alter table daily_tallies drop constraint daily_tallies_pkey, add primary key (at, source, name, outcome, detail);
create index tallies_by_cause on tallies (name, at) where source = '';
create index daily_tallies_by_cause on daily_tallies (name) where source = '' and outcome in ('refused', 'undone');

-- The least of some round times, in milliseconds, that is at least this long.
create function limit_of(took interval) returns text language sql immutable parallel safe
return coalesce(('{100, 250, 500, 1000, 2000, 5000, 10000, 30000, 60000, 120000, 300000, 600000, 1800000, 3600000, 7200000,
                   21600000, 43200000, 86400000, 172800000, 604800000, 2592000000, 31536000000}'::text[])[
    1 + width_bucket(took, '{100001 us, 250001 us, 500001 us, 1.000001 s, 2.000001 s, 5.000001 s, 10.000001 s, 30.000001 s,
                             60.000001 s, 120.000001 s, 300.000001 s, 600.000001 s, 1800.000001 s, 3600.000001 s,
                             7200.000001 s, 21600.000001 s, 43200.000001 s, 86400.000001 s, 172800.000001 s,
                             604800.000001 s, 2592000.000001 s, 31536000.000001 s}'::interval[])], '');

create or replace function tally_new_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies (at, source, name, outcome, detail, count)
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, outcome,
           case when outcome = 'completed' and not (first_seen or is_end_unknown) then limit_of(ended_at - started_at) else '' end, count(*)
    from added, lateral (values ('started'), (case when ended_at is not null then status end)) as o(outcome)
    where outcome is not null and not is_branch(id) group by 1, 2, 3, 4, 5;
    return null;
end $$;

create or replace function tally_changed_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies (at, source, name, outcome, detail, count)
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, status,
           case when status = 'completed' and not (first_seen or is_end_unknown) then limit_of(ended_at - started_at) else '' end, sum(change)
    from (select id, started_at, ended_at, first_seen, is_end_unknown, source, flow, status, 1 as change from added where ended_at is not null
          union all
          select id, started_at, ended_at, first_seen, is_end_unknown, source, flow, status, -1 from removed where ended_at is not null) as changes
    where not is_branch(id) group by 1, 2, 3, 4, 5 having sum(change) <> 0;
    return null;
end $$;

-- Why a workflow began to be undone. A branch has a row only so that its parent can take the cause from it.
create table compensations (
    workflow_id uuid primary key,
    at          timestamptz not null,
    started_at  timestamptz not null,
    flow        text not null,
    cause_id    text not null,
    cause       text,
    -- A service's refusal turned it back, and not a person or a deadline.
    is_refusal  boolean not null,
    amount      numeric,
    currency    text
);
create index compensations_by_cause on compensations (cause_id, workflow_id);

-- What has happened to each cause. Writers only add rows, so they never wait for one another; a job adds them to `causes`.
create table cause_events (
    id       bigint generated always as identity primary key,
    at       timestamptz not null,
    -- opened, closed, moved (to another cause) or compensated
    kind     text not null,
    cause_id text not null,
    cause    text,
    case_id  bigint
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

create table causes (
    id           text primary key,
    cause        text,
    last_seen_at timestamptz not null,
    -- Its counts and its latest episodes, as JSON.
    history      text not null
) with (fillfactor = 70);
create index causes_by_time on causes (last_seen_at, id);

create table cause_notes (
    id       bigint generated always as identity primary key,
    cause_id text not null,
    at       timestamptz not null default now(),
    author   text not null,
    text     text not null
);
create index cause_notes_by_cause on cause_notes (cause_id, id);

-- Compensations are counted in `tallies` with no source, under the name of their cause, by when their workflows started.
create function tally_compensation() returns trigger language plpgsql as $$
begin
    insert into tallies (at, source, name, outcome, detail, count, amount)
    select date_bin('5 minutes', new.started_at, 'epoch'), '', new.cause_id, case when new.is_refusal then 'refused' else 'undone' end,
           concat(new.flow, ' ', currency), change, change * amount
    from (values (1, new.amount, new.currency), (-1, old.amount, old.currency)) as changes(change, amount, currency)
    where change = 1 or tg_op = 'UPDATE';
    if tg_op = 'INSERT' then
        insert into cause_events (at, kind, cause_id, cause) values (new.at, 'compensated', new.cause_id, new.cause);
    end if;
    return null;
end $$;

create trigger tally after insert or update of amount on compensations for each row when (not is_branch(new.workflow_id))
    execute function tally_compensation();

-- A case counts for the last cause that it had while it was open.
create function record_cause_events() returns trigger language plpgsql as $$
begin
    if tg_op = 'INSERT' then
        insert into cause_events (at, kind, cause_id, cause) values (new.opened_at, 'opened', new.cause_id, new.cause);
    elsif old.cause_id <> new.cause_id then
        insert into cause_events (at, kind, cause_id, cause)
        values (now(), 'moved', old.cause_id, null), (least(now(), new.closed_at), 'opened', new.cause_id, new.cause);
    end if;
    if new.closed_at is not null then
        insert into cause_events (at, kind, cause_id, cause, case_id) values (new.closed_at, 'closed', new.cause_id, new.cause, new.id);
    end if;
    return null;
end $$;

create trigger record after insert on cases for each row execute function record_cause_events();
create trigger record_change after update on cases for each row
    when (old.closed_at is null and (new.closed_at is not null or old.cause_id <> new.cause_id))
    execute function record_cause_events();

insert into cause_events (at, kind, cause_id, cause, case_id)
select at, kind, cause_id, cause, id
from cases, lateral (values (opened_at, 'opened'), (greatest(opened_at, closed_at), 'closed')) as events(at, kind)
where kind = 'opened' or closed_at is not null order by at, kind desc;
