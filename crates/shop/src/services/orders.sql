-- What customers asked for at the checkout, before any workflow ran.
create table if not exists checkouts (
    id bigint generated always as identity (start with 100001) primary key,
    order_id text not null unique generated always as ('ORD-' || id::text) stored,
    email text not null,
    sku text not null,
    quantity integer not null
);

create table if not exists orders (
    id text primary key default 'rcpt_' || left(md5(gen_random_uuid()::text), 14),
    call_key text not null unique,
    order_id text not null,
    email text not null,
    total bigint not null,
    state text not null default 'created'
);
create index if not exists orders_order_id on orders (order_id);

create table if not exists confirmations (
    id bigint generated always as identity primary key,
    order_id text not null,
    text text not null
);
create index if not exists confirmations_order_id on confirmations (order_id);
