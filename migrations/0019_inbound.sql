-- A call that is pending may be told "not yet" and then "yes", so a workflow keeps several signals of one name.
alter table signals
    -- How many of its name came before it.
    add number        integer not null default 0,
    -- The workflow's fence when this signal was last held against it.
    add seen_at_fence bigint,
    -- It needs a person because it disagrees with how its step ended, rather than because it came in vain.
    add is_contrary   boolean not null default false,
    drop constraint signals_pkey,
    add primary key (workflow_id, name, number);

-- Webhooks and brokers' messages that no workflow has taken.
create table inbound_messages (
    id          bigint generated always as identity primary key,
    inbound     text not null,
    -- Of the body, so that a repeat is kept once.
    digest      bytea not null,
    flow        text not null,
    key         text,
    body        text not null,
    -- False until there is a payload to compare it with.
    is_verified boolean not null,
    -- Why its workflow would not take it. Such a message is not offered again.
    refusal     text,
    received_at timestamptz not null default now(),
    next_try_at timestamptz,
    expires_at  timestamptz not null,
    unique (inbound, digest)
);
create index inbound_messages_by_key on inbound_messages (flow, key, id);
create index inbound_messages_due on inbound_messages (next_try_at) where next_try_at is not null;
create index inbound_messages_by_expiry on inbound_messages (expires_at);

-- How many messages each inbound accepted and rejected, by the hour.
create table inbound_counts (
    inbound  text not null,
    at       timestamptz not null,
    accepted bigint not null,
    rejected bigint not null,
    primary key (inbound, at)
);
