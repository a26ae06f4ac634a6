-- A retired flow takes no more starts.
alter table flows add is_retired boolean not null default false;
