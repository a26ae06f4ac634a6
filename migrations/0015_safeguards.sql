alter table alerts add blocker text;

-- A name that was typed may be a password in the wrong field.
create function tried_name(name text) returns bytea language sql stable return sha256(convert_to(lower(name), 'UTF8'));

create table password_tries (
    name  bytea primary key,
    tries integer not null,
    until timestamptz not null
);
create index password_tries_by_end on password_tries (until);

-- The one change that a record allows is to lose its words, once a later record says who erased its workflow.
create function guard_audit() returns trigger language plpgsql as $$
begin
    if tg_op = 'UPDATE' then
        if (new.id, new.at, new.actor, new.action, new.subject, new.workflow_id, new.detail)
             = (old.id, old.at, old.actor, old.action, old.subject, old.workflow_id, '{}')
           and new.reason is null and old.action <> 'erase'
           and exists (select from audit where workflow_id = old.workflow_id and action = 'erase' and id > old.id)
        then
            return new;
        end if;
    end if;
    raise insufficient_privilege using message = 'The audit record is append-only.';
end $$;

create trigger guard_rows before update or delete on audit for each row execute function guard_audit();
create trigger guard_table before truncate on audit execute function guard_audit();
