-- Gives a service's database an idempotent receiver, an undo barrier and an outbox. Needs PostgreSQL 15 or later.
-- It is one statement, so it applies whole or not at all, inside a migration's transaction or outside one.
-- It is safe to apply again, also from several connections at once.
do $install$
begin

perform pg_advisory_xact_lock(hashtextextended('sagadesk.install', 0));

if to_regnamespace('sagadesk') is null then
    create schema sagadesk;
end if;

-- Not "if not exists": that locks the table even when there is nothing to do, and would stall a running service.
if to_regclass('sagadesk.idempotency') is null then
    create table sagadesk.idempotency (
        key         text primary key,
        -- SHA-256 of the request. Null in a barrier's marker, which answers any request.
        fingerprint bytea,
        -- The reply. Null only inside the transaction that claimed the key.
        status      integer,
        headers     jsonb,
        body        bytea,
        -- In an undo's row: the call that it undoes.
        forward_key text,
        -- In a forward call's row: the undo that reversed it or shut it out.
        undone_by   text,
        -- In a confirm's row: the hold that it confirms.
        confirms    text,
        -- In a hold's row: what it holds, when it may be swept, and the confirm that settled it.
        hold_kind   text,
        held_until  timestamptz,
        confirmed_by text,
        workflow    text,
        step        text,
        created_at  timestamptz not null default now(),
        expires_at  timestamptz not null default now() + interval '14 days'
    );
    create index idempotency_workflow on sagadesk.idempotency (workflow) where workflow is not null;
    create index idempotency_expires_at on sagadesk.idempotency (expires_at);

    create index idempotency_held on sagadesk.idempotency (hold_kind, held_until)
        where hold_kind is not null and undone_by is null and confirmed_by is null;
    create type sagadesk.reply as (status integer, headers jsonb, body bytea);
end if;

-- An RFC 9457 problem document.
create or replace function sagadesk.problem(status integer, code text, detail text, headers jsonb default '{}')
returns sagadesk.reply language sql stable as $$
    select status,
           headers || '{"content-type": "application/problem+json"}',
           convert_to(json_build_object('status', status, 'code', code, 'detail', detail)::text, 'UTF8')
$$;

create or replace function sagadesk.still_running() returns sagadesk.reply language sql stable as $$
    select sagadesk.problem(409, 'StillRunning', 'Another call is using this key. Send this one again shortly.',
                            '{"retry-after": "1"}')
$$;

-- Claims a key for this transaction. No row: run the handler, then call sagadesk.complete. A row: send it as the reply.
create or replace function sagadesk.claim(
    key text, request bytea, workflow text default null, step text default null, keep_for interval default null
) returns setof sagadesk.reply language plpgsql set lock_timeout = '2s' as $$
declare
    digest constant bytea := sha256(coalesce(request, ''));
    stored sagadesk.idempotency;
begin
    if coalesce(octet_length(key), 0) not between 1 and 255 then
        return next sagadesk.problem(400, 'BadRequest', 'Send an Idempotency-Key header of 1 to 255 bytes.');
        return;
    end if;

    -- The primary key is what keeps a duplicate out. The lock only spares it the wait.
    if pg_try_advisory_xact_lock(hashtextextended('sagadesk.idempotency ' || key, 0)) then
        insert into sagadesk.idempotency (key, fingerprint, workflow, step, expires_at)
        values (key, digest, left(workflow, 255), left(step, 255), now() + coalesce(keep_for, '14 days'))
        on conflict do nothing;
        if found then
            return;
        end if;
    end if;

    select * into stored from sagadesk.idempotency i where i.key = claim.key;
    if stored.status is null then
        return next sagadesk.still_running();
    elsif stored.fingerprint <> digest then
        return next sagadesk.problem(422, 'KeyReused', 'This key was used for another request. Send a new key.');
    elsif stored.undone_by is not null and stored.status between 200 and 299 then
        -- Its stored success would tell the caller of an effect that no longer stands.
        return next sagadesk.problem(410, 'AlreadyUndone', 'This call was applied, and has been undone since.',
                                     '{"sagadesk-final": "true"}');
    else
        return next (stored.status, stored.headers, stored.body)::sagadesk.reply;
    end if;
exception
    -- Above READ COMMITTED the insert fails on a row committed since the snapshot. The next try will see that row.
    when serialization_failure or lock_not_available then
        return next sagadesk.still_running();
end $$;

-- As sagadesk.claim, for an undo. It returns no row only while the forward call's effect stands.
create or replace function sagadesk.claim_undo(
    key text, forward_key text, request bytea,
    workflow text default null, step text default null, keep_for interval default null
) returns setof sagadesk.reply language plpgsql set lock_timeout = '2s' as $$
declare
    shut_out constant sagadesk.reply := sagadesk.problem(
        410, 'AlreadyUndone', 'This call was undone before it arrived.', '{"sagadesk-final": "true"}');
    original sagadesk.idempotency;
begin
    if coalesce(octet_length(forward_key), 0) not between 1 and 255 or forward_key = key then
        return next sagadesk.problem(400, 'BadRequest',
            'An undo needs its own Idempotency-Key, and the key of the call it undoes in Sagadesk-Forward-Key.');
        return;
    end if;

    return query select * from sagadesk.claim(
        key, sha256(convert_to(forward_key, 'UTF8')) || coalesce(request, ''), workflow, step, keep_for);
    if found then
        return;
    end if;
    update sagadesk.idempotency i set forward_key = claim_undo.forward_key where i.key = claim_undo.key;

    -- The barrier. It waits for a forward call that is running, and takes the key of one that has not come.
    insert into sagadesk.idempotency (key, status, headers, body, undone_by, workflow, step, expires_at)
    select i.forward_key, shut_out.status, shut_out.headers, shut_out.body, i.key, i.workflow, i.step, i.expires_at
    from sagadesk.idempotency i where i.key = claim_undo.key
    on conflict do nothing;

    -- Undos of one call take turns here, whatever their own keys.
    select * into original from sagadesk.idempotency i where i.key = claim_undo.forward_key for update;
    if original.confirmed_by is not null then
        return next sagadesk.refuse(key, 409, 'AlreadyConfirmed', 'This hold was confirmed, and cannot be cancelled.');
        return;
    elsif original.status not between 200 and 299 then
        -- The call never applied, or its key has expired. Only the caller can know which.
        return next sagadesk.complete(key, 204, '{"sagadesk-nothing-to-undo": "true"}');
    elsif original.undone_by is not null then
        return next sagadesk.complete(key, 204);
    end if;
exception
    when serialization_failure or lock_not_available then
        return next sagadesk.still_running();
end $$;

-- As sagadesk.claim, for a confirm. It returns no row only while the hold stands.
create or replace function sagadesk.claim_confirm(
    key text, forward_key text, request bytea,
    workflow text default null, step text default null, keep_for interval default null
) returns setof sagadesk.reply language plpgsql set lock_timeout = '2s' as $$
declare
    original sagadesk.idempotency;
begin
    if coalesce(octet_length(forward_key), 0) not between 1 and 255 or forward_key = key then
        return next sagadesk.problem(400, 'BadRequest',
            'A confirm needs its own Idempotency-Key, and the key of its hold in Sagadesk-Forward-Key.');
        return;
    end if;
    return query select * from sagadesk.claim(
        key, sha256(convert_to(forward_key, 'UTF8')) || coalesce(request, ''), workflow, step, keep_for);
    if found then
        return;
    end if;
    update sagadesk.idempotency i set confirms = claim_confirm.forward_key where i.key = claim_confirm.key;

    -- A confirm, a cancel and the sweep take turns here.
    select * into original from sagadesk.idempotency i where i.key = claim_confirm.forward_key for update;
    if original.confirmed_by is not null then
        return next sagadesk.complete(key, 204);
    elsif (original.status between 200 and 299 and original.undone_by is null) is not true then
        return next sagadesk.refuse(key, 410, 'HoldGone', 'The hold has lapsed, was cancelled or was never made.');
    end if;
exception
    when serialization_failure or lock_not_available then
        return next sagadesk.still_running();
end $$;

-- Makes the claimed call a hold of this kind. With no length it is never swept.
create or replace function sagadesk.hold(key text, kind text, hold_for interval)
returns void language sql as $$
    update sagadesk.idempotency i
    set hold_kind = kind, held_until = clock_timestamp() + hold_for, expires_at = i.expires_at + coalesce(hold_for, '0')
    where i.key = hold.key
$$;

-- The key of one hold of this kind that has lapsed, or null. Release what it held in the same transaction.
create or replace function sagadesk.take_lapsed(kind text) returns text language sql as $$
    update sagadesk.idempotency set undone_by = '(lapsed)' where key = (
        select key from sagadesk.idempotency
        where hold_kind = kind and held_until < now() and undone_by is null and confirmed_by is null
        limit 1 for update skip locked)
    returning key
$$;

create or replace function sagadesk.refuse(key text, status integer, code text, detail text)
returns sagadesk.reply language plpgsql as $$
declare
    problem constant sagadesk.reply := sagadesk.problem(status, code, detail);
begin
    return sagadesk.complete(key, status, problem.headers, problem.body);
end $$;

-- Ends a claim and returns the reply to send. A success or a refusal is stored; any other reply frees the key.
-- Unless the status is 2xx, first roll the handler's writes back to a savepoint taken after the claim.
create or replace function sagadesk.complete(key text, status integer, headers jsonb default '{}', body bytea default '')
returns sagadesk.reply language plpgsql as $$
declare
    done constant boolean := status between 200 and 299;
    refused boolean;
    undoes text;
    settles text;
begin
    select coalesce(jsonb_object_agg(lower(h.name), h.value), '{}') into headers
    from jsonb_each_text(headers) h (name, value) where lower(h.name) <> 'sagadesk-final';
    body := coalesce(body, '');
    refused := status in (400, 402, 410, 412, 422) or (status = 409 and headers -> 'retry-after' is null);
    if refused then
        headers := headers || '{"sagadesk-final": "true"}';
    end if;

    if done or refused then
        update sagadesk.idempotency i set status = complete.status, headers = complete.headers, body = complete.body
        where i.key = complete.key and i.status is null
        returning i.forward_key, i.confirms into undoes, settles;
    else
        delete from sagadesk.idempotency i where i.key = complete.key and i.status is null;
    end if;
    if not found then
        raise 'key "%" is not claimed by this transaction', key
        using hint = 'Call sagadesk.claim first, in the same transaction, and go on only if it returns no row.';
    end if;

    if done and undoes is not null then
        update sagadesk.idempotency i set undone_by = complete.key where i.key = undoes;
    elsif done and settles is not null then
        update sagadesk.idempotency i set confirmed_by = complete.key where i.key = settles and i.confirmed_by is null;
    end if;
    return (status, headers, body)::sagadesk.reply;
end $$;

-- A claim committed without its reply would answer "still running" until it expired, so that commit fails instead.
create or replace function sagadesk.require_reply() returns trigger language plpgsql as $$
begin
    if exists (select from sagadesk.idempotency i where i.key = new.key and i.status is null) then
        raise 'key "%" was claimed but has no reply', new.key
        using hint = 'Call sagadesk.complete before committing, or roll back.';
    end if;
    return null;
end $$;

if not exists (select from pg_trigger where tgrelid = 'sagadesk.idempotency'::regclass and tgname = 'require_reply') then
    create constraint trigger require_reply after insert on sagadesk.idempotency
    deferrable initially deferred
    for each row when (new.status is null) execute function sagadesk.require_reply();
end if;

-- True the first time that a consumer meets a message. Act on it in the same transaction, and otherwise drop it.
-- A duplicate that arrives meanwhile waits to see whether the first commits.
create or replace function sagadesk.first_delivery(
    consumer text, message_id text, message_key text default null, keep_for interval default null
) returns boolean language plpgsql as $$
begin
    perform sagadesk.require_length('consumer', consumer, 100), sagadesk.require_length('message id', message_id, 1024);
    if strpos(consumer, ':') > 0 then
        raise invalid_parameter_value using message = format('The consumer "%s" has a colon. Name it without one.', consumer);
    end if;
    insert into sagadesk.idempotency (key, fingerprint, status, headers, body, workflow, step, expires_at)
    values (consumer || ':' || message_id, '', 204, '{}', '', left(message_key, 512), consumer,
            now() + coalesce(keep_for, '14 days'))
    on conflict do nothing;
    return found;
end $$;

if to_regclass('sagadesk.outbox') is null then
    create table sagadesk.outbox (
        id           bigint generated by default as identity,
        event_id     uuid not null default gen_random_uuid(),
        topic        text not null,
        key          text not null,
        -- Not jsonb, which would reorder the fields and refuse \u0000.
        payload      json not null,
        created_at   timestamptz not null default clock_timestamp(),
        -- Null while pending.
        published_at timestamptz
    ) partition by range (created_at);
    -- Housekeeping adds a partition for each UTC day. This one takes the days that it did not get to.
    create table sagadesk.outbox_default partition of sagadesk.outbox default;
    create index outbox_key on sagadesk.outbox (key, id);
    create index outbox_pending on sagadesk.outbox (id) where published_at is null;
end if;

-- It gives every partition a replica identity, without which a database that publishes all of its tables refuses to
-- mark a message. On a partitioned table it has to hold created_at.
if not exists (select from pg_constraint where conrelid = 'sagadesk.outbox'::regclass and contype = 'p') then
    alter table sagadesk.outbox add primary key (id, created_at);
    drop index if exists sagadesk.outbox_id;
end if;

create or replace function sagadesk.require_length(what text, value text, max_bytes integer)
returns void language plpgsql as $$
begin
    if coalesce(octet_length(value), 0) not between 1 and max_bytes then
        raise invalid_parameter_value using message = format('The %s %s. Give one of 1 to %s bytes.', what,
            case when value is null then 'is null' when value = '' then 'is empty'
                 else format('has %s bytes', octet_length(value)) end,
            max_bytes);
    end if;
end $$;

-- Adds a message that goes out if this transaction commits, and returns its event id.
create or replace function sagadesk.enqueue(topic text, key text, payload json) returns uuid language plpgsql as $$
declare
    event constant uuid := gen_random_uuid();
begin
    perform sagadesk.require_length('topic', topic, 255), sagadesk.require_length('key', key, 512),
            sagadesk.require_length('payload', payload::text, 1048576);
    -- Writers of one key take turns until they commit, so within a key the order of ids is the order of commits.
    perform pg_advisory_xact_lock(hashtextextended('sagadesk.outbox ' || key, 0));
    insert into sagadesk.outbox (event_id, topic, key, payload) values (event, topic, key, payload);
    return event;
end $$;

create or replace function sagadesk.enqueue(topic text, key text, payload jsonb) returns uuid language sql as $$
    select sagadesk.enqueue(topic, key, payload::json)
$$;

-- A literal or an untyped parameter comes here, since PostgreSQL could not choose between the two above.
create or replace function sagadesk.enqueue(topic text, key text, payload text) returns uuid language plpgsql as $$
begin
    perform sagadesk.require_length('payload', payload, 1048576);
    return sagadesk.enqueue(topic, key, payload::json);
end $$;

end $install$;
