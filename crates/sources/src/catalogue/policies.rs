//! PostgreSQL's row security, which may keep our role from some of a table's rows.

use sqlx::{PgConnection, postgres::types::Oid};
use store::Result;

/// Each command that row security may keep from some rows, the table whose policies do it, and the role that it binds.
#[derive(Clone, Default)]
pub(super) struct Policies(Vec<(String, String, String)>);

/// A view reads its tables as its owner, unless it is marked otherwise. Only a policy that is plainly `true` is known
/// to pass every row.
const NARROWED: &str = "
    with recursive beneath(id, reader) as (
        select $1::oid, (select oid from pg_roles where rolname = current_user)
        union
        select refobjid, case when exists (select from pg_options_to_table(reloptions) where option_name = 'security_invoker' and option_value::bool)
                              then (select oid from pg_roles where rolname = current_user) else relowner end
        from beneath join pg_class c on c.oid = id and relkind = 'v' join pg_rewrite r on ev_class = c.oid
        join pg_depend on classid = 'pg_rewrite'::regclass and objid = r.oid and refclassid = 'pg_class'::regclass and refobjid <> c.oid)
    select command, c.oid::regclass::text, reader::regrole::text
    from beneath join pg_class c on c.oid = id join pg_roles r on r.oid = reader,
         (values ('select', 'r'), ('update', 'w'), ('delete', 'd')) as commands(command, letter)
    where relrowsecurity and not rolsuper and not rolbypassrls
      and (relforcerowsecurity or not pg_has_role(reader, relowner, 'usage'))
      and (select bool_or(polpermissive and passes) and bool_and(polpermissive or passes)
           from pg_policy, lateral (
               select coalesce(pg_get_expr(polqual, polrelid) = 'true', not polpermissive)
                  and (letter <> 'w' or coalesce(pg_get_expr(polwithcheck, polrelid), 'true') = 'true')) as policy(passes)
           where polrelid = c.oid and polcmd::text in ('*', letter)
             and exists (select from unnest(polroles) as given where case given when 0 then true else pg_has_role(reader, given, 'usage') end)
          ) is not true";

impl Policies {
    /// Those of this table, or of the tables beneath this view.
    pub async fn read(table: Oid, connection: &mut PgConnection) -> Result<Self> {
        Ok(Self(sqlx::query_as(NARROWED).bind(table).fetch_all(connection).await?))
    }

    /// What to run so that this command reaches every row, if it may not now.
    pub fn remedy(&self, command: &str) -> Option<String> {
        let (_, table, role) = self.0.iter().find(|(narrowed, ..)| narrowed == command)?;
        Some(format!(
            "Give the role {role} BYPASSRLS, or run: create policy sagadesk_{command} on {table} for {command} to {role} using (true);"
        ))
    }
}
