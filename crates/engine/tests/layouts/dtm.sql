-- DTM. A saga has the rows of all its calls from the start.
create table trans_global (
    id serial primary key, gid text unique, trans_type text, status text, create_time timestamptz, next_cron_time timestamptz,
    custom_data text, rollback_reason text default '');
create table trans_branch_op (id serial primary key, gid text, url text, branch_id text, op text, status text, unique (gid, branch_id, op));
insert into trans_global (gid, trans_type, status, create_time) values
    ('going', 'saga', 'submitted', now() - interval '25 minutes'), ('undoing', 'saga', 'aborting', now()), ('good', 'saga', 'succeed', now()), ('back', 'saga', 'failed', now());
insert into trans_branch_op (gid, branch_id, op, status) values
    ('going', '01', 'compensate', 'prepared'), ('going', '01', 'action', 'succeed'), ('going', '02', 'compensate', 'prepared'), ('going', '02', 'action', 'prepared'),
    ('undoing', '01', 'compensate', 'prepared'), ('undoing', '01', 'action', 'succeed'), ('undoing', '02', 'compensate', 'succeed'), ('undoing', '02', 'action', 'failed');
