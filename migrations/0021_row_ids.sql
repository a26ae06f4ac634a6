-- The id of a team's row, where its workflow has a business key for its own key.
alter table workflows add column row_id text;
create index workflows_by_row_id on workflows (row_id) where row_id is not null;
