create table if not exists stock (
    sku text primary key,
    available bigint not null check (available >= 0)
);

create table if not exists reservations (
    id text primary key default 'res_' || left(md5(gen_random_uuid()::text), 14),
    call_key text not null unique,
    order_id text not null,
    sku text not null references stock,
    quantity bigint not null,
    state text not null default 'reserved'
);
create index if not exists reservations_order_id on reservations (order_id);
