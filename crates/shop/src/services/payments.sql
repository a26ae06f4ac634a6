create table if not exists payments (
    id text primary key default 'pay_' || left(md5(gen_random_uuid()::text), 14),
    call_key text not null unique,
    order_id text not null,
    amount bigint not null,
    card text not null,
    state text not null default 'charged',
    refund_id text
);
create index if not exists payments_order_id on payments (order_id);
