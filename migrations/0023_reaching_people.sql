-- A level may notify several sinks, and only in some working hours. A request for approval is a notice of level 0.
alter table notices add hours text, add approval_id bigint, drop constraint notices_pkey, add primary key (case_id, level, sink);
create index notices_by_message on notices (message_key);
alter table approvals add is_told boolean not null default false;

-- A person has sent the case up to this level, which therefore does not wait for its working hours.
alter table cases add raised_to integer not null default 0;

-- The step that a case fails at may have a team of its own.
create function review_level() returns trigger language plpgsql as $$
begin
    new.next_level_at := now();
    return new;
end $$;

create trigger review_level before update of cause on cases for each row
    when (new.closed_at is null and old.cause is distinct from new.cause) execute function review_level();

-- The messages that have opened an incident in PagerDuty, until it is resolved.
create table pages (
    message_key     text primary key,
    sink            text not null,
    is_acknowledged boolean not null default false
);

-- How the last test of each sink went.
create table sink_tests (
    sink  text primary key,
    at    timestamptz not null default now(),
    error text
);

-- Whether a service answered its latest call well.
create table service_answers (
    service text primary key,
    is_well boolean not null
);

-- How often each rule has retried an open workflow, and when it last looked at it.
create table rule_tries (
    rule        text not null,
    workflow_id uuid not null,
    tries       integer not null,
    looked_at   timestamptz not null,
    primary key (rule, workflow_id)
);

create table rule_counts (
    cause_id text not null,
    rule     text not null,
    retries  bigint not null,
    last_at  timestamptz not null,
    primary key (cause_id, rule)
);
