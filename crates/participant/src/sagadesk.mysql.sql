-- Gives a service's database an idempotent receiver, an undo barrier, holds and an outbox.
-- Needs MySQL 8.0.17 or MariaDB 10.6, or later. It is safe to apply again, also from several connections at once,
-- though a call that comes just while a procedure is being replaced fails, and is sent again.

do get_lock(sha2(concat('sagadesk.install ', database()), 256), 600);

set @sagadesk_sql_mode = @@session.sql_mode, @sagadesk_lock_wait = @@session.lock_wait_timeout;
-- MySQL replaces a procedure only once no open transaction has called it, and new calls queue behind that. So give up
-- rather than stall a running service.
set session lock_wait_timeout = 5;
-- A procedure runs in the mode that it was created in, and a lax one would cut long values short.
set session sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

-- Keys are bytes, since the usual collations take "a" and "A " for one key. For text, each server has its own name
-- for a collation that does not, and skips the other's.
create table if not exists sagadesk_idempotency (
    `key`        varbinary(1200) not null primary key,
    -- Tells the call that claimed the key from one that found it claimed.
    claimant     binary(36) not null,
    -- SHA-256 of the request. Null in a barrier's marker, which answers any request.
    fingerprint  binary(32),
    -- The reply. Null until the claim is completed.
    status       int,
    headers      text,
    body         longblob,
    -- In an undo's row: the call that it undoes.
    forward_key  varbinary(255),
    -- In a forward call's row: the undo that reversed it or shut it out.
    undone_by    varbinary(255),
    -- In a confirm's row: the hold that it confirms.
    confirms     varbinary(255),
    -- In a hold's row: what it holds, when it may be swept, and the confirm that settled it.
    hold_kind    varbinary(255),
    held_until   datetime(6) comment 'UTC',
    confirmed_by varbinary(255),
    workflow     varchar(512),
    step         varchar(255),
    created_at   datetime(6) not null comment 'UTC',
    expires_at   datetime(6) not null comment 'UTC',
    -- MySQL cannot refuse the commit of a claim that has no reply. Such a claim stays running, and the desk shows it.
    state        varchar(7) as (if(status is null, 'running', 'done')) virtual,
    lapses_at    datetime(6) as (if(undone_by is null and confirmed_by is null, held_until, null)) stored,
    index (workflow),
    index (expires_at),
    index (hold_kind, lapses_at)
) engine = InnoDB, character set utf8mb4 /*!80017 collate utf8mb4_0900_bin */ /*M! collate utf8mb4_nopad_bin */;

create table if not exists sagadesk_outbox (
    id           bigint not null auto_increment primary key,
    event_id     char(36) not null,
    topic        varchar(255) not null,
    `key`        varchar(512) not null,
    -- Not json, which would reorder the fields.
    payload      mediumtext not null,
    created_at   datetime(6) not null comment 'UTC',
    -- Null while pending.
    published_at datetime(6) comment 'UTC',
    index (published_at, id),
    index (`key`, id)
) engine = InnoDB, character set utf8mb4 /*!80017 collate utf8mb4_0900_bin */ /*M! collate utf8mb4_nopad_bin */;

-- Writers of one key take turns on one of these rows. There are 65,536, so few other keys share it.
create table if not exists sagadesk_outbox_turns (turn int not null primary key) engine = InnoDB;

-- They are made now, because writers that wait on a new row deadlock if its insert is rolled back. They are counted
-- apart from the insert, which would wait for every writer.
select count(*) into @sagadesk_turns from sagadesk_outbox_turns;
insert ignore into sagadesk_outbox_turns
with recursive bytes (n) as (select 0 union all select n + 1 from bytes where n < 255)
select high.n * 256 + low.n from bytes high, bytes low where @sagadesk_turns < 65536 order by 1;

delimiter //

drop procedure if exists sagadesk_require_transaction//
create procedure sagadesk_require_transaction() sql security invoker
begin
    -- Outside a transaction a savepoint is gone as soon as it is made.
    declare exit handler for 1305
        signal sqlstate '45000' set message_text = 'Call sagadesk''s procedures in a transaction, with autocommit off.';
    savepoint sagadesk_probe;
    release savepoint sagadesk_probe;
end//

drop procedure if exists sagadesk_require_length//
create procedure sagadesk_require_length(what varchar(20), bytes bigint, most int) sql security invoker
begin
    declare complaint varchar(128) default concat('The ', what, ' has ', coalesce(bytes, 0), ' bytes. Give one of 1 to ', most, ' bytes.');
    if coalesce(bytes, 0) not between 1 and most then
        signal sqlstate '22023' set message_text = complaint;
    end if;
end//

-- The procedures whose names end in _reply give it in their last three parameters, and leave the status null for none.

-- An RFC 9457 problem document.
drop procedure if exists sagadesk_problem_reply//
create procedure sagadesk_problem_reply(
    p_status int, code varchar(30), detail varchar(200), out r_status int, out r_headers blob, out r_body longblob
) sql security invoker
begin
    set r_status = p_status, r_body = json_object('status', p_status, 'code', code, 'detail', detail),
        r_headers = concat('{"content-type": "application/problem+json"',
            case code when 'StillRunning' then ', "retry-after": "1"' when 'AlreadyUndone' then ', "sagadesk-final": "true"' else '' end, '}');
end//

drop procedure if exists sagadesk_still_running_reply//
create procedure sagadesk_still_running_reply(out r_status int, out r_headers blob, out r_body longblob) sql security invoker
    call sagadesk_problem_reply(409, 'StillRunning', 'Another call is using this key. Send this one again shortly.', r_status, r_headers, r_body)//

-- Ends a claim. A success or a refusal is stored; any other reply frees the key.
drop procedure if exists sagadesk_complete_reply//
create procedure sagadesk_complete_reply(p_key blob, inout r_status int, inout r_headers blob, inout r_body longblob)
sql security invoker
begin
    declare given text character set utf8mb4 default convert(coalesce(r_headers, '{}') using utf8mb4);
    declare kept text character set utf8mb4 default '{}';
    declare header, content text character set utf8mb4;
    declare place int default 0;
    declare is_done boolean default r_status between 200 and 299;
    declare is_refused boolean;
    declare claims int;
    declare undoes, settles varbinary(255);

    if not json_valid(given) or json_type(given) <> 'OBJECT' then
        signal sqlstate '22023' set message_text = 'The headers are not a JSON object.';
    end if;
    while place < json_length(given) do
        set header = lower(json_unquote(json_extract(json_keys(given), concat('$[', place, ']'))));
        -- By its place, since MariaDB does not find a name that was written with escapes.
        set content = json_unquote(json_extract(json_extract(given, '$.*'), concat('$[', place, ']')));
        if header <> 'sagadesk-final' then
            set kept = json_set(kept, concat('$.', json_quote(header)), content);
        end if;
        set place = place + 1;
    end while;
    set is_refused = r_status in (400, 402, 410, 412, 422) or (r_status = 409 and not json_contains_path(kept, 'one', '$."retry-after"'));
    if is_refused then
        set kept = json_set(kept, '$."sagadesk-final"', 'true');
    end if;
    set r_headers = kept, r_body = coalesce(r_body, '');

    select count(*), max(forward_key), max(confirms) into claims, undoes, settles
    from sagadesk_idempotency where `key` = p_key and status is null for update;
    if claims = 0 then
        signal sqlstate '45000' set message_text = 'This key is not claimed. Call sagadesk_claim first, in the same transaction.';
    elseif is_done or is_refused then
        update sagadesk_idempotency set status = r_status, headers = kept, body = r_body where `key` = p_key;
    else
        delete from sagadesk_idempotency where `key` = p_key;
    end if;

    if is_done and undoes is not null then
        update sagadesk_idempotency set undone_by = p_key where `key` = undoes;
    elseif is_done and settles is not null then
        update sagadesk_idempotency set confirmed_by = p_key where `key` = settles and confirmed_by is null;
    end if;
end//

-- Claims a key for a call, an undo or a confirm, and gives the reply as a row unless the handler is to run.
drop procedure if exists sagadesk_claim_any//
create procedure sagadesk_claim_any(
    op varchar(7), p_key blob, p_forward_key blob, request longblob,
    p_workflow text character set utf8mb4, p_step text character set utf8mb4, keep_seconds bigint
) sql security invoker
begin
    declare me binary(36) default uuid();
    declare digest binary(32) default unhex(sha2(concat(coalesce(sha2(p_forward_key, 256), ''), coalesce(request, '')), 256));
    declare expiry datetime(6) default utc_timestamp(6) + interval coalesce(keep_seconds, 14 * 86400) second;
    declare usual_wait int default @@session.innodb_lock_wait_timeout;
    declare r_status, its_status int;
    declare r_headers, its_headers blob;
    declare r_body, its_body longblob;
    declare its_claimant binary(36);
    declare its_fingerprint binary(32);
    declare its_undo, its_confirm varbinary(255);
    declare is_mine boolean default false;
    declare exit handler for sqlexception begin
        set session innodb_lock_wait_timeout = usual_wait;
        resignal;
    end;

    call sagadesk_require_transaction();
    set session innodb_lock_wait_timeout = 2;
    claiming: begin
        -- A deadlock, or a row that changed since the snapshot. Either ends the whole transaction, so claim first in it.
        declare exit handler for 1213, 1020 begin
            rollback;
            call sagadesk_still_running_reply(r_status, r_headers, r_body);
        end;
        -- A lock that was not free in time.
        declare exit handler for 1205 begin
            if is_mine then
                delete from sagadesk_idempotency where `key` = p_key and claimant = me;
            end if;
            call sagadesk_still_running_reply(r_status, r_headers, r_body);
        end;

        if coalesce(length(p_key), 0) not between 1 and 255 then
            call sagadesk_problem_reply(400, 'BadRequest', 'Send an Idempotency-Key header of 1 to 255 bytes.', r_status, r_headers, r_body);
            leave claiming;
        elseif op <> 'call' and (coalesce(length(p_forward_key), 0) not between 1 and 255 or p_forward_key = p_key) then
            call sagadesk_problem_reply(400, 'BadRequest',
                'An undo or a confirm needs its own Idempotency-Key, and the key of its call in Sagadesk-Forward-Key.', r_status, r_headers, r_body);
            leave claiming;
        end if;

        -- Unlike "insert ignore", this takes the row's lock whole, so two duplicates do not deadlock over it. Every
        -- read here is a locking read of a row that is there. So it locks no gap, and takes no snapshot that would
        -- hide a forward call's writes from the undo that waited for it.
        insert into sagadesk_idempotency (`key`, claimant, fingerprint, forward_key, confirms, workflow, step, created_at, expires_at)
        values (p_key, me, digest, if(op = 'undo', p_forward_key, null), if(op = 'confirm', p_forward_key, null),
                left(p_workflow, 255), left(p_step, 255), utc_timestamp(6), expiry)
        on duplicate key update claimant = claimant;
        select claimant, fingerprint, status, headers, body, undone_by
        into its_claimant, its_fingerprint, its_status, its_headers, its_body, its_undo
        from sagadesk_idempotency where `key` = p_key for update;
        set is_mine = its_claimant = me;

        if not is_mine then
            if its_status is null then
                call sagadesk_still_running_reply(r_status, r_headers, r_body);
            elseif its_fingerprint <> digest then
                call sagadesk_problem_reply(422, 'KeyReused', 'This key was used for another request. Send a new key.', r_status, r_headers, r_body);
            elseif its_undo is not null and its_status between 200 and 299 then
                -- Its stored success would tell the caller of an effect that no longer stands.
                call sagadesk_problem_reply(410, 'AlreadyUndone', 'This call was applied, and has been undone since.', r_status, r_headers, r_body);
            else
                set r_status = its_status, r_headers = its_headers, r_body = its_body;
            end if;
            leave claiming;
        elseif op = 'call' then
            leave claiming;
        end if;

        -- The barrier. It waits for a forward call that is running, and takes the key of one that has not come.
        -- Undos and confirms of one call, and the sweep, take turns on its row.
        call sagadesk_problem_reply(410, 'AlreadyUndone', 'This call was undone before it arrived.', its_status, its_headers, its_body);
        insert into sagadesk_idempotency (`key`, claimant, status, headers, body, undone_by, workflow, step, created_at, expires_at)
        values (p_forward_key, me, its_status, its_headers, its_body, p_key, left(p_workflow, 255), left(p_step, 255), utc_timestamp(6), expiry)
        on duplicate key update claimant = claimant;
        select claimant, status, undone_by, confirmed_by into its_claimant, its_status, its_undo, its_confirm
        from sagadesk_idempotency where `key` = p_forward_key for update;
        if op = 'confirm' and its_claimant = me then
            -- Only an undo shuts a call out. A confirm made the row just to have one to lock.
            delete from sagadesk_idempotency where `key` = p_forward_key;
        end if;

        if its_status is null then
            -- Its claim was committed with no reply, so nobody knows what it did.
            delete from sagadesk_idempotency where `key` = p_key;
            call sagadesk_problem_reply(409, 'StillRunning', 'The call that this is about has no reply yet.', r_status, r_headers, r_body);
            leave claiming;
        elseif op = 'undo' and its_confirm is not null then
            call sagadesk_problem_reply(409, 'AlreadyConfirmed', 'This hold was confirmed, and cannot be cancelled.', r_status, r_headers, r_body);
        elseif op = 'undo' and its_status not between 200 and 299 then
            -- The call never applied, or its key has expired. Only the caller can know which.
            set r_status = 204, r_headers = '{"sagadesk-nothing-to-undo": "true"}';
        elseif (op = 'undo' and its_undo is not null) or its_confirm is not null then
            set r_status = 204;
        elseif its_status not between 200 and 299 or its_undo is not null then
            call sagadesk_problem_reply(410, 'HoldGone', 'The hold has lapsed, was cancelled or was never made.', r_status, r_headers, r_body);
        end if;
        if r_status is not null then
            call sagadesk_complete_reply(p_key, r_status, r_headers, r_body);
        end if;
    end;
    set session innodb_lock_wait_timeout = usual_wait;
    select r_status as status, convert(r_headers using utf8mb4) as headers, r_body as body from dual where r_status is not null;
end//

-- Claims a key for this transaction. No row: run the handler, then call sagadesk_complete. A row: send it as the reply.
drop procedure if exists sagadesk_claim//
create procedure sagadesk_claim(
    p_key blob, request longblob, p_workflow text character set utf8mb4, p_step text character set utf8mb4, keep_seconds bigint
) sql security invoker
    call sagadesk_claim_any('call', p_key, null, request, p_workflow, p_step, keep_seconds)//

-- As sagadesk_claim, for an undo. It gives no row only while the forward call's effect stands.
drop procedure if exists sagadesk_claim_undo//
create procedure sagadesk_claim_undo(
    p_key blob, p_forward_key blob, request longblob,
    p_workflow text character set utf8mb4, p_step text character set utf8mb4, keep_seconds bigint
) sql security invoker
    call sagadesk_claim_any('undo', p_key, p_forward_key, request, p_workflow, p_step, keep_seconds)//

-- As sagadesk_claim, for a confirm. It gives no row only while the hold stands.
drop procedure if exists sagadesk_claim_confirm//
create procedure sagadesk_claim_confirm(
    p_key blob, p_forward_key blob, request longblob,
    p_workflow text character set utf8mb4, p_step text character set utf8mb4, keep_seconds bigint
) sql security invoker
    call sagadesk_claim_any('confirm', p_key, p_forward_key, request, p_workflow, p_step, keep_seconds)//

-- Ends a claim and gives the reply to send. Unless the status is 2xx, first roll the handler's writes back to a
-- savepoint taken after the claim.
drop procedure if exists sagadesk_complete//
create procedure sagadesk_complete(p_key blob, r_status int, r_headers blob, r_body longblob) sql security invoker
begin
    call sagadesk_require_transaction();
    call sagadesk_complete_reply(p_key, r_status, r_headers, r_body);
    select r_status as status, convert(r_headers using utf8mb4) as headers, r_body as body;
end//

-- Makes the claimed call a hold of this kind. With no length it is never swept.
drop procedure if exists sagadesk_hold//
create procedure sagadesk_hold(p_key blob, kind blob, hold_seconds bigint) sql security invoker
    update sagadesk_idempotency
    set hold_kind = kind, held_until = utc_timestamp(6) + interval hold_seconds second,
        expires_at = expires_at + interval coalesce(hold_seconds, 0) second
    where `key` = p_key//

-- Gives the key of one hold of this kind that has lapsed, or no row. Release what it held in the same transaction.
drop procedure if exists sagadesk_take_lapsed//
create procedure sagadesk_take_lapsed(kind blob) sql security invoker
begin
    declare candidate, lapsed varbinary(1200);
    -- Found with no lock, which would cover the gap that new holds go into, and then each taken by its key.
    declare candidates cursor for
        select `key` from sagadesk_idempotency where hold_kind = kind and lapses_at < utc_timestamp(6) order by lapses_at limit 100;
    declare continue handler for not found set candidate = null;

    call sagadesk_require_transaction();
    open candidates;
    fetch candidates into candidate;
    while candidate is not null and lapsed is null do
        -- A hold that is locked is being confirmed, cancelled or swept by another transaction.
        select `key` into lapsed from sagadesk_idempotency force index (primary)
        where `key` = candidate and lapses_at is not null for update skip locked;
        fetch candidates into candidate;
    end while;
    close candidates;

    if lapsed is not null then
        update sagadesk_idempotency set undone_by = '(lapsed)' where `key` = lapsed;
    end if;
    select convert(lapsed using utf8mb4) as `key` from dual where lapsed is not null;
end//

-- Gives true the first time that a consumer meets a message. Act on it in the same transaction, and otherwise drop it.
-- A duplicate that arrives meanwhile waits to see whether the first commits.
drop procedure if exists sagadesk_first_delivery//
create procedure sagadesk_first_delivery(
    consumer text character set utf8mb4, message_id blob, message_key text character set utf8mb4, keep_seconds bigint
) sql security invoker
begin
    declare me binary(36) default uuid();
    declare own_key blob default concat(cast(consumer as binary), ':', message_id);
    call sagadesk_require_transaction();
    call sagadesk_require_length('consumer', length(consumer), 100);
    call sagadesk_require_length('message id', length(message_id), 1024);
    if locate(':', consumer) > 0 then
        signal sqlstate '22023' set message_text = 'The consumer has a colon. Name it without one.';
    end if;
    insert into sagadesk_idempotency (`key`, claimant, fingerprint, status, headers, body, workflow, step, created_at, expires_at)
    values (own_key, me, '', 204, '{}', '', left(message_key, 512), consumer, utc_timestamp(6),
            utc_timestamp(6) + interval coalesce(keep_seconds, 14 * 86400) second)
    on duplicate key update claimant = claimant;
    select claimant = me as is_first from sagadesk_idempotency where `key` = own_key for update;
end//

-- Adds a message that goes out if this transaction commits, and gives its event id.
drop procedure if exists sagadesk_enqueue//
create procedure sagadesk_enqueue(
    p_topic text character set utf8mb4, p_key text character set utf8mb4, p_payload longtext character set utf8mb4
) sql security invoker
begin
    declare new_id char(36) default uuid();
    call sagadesk_require_transaction();
    call sagadesk_require_length('topic', length(p_topic), 255);
    call sagadesk_require_length('key', length(p_key), 512);
    call sagadesk_require_length('payload', length(p_payload), 1048576);
    if not json_valid(p_payload) then
        signal sqlstate '22023' set message_text = 'The payload is not JSON.';
    end if;
    -- Writers of one key take turns until they commit, so within a key the order of ids is the order of commits.
    insert into sagadesk_outbox_turns values (crc32(p_key) % 65536) on duplicate key update turn = turn;
    insert into sagadesk_outbox (event_id, topic, `key`, payload, created_at) values (new_id, p_topic, p_key, p_payload, utc_timestamp(6));
    select new_id as event_id;
end//

set session sql_mode = @sagadesk_sql_mode, session lock_wait_timeout = @sagadesk_lock_wait//
do release_lock(sha2(concat('sagadesk.install ', database()), 256))//

delimiter ;
