-- How many workflows started in each five minutes, and how many of those have ended in each way. Writers only add
-- rows, so they never wait for one another; a job sums the rows of one count into one.
create table tallies (
    at        timestamptz not null,
    source    text not null,
    flow      text not null,
    -- started, or the status that they ended with
    outcome   text not null,
    count     bigint not null,
    is_summed boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
create unique index tallies_summed on tallies (at, source, flow, outcome) where is_summed;
create index tallies_loose on tallies (at) where not is_summed;

create function tally_new_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, outcome, count(*)
    from added, lateral (values ('started'), (case when ended_at is not null then status end)) as o(outcome)
    where outcome is not null group by 1, 2, 3, 4;
    return null;
end $$;

-- A watched workflow can come back after it has ended.
create function tally_changed_workflows() returns trigger language plpgsql as $$
begin
    insert into tallies
    select date_bin('5 minutes', started_at, 'epoch'), source, flow, status, sum(change)
    from (select started_at, source, flow, status, 1 as change from added where ended_at is not null
          union all select started_at, source, flow, status, -1 from removed where ended_at is not null) as changes
    group by 1, 2, 3, 4 having sum(change) <> 0;
    return null;
end $$;

create trigger tally_new after insert on workflows referencing new table as added
    for each statement execute function tally_new_workflows();
create trigger tally_changed after update on workflows referencing old table as removed new table as added
    for each statement execute function tally_changed_workflows();

create index cases_by_opening on cases (opened_at);
create index cases_by_taking on cases (taken_at) where taken_at is not null;
create index cases_by_closing on cases (closed_at) where closed_at is not null;

-- Every case, open or closed, under the name that its cause has in the queue.
create view case_history as
select *, case when message_id is not null then 'parked-' || source
               when cause is not null then left(md5(cause), 12)
               when escalated_by is not null then 'escalated'
               else 'late' end as cause_id
from cases;
