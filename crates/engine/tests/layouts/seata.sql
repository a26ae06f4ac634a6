-- Seata's state machines.
create table seata_state_machine_inst (
    id text primary key, machine_id text, business_key text, start_params text, status varchar(2), compensation_status varchar(2),
    is_running boolean, gmt_started timestamp not null, gmt_end timestamp default now());
create table seata_state_inst (
    id text, machine_inst_id text, name text, state_id_compensated_for text, status varchar(2), gmt_started timestamp, primary key (id, machine_inst_id));
insert into seata_state_machine_inst (id, business_key, status, compensation_status, is_running, gmt_started) values
    ('xid-1', 'going', 'RU', null, true, now() - interval '25 minutes'), ('xid-2', 'halted', 'UN', 'UN', false, now()), ('xid-3', 'good', 'SU', null, false, now()),
    ('xid-4', 'back', 'UN', 'SU', false, now()), ('xid-5', 'either', 'SU', 'FA', false, now());
insert into seata_state_inst values
    ('1', 'xid-1', 'Hotel', null, 'SU', now()), ('2', 'xid-1', 'Flight', null, 'RU', now()),
    ('1', 'xid-2', 'Hotel', null, 'SU', now()), ('2', 'xid-2', 'Flight', null, 'SU', now()), ('2-1', 'xid-2', 'CancelFlight', '2', 'UN', now());
