-- Cases are counted in `tallies` too, with no source: those `opened` under the name of their cause, and those `taken`
-- or `closed` under the band of how long that took.
alter table tallies rename flow to name;

-- The summed tallies again, by UTC day.
create table daily_tallies (
    at      timestamptz not null,
    source  text not null,
    name    text not null,
    outcome text not null,
    count   bigint not null,
    primary key (at, source, name, outcome)
) with (fillfactor = 80, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
insert into daily_tallies
select date_bin('1 day', at, 'epoch'), source, name, outcome, sum(count) from tallies where is_summed group by 1, 2, 3, 4;

-- Each band is a tenth longer than the one before. The tallies tell which band holds a median, and an index finds it there.
create function band_of(took interval) returns integer language sql immutable
return floor(10 * ln(1 + greatest(date_part('epoch', took), 0)));

create index cases_by_time_to_take on cases (band_of(taken_at - opened_at), taken_at) include (opened_at) where taken_at is not null;
create index cases_by_time_to_close on cases (band_of(closed_at - opened_at), closed_at) include (opened_at) where closed_at is not null;
create index cases_by_cause on cases (cause_id, opened_at) include (id);

create function tallies_of(cause_id text, opened_at timestamptz, taken_at timestamptz, closed_at timestamptz)
returns table (at timestamptz, name text, outcome text) language sql immutable as $$
    select date_bin('5 minutes', at, 'epoch'), name, outcome
    from (values (opened_at, cause_id, 'opened'),
                 (taken_at, band_of(taken_at - opened_at)::text, 'taken'),
                 (closed_at, band_of(closed_at - opened_at)::text, 'closed')) as events(at, name, outcome)
    where at is not null
$$;

create function tally_case() returns trigger language plpgsql as $$
begin
    insert into tallies
    select at, '', name, outcome, sum(change)
    from (select *, 1 as change from tallies_of(new.cause_id, new.opened_at, new.taken_at, new.closed_at)
          union all select *, -1 from tallies_of(old.cause_id, old.opened_at, old.taken_at, old.closed_at)) as changes
    group by 1, 3, 4 having sum(change) <> 0;
    return null;
end $$;

create trigger tally after insert or delete on cases for each row execute function tally_case();
create trigger tally_change after update on cases for each row
    when ((old.cause_id, old.opened_at, old.taken_at, old.closed_at) is distinct from (new.cause_id, new.opened_at, new.taken_at, new.closed_at))
    execute function tally_case();

insert into tallies
select at, '', name, outcome, count(*) from cases, tallies_of(cause_id, opened_at, taken_at, closed_at) group by 1, 3, 4;
