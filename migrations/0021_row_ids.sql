-- The id of a team's row, where its workflow has a business key for its own key.
alter table workflows add column row_id text;
create index workflows_by_row_id on workflows (row_id) where row_id is not null;

-- A row had ended before it was first seen, so `ended_at` only says when it was.
alter table workflows add column is_end_unknown boolean not null default false;
