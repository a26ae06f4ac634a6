//! Proving, before we rely on it, that our role sees all of a table and may write what we will write.

use sqlx::{error::DatabaseError, mysql::MySqlDatabaseError, postgres::PgDatabaseError};
use store::Result;

use super::table::Table;
use crate::database::{Db, Dialect, refusal};

impl Table {
    /// Fails if row security may hide any row from our role.
    pub fn check_nothing_is_hidden(&self) -> Result<()> {
        match self.policies.remedy("select") {
            Some(remedy) => Err(self.unfit(format!("has row security, which may hide rows from sagadesk. {remedy}"))),
            None => Ok(()),
        }
    }

    /// Why housekeeping could not delete the rows that meet this condition. It locks them first, as an update would.
    pub async fn why_not_delete(&self, condition: &str, db: &mut Db) -> Result<Option<String>> {
        if self.dialect == Dialect::MySql && self.primary_key.is_empty() {
            return Ok(Some(self.sentence("has no primary key, by which sagadesk would delete its rows. Add one.")));
        }
        match self.why_not(&format!("delete from {self} where {condition}"), db).await? {
            None => self.why_not_lock(condition, db).await,
            why => Ok(why),
        }
    }

    /// Why the rows that meet this condition could not be locked.
    pub async fn why_not_lock(&self, condition: &str, db: &mut Db) -> Result<Option<String>> {
        let select = format!("select 1 from {self} where {condition}");
        self.why_not_run("update", format!("{} for update", self.tried(&select)), db).await
    }

    /// Why an `update` or a `delete` of this table would fail or pass rows over, if it would.
    pub async fn why_not(&self, statement: &str, db: &mut Db) -> Result<Option<String>> {
        self.why_not_run(statement.split(' ').next().unwrap_or_default(), self.tried(statement), db).await
    }

    /// The statement in a form that checks rights, generated columns and what replication needs, and reaches no row.
    fn tried(&self, statement: &str) -> String {
        match self.dialect {
            Dialect::Postgres => format!("explain {statement}"),
            Dialect::MySql => format!("{statement} limit 0"),
        }
    }

    async fn why_not_run(&self, command: &str, statement: String, db: &mut Db) -> Result<Option<String>> {
        if let Some(remedy) = self.policies.remedy(command) {
            let fault = format!("has row security, which may keep sagadesk's {command} from changing a row. {remedy}");
            return Ok(Some(self.sentence(&fault)));
        }
        if let Some(engine) = &self.engine_without_transactions {
            let fault = format!("is kept in {engine}, which cannot take a change back. Change its engine to InnoDB.");
            return Ok(Some(self.sentence(&fault)));
        }
        let Err(error) = db.attempt(statement).await else { return Ok(None) };
        let Some(refusal) = refusal(&error) else { return Err(error) };
        Ok(Some(self.sentence(&format!(
            "does not take sagadesk's {command}: {}. {}",
            refusal.message(),
            remedy(refusal)
        ))))
    }
}

fn remedy(refusal: &dyn DatabaseError) -> &str {
    let number = refusal.try_downcast_ref().map(MySqlDatabaseError::number);
    if refusal.code().as_deref() == Some("42501") || matches!(number, Some(1142 | 1143)) {
        return "Grant it to sagadesk's role; `sagadesk attach` lists the grants.";
    }
    if number == Some(1665) {
        return "Set the server's binlog_format to ROW or MIXED.";
    }
    refusal.try_downcast_ref().and_then(PgDatabaseError::hint).unwrap_or("Correct the table, or its `columns`.")
}
