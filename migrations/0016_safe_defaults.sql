-- When anyone who could run workflows was last alive. A runner is '' for the nodes, or a Temporal source's name for
-- its workers. One that is not seen again by `next_by` has been down since `seen_at`.
create table uptime (
    runner  text primary key,
    seen_at timestamptz not null,
    next_by timestamptz not null
) with (fillfactor = 20);

-- Kept, as pauses are, because a deadline is put off only when its workflow is next read.
create table outages (
    runner   text not null,
    began_at timestamptz not null,
    ended_at timestamptz not null,
    primary key (runner, began_at)
);

-- The stop for this upgrade is an outage too. It is taken to have begun at the last sign of life.
insert into uptime
select runner, at, at
from (select '' union select substring(content from '^\{"engine":"([^"]+)"') from flow_versions) as runners(runner),
     least(now(), greatest((select max(expires_at) - interval '10 seconds' from nodes), (select max(ran_at) from jobs),
                           (select started_at from workflows order by id desc limit 1),
                           (select at from audit order by id desc limit 1))) as at
where runner is not null and exists (select from open_workflows);

-- One row, which says where and by which transaction it was written. In a restored dump that is no longer true.
create table database_identity (mark text);
alter table database_identity replica identity full;
insert into database_identity values (null);

alter table nodes
    add renewed_at timestamptz not null default now(),
    add runner     text not null default '',
    -- Those that its configuration declares.
    add services   text[] not null default '{}';

-- When it must turn back for a hold's sake, though its call may be waiting for a service that is paused.
alter table open_workflows add lapses_at timestamptz;
create index open_workflows_lapsing on open_workflows (lapses_at) where lapses_at is not null;
-- Those that may have a hold are woken once, which gives them the true time.
update open_workflows o set lapses_at = now()
from workflows w join flow_versions f on (f.name, f.version) = (w.flow, w.version)
where w.id = o.id and o.wake_at is not null and f.content like '%"hold_for":%' and f.content not like '{"engine":"%';

create index open_workflows_unserved on open_workflows (id) where cause like '%"why":"no_service"%';

alter table signals
    -- Why a member of staff sent it.
    add reason    text,
    -- When it was found that no step would take it.
    add unused_at timestamptz;

-- A cause that needs a person whatever becomes of the workflow. Such a case stays open when the workflow ends.
alter table cases add raised_for text;

create or replace function follow_with_case() returns trigger language plpgsql as $$
begin
    update cases set failing_with = coalesce(new.failing_with, left(md5(raised_for), 12)),
                     waits_for_person = new.stuck_at is not null or raised_for is not null
    where id = new.case_id;
    return null;
end $$;

-- A node of an older release can no longer store a step, and so cannot merge a reply into a payload.
alter type workflow_turn add attribute lapses_at timestamptz;

-- As before, and it stores `lapses_at`.
create or replace function store_writes(starts workflow_start[], steps workflow_turn[], ends workflow_turn[], with_cases boolean)
returns table (won integer, open_case bigint) language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    leased uuid[] := array(select id from nodes where expires_at > clock_timestamp());
begin
    if cardinality(starts) > 0 then
        return query
        with created as (
            insert into workflows (id, source, flow, version, key, status, started_at, ended_at, traceparent, payload, state, recent)
            select id, source, flow, version, key, status, started_at, ended_at, traceparent, payload,
                   case when ended_at is not null then state end, case when ended_at is not null then recent end
            from unnest(starts) on conflict do nothing returning id),
        winners as (select * from unnest(starts) where (id in (table created)) is true),
        findable as (insert into search_terms select unnest(terms), id from winners),
        opened as (
            insert into open_workflows (id, fence, owner, wake_at, service, step, cause, late_at, state, recent, stuck_at)
            select id, 1, owner, wake_at, service, step, cause, late_at, state, recent, case when status = 'stuck' then now() end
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
