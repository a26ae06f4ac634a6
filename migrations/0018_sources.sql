-- A database that publishes all of its tables refuses to update or delete from one that has no replica identity.
alter table tallies replica identity full;

alter table watches add unfit text;

-- A watched row whose phase the mapping does not know is not known to be running, nor to be late.
with unmapped as (
    update open_workflows set late_at = null
    where id in (select id from workflows where source <> 'sagadesk' and status = 'running')
      and state like '%"as_is":"%'
    returning id)
update workflows set status = 'unknown' where id in (table unmapped);

-- These are seconds that were read as milliseconds.
update failed_messages set created_at = null where created_at < '1971-01-01';

-- Runs on Temporal that wait for a pause to end. Each is woken when one of its `paused` is resumed.
create table sleeping_runs (
    id          bigint generated always as identity primary key,
    source      text not null,
    workflow_id uuid not null,
    paused      text[] not null
);
