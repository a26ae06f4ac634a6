create table if not exists shipments (
    id text primary key default 'TRK' || upper(left(md5(gen_random_uuid()::text), 14)),
    order_id text not null,
    line text not null,
    postcode text not null
);
create index if not exists shipments_order_id on shipments (order_id);
