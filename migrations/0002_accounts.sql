create table users (
    name          text primary key,
    role          text not null,
    -- Null for a user who cannot sign in with a password.
    password_hash text,
    disabled_at   timestamptz,
    created_at    timestamptz not null default now()
);
create unique index users_by_folded_name on users (lower(name));

-- Secrets are stored as their SHA-256.
create table sessions (
    hash       bytea primary key,
    user_name  text not null references users on delete cascade,
    expires_at timestamptz not null
);

create table tokens (
    id         bigint generated always as identity primary key,
    hash       bytea not null unique,
    name       text not null,
    role       text not null,
    created_at timestamptz not null default now()
);

create table setup_links (
    hash       bytea primary key,
    expires_at timestamptz not null
);

create table audit (
    id          bigint generated always as identity primary key,
    at          timestamptz not null default now(),
    actor       text not null,
    action      text not null,
    subject     text not null,
    workflow_id uuid,
    reason      text,
    detail      text not null
);
create index audit_by_workflow on audit (workflow_id) where workflow_id is not null;
