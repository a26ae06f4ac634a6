//! Proving, before we rely on it, that our role sees all of a table and may write what we will write.

use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::types::Oid};
use store::{Error, Result};

use super::table::Table;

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
    fn remedy(&self, command: &str) -> Option<String> {
        let (_, table, role) = self.0.iter().find(|(narrowed, ..)| narrowed == command)?;
        Some(format!(
            "Give the role {role} BYPASSRLS, or run: create policy sagadesk_{command} on {table} for {command} to {role} using (true);"
        ))
    }
}

impl Table {
    /// Fails if row security may hide any row from our role.
    pub fn check_nothing_is_hidden(&self) -> Result<()> {
        match self.policies.remedy("select") {
            Some(remedy) => Err(self.unfit(format!("has row security, which may hide rows from sagadesk. {remedy}"))),
            None => Ok(()),
        }
    }

    /// Why housekeeping could not delete the rows that meet this condition. It locks them first, as an update would.
    pub async fn why_not_delete(&self, condition: &str, connection: &mut PgConnection) -> Result<Option<String>> {
        if let Some(why) = self.why_not(&format!("delete from {self} where {condition}"), connection).await? {
            return Ok(Some(why));
        }
        self.why_not_run("update", &format!("select from {self} where {condition} for update"), connection).await
    }

    /// Why an `update` or a `delete` of this table would fail or pass rows over, if it would. PostgreSQL plans the
    /// statement, which checks rights, generated columns and replica identity, and does not run it.
    pub async fn why_not(&self, statement: &str, connection: &mut PgConnection) -> Result<Option<String>> {
        self.why_not_run(statement.split(' ').next().unwrap_or_default(), statement, connection).await
    }

    async fn why_not_run(
        &self,
        command: &str,
        statement: &str,
        connection: &mut PgConnection,
    ) -> Result<Option<String>> {
        if let Some(remedy) = self.policies.remedy(command) {
            let fault = format!("has row security, which may keep sagadesk's {command} from changing a row. {remedy}");
            return Ok(Some(self.sentence(&fault)));
        }
        let mut savepoint = connection.begin().await?;
        let planned = sqlx::query(AssertSqlSafe(format!("explain {statement}"))).execute(&mut *savepoint).await;
        let Err(error) = planned.map_err(Error::from) else { return Ok(savepoint.commit().await.map(|()| None)?) };
        let Some(refusal) = error.refusal() else { return Err(error) };
        savepoint.rollback().await?;
        let remedy = match refusal.code() {
            INSUFFICIENT_PRIVILEGE => "Grant it to sagadesk's role; `sagadesk attach` lists the grants.",
            _ => refusal.hint().unwrap_or("Correct the table, or its `columns`."),
        };
        Ok(Some(self.sentence(&format!("does not take sagadesk's {command}: {}. {remedy}", refusal.message()))))
    }
}

const INSUFFICIENT_PRIVILEGE: &str = "42501";
