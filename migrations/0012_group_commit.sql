-- The entries of steps that went well are kept on the workflow's own row, one JSON array a line, until they are too
-- many or something else happens. Then they all move to the timeline.
alter table open_workflows add recent text;
alter table workflows add recent text;
-- A node of an older release would read a workflow without the edits in `recent`. Now it cannot read one at all.
alter table timeline rename edit to payload_edit;

alter table open_workflows set (vacuum_truncate = false, autovacuum_vacuum_cost_delay = 0);
alter table workflows set (autovacuum_vacuum_cost_limit = 2000);
alter table search_terms set (autovacuum_vacuum_cost_limit = 2000);

-- Retries wait in a line of their own, so that first tries never queue behind them.
drop index open_workflows_due;
create index open_workflows_due on open_workflows (service, (cause is not null), wake_at) where wake_at is not null;
create index search_terms_by_workflow on search_terms (workflow_id);
-- Ours have ids that follow their start; these have ids that follow when they were first seen.
create index workflows_watched on workflows (id) include (started_at) where source <> 'sagadesk';

-- `place` is where a write is in its batch.
create type workflow_start as (
    place integer, id uuid, source text, flow text, version integer, key text, status text, started_at timestamptz,
    ended_at timestamptz, traceparent text, payload text, terms text[], owner uuid, wake_at timestamptz, service text,
    step text, cause text, late_at timestamptz, state text, recent text
);

-- `status` is null unless it changes.
create type workflow_turn as (
    place integer, id uuid, fence bigint, status text, ended_at timestamptz, owner uuid, wake_at timestamptz, service text,
    step text, cause text, fix_by timestamptz, will_undo boolean, state text, recent text
);

-- Returns the writes that won, each with its workflow's open case: a start wins if its key is free, and any other if
-- its fence and its owner's lease hold. Without `with_cases`, a write to a workflow that has a case loses too.
--
-- The plans are made once, perhaps while the tables are empty, and must still be right when they are full. With no
-- sequential scan, and `between` in place of `=`, the only plan left is one index lookup for each write.
create function store_writes(starts workflow_start[], steps workflow_turn[], ends workflow_turn[], with_cases boolean)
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
            fix_by = u.fix_by, will_undo = u.will_undo, state = u.state, recent = u.recent,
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
