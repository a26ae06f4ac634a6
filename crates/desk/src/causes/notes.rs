//! Notes on a cause. They belong to no workflow, so erasing one leaves them; their author or an admin removes them.

use model::{
    access::{Caller, Right},
    action::checked_note,
    problem::Problem,
    text::storable,
    view::CauseNote,
};
use store::{NewRecord, Result};

use super::Causes;

impl Causes {
    /// Adds a note. The audit says who did, but does not copy the text, so that removing the note removes it.
    pub async fn add_note(&self, caller: &Caller, id: &str, text: &str) -> Result<CauseNote> {
        caller.require(Right::Act)?;
        let text = checked_note(text)?;
        let id = self.summary(id).await?.id;
        let mut tx = self.pool.begin().await?;
        let insert =
            sqlx::query_as("insert into cause_notes (cause_id, author, text) values ($1, $2, $3) returning id, at");
        let (note, at) = insert.bind(&id).bind(&caller.name).bind(&text).fetch_one(&mut *tx).await?;
        NewRecord::new(caller, "note", format!("cause {id}")).commit_with(tx).await?;
        Ok(CauseNote { id: note, at, author: caller.name.clone(), text, may_remove: true })
    }

    /// Removes one of the caller's own notes. An admin may remove any.
    pub async fn remove_note(&self, caller: &Caller, id: &str, note: i64) -> Result<()> {
        caller.require(Right::Act)?;
        let mut tx = self.pool.begin().await?;
        let remove = sqlx::query("delete from cause_notes where cause_id = $1 and id = $2 and (author = $3 or $4)");
        let remove = remove.bind(storable(id)).bind(note).bind(&caller.name).bind(caller.may(Right::Administer));
        if remove.execute(&mut *tx).await?.rows_affected() == 0 {
            return Err(Problem::not_found(format!("note {note} of yours on this cause")).into());
        }
        NewRecord::new(caller, "remove_note", format!("cause {id}")).commit_with(tx).await
    }

    pub(super) async fn notes_of(&self, caller: &Caller, id: &str) -> Result<Vec<CauseNote>> {
        let query = sqlx::query_as("select id, at, author, text from cause_notes where cause_id = $1 order by id");
        let note = |(id, at, author, text): (_, _, String, _)| CauseNote {
            may_remove: caller.may(Right::Administer) || (caller.may(Right::Act) && author == caller.name),
            text: caller.sight_of(text),
            id,
            at,
            author,
        };
        Ok(query.bind(id).fetch_all(&self.pool).await?.into_iter().map(note).collect())
    }
}
