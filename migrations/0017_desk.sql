-- Terms lose their separators, every key becomes a term, and a term can be found by its ending.
create table folded_terms (term text collate "C" not null, workflow_id uuid not null)
with (autovacuum_vacuum_cost_limit = 2000);
insert into folded_terms
select distinct term, id
from (select term, workflow_id from search_terms
      union all
      -- These are the keys that were spelt as their terms, and so had none.
      select key, id from workflows w where key = lower(key) and char_length(key) <= 200) as stored(spelling, id),
     translate(spelling, ' -‐‒–—−_./\()+#,:''’', '') as term
where term <> '';
drop table search_terms;
alter table folded_terms rename to search_terms;
alter table search_terms add primary key (term, workflow_id);
create index search_terms_by_workflow on search_terms (workflow_id);
-- A private field's term begins with U+0001, and is found only whole.
create index search_terms_by_ending on search_terms (reverse(term), workflow_id) include (term) where term >= ' ';

-- Brings a flow's stored search terms and causes up to what its versions now say of its fields.
create table reindexing (
    flow      text primary key,
    -- The fields that the last finished pass was for.
    indexed   text,
    -- Null while there is nothing to do.
    due_at    timestamptz,
    -- How far the pass has come: through the open workflows by id, and then through all by key.
    after_id  uuid,
    after_key text collate "C"
);
insert into reindexing (flow, due_at) select distinct name, now() from flow_versions;

-- The delay lets every node hear of the change first, so that none still writes by the old fields.
create function ask_for_reindexing() returns trigger language plpgsql as $$
begin
    insert into reindexing (flow, due_at) values (new.name, now() + interval '2 seconds')
    on conflict (flow) do update set due_at = excluded.due_at, after_id = null, after_key = null,
        indexed = case when reindexing.after_id is null then reindexing.indexed end;
    return null;
end $$;
create trigger reindex after insert on flow_versions for each row execute function ask_for_reindexing();
create trigger reindex after update on flows for each row when (old.version <> new.version) execute function ask_for_reindexing();

-- What a person was shown before a bulk action.
create table bulk_previews (
    id      uuid primary key,
    actor   text not null,
    action  text not null,
    at      timestamptz not null,
    -- The workflows, their revisions and the version to move to, as JSON.
    choice  text not null
);
create index bulk_previews_by_time on bulk_previews (at);

alter table bulk_items
    -- The call that the workflow was at before the action.
    add tried       text,
    -- What has come of it: went_on, failed_again or pending,
    add outcome     text,
    -- as of this write of the workflow. -1 once it can no longer change.
    add as_of_fence bigint;

-- `made_by` is the person behind a token.
alter table bulk_actions add made_by text;
alter table approvals add made_by text;
alter table audit add made_by text;

alter table tokens
    add made_by    text not null default '(command line)',
    add flows      text[] not null default '{}',
    add expires_at timestamptz,
    -- The form that asked for it.
    add form       text unique;
update tokens t set made_by = a.actor from audit a where (a.action, a.subject, a.at) = ('create_token', 'token ' || t.name, t.created_at);

-- A browser that has signed in as this user. Its wrong passwords are counted apart from everyone else's.
create table known_browsers (
    hash      bytea not null,
    user_name text not null references users on delete cascade,
    seen_at   timestamptz not null default now(),
    primary key (hash, user_name)
);

-- How the calls to each service ended, for ten seconds from `at`.
create table call_counts (
    service   text not null,
    at        timestamptz not null,
    succeeded bigint not null,
    refused   bigint not null,
    failed    bigint not null,
    primary key (service, at)
);

-- A snoozed case comes back when its workflow turns stuck, and one that a person raised always needs a person.
create or replace function follow_with_case() returns trigger language plpgsql as $$
begin
    update cases set failing_with = coalesce(new.failing_with, left(md5(raised_for), 12)),
                     waits_for_person = new.stuck_at is not null or raised_for is not null or escalated_by is not null,
                     snoozed_until = case when new.stuck_at is null or old.stuck_at is not null then snoozed_until end
    where id = new.case_id and closed_at is null;
    return null;
end $$;

-- Default privileges gave these roles the earlier tables, though nobody named them. Later tables are closed as they
-- are made, by the code that runs the migrations.
do $$
declare
    granted record;
begin
    for granted in
        with ours as (
            select unnest(array[
                '_sqlx_migrations', 'alerts', 'announcements', 'approvals', 'audit', 'awaited', 'bulk_actions', 'bulk_items',
                'cases', 'daily_tallies', 'failed_messages', 'flow_versions', 'flows', 'heard_events', 'jobs', 'measurements',
                'nodes', 'notes', 'notices', 'open_approvals', 'open_workflows', 'outbox_marks', 'password_tries',
                'prepared_transactions', 'queue', 'queued_cases', 'queued_failures', 'service_pauses', 'sessions', 'setup_links',
                'signals', 'tallies', 'timeline', 'tokens', 'users', 'watches', 'workflows']::regclass[])::oid as oid)
        select distinct c.oid::regclass as relation, given.grantee
        from pg_class c, aclexplode(c.relacl) as given, pg_default_acl d, aclexplode(d.defaclacl) as by_default
        where (c.oid in (table ours) or c.relkind = 'S' and c.oid in (select objid from pg_depend where refobjid in (table ours)))
          and d.defaclrole = c.relowner and d.defaclnamespace in (0, c.relnamespace) and d.defaclobjtype in ('r', 'S')
          and given.grantee = by_default.grantee and given.grantee <> c.relowner
    loop
        execute format('revoke all on %s from %s cascade', granted.relation,
                       case when granted.grantee = 0 then 'public' else granted.grantee::regrole::text end);
    end loop;
end $$;
