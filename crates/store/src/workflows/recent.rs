//! The latest entries of a workflow that is going well. They are kept on its own row, which is written anyway, rather
//! than as a row each in the timeline. This is a stored format.

use model::{
    erasure::Erase,
    machine::{Detail, Edit, Entry, EntryKind, Record},
    time::Time,
};

use crate::Result;

/// With a usual state and payload, a row then stays under the size at which PostgreSQL compresses it.
const BYTES: usize = 1200;

type Line = (u32, i64, EntryKind, Option<String>, Option<String>, Detail, Option<Edit>);

/// `recent` with these records added; or none if they must all move to the timeline, where queries look for the other kinds.
pub fn with(recent: &str, revision: u32, records: &[Record]) -> Result<Option<String>> {
    let mut text = String::with_capacity(recent.len() + 192 * records.len()) + recent;
    for record in records {
        if !matches!(
            record.entry.kind,
            EntryKind::Started | EntryKind::Done | EntryKind::Confirming | EntryKind::Completed
        ) {
            return Ok(None);
        }
        append(&mut text, revision, record)?;
    }
    Ok(Some(text).filter(|text| text.len() <= BYTES))
}

/// The same entries without their personal data.
pub fn erased(recent: &str) -> Result<String> {
    let mut text = String::new();
    for (revision, mut record) in read(recent)? {
        record.entry.detail.erase();
        record.edit.iter_mut().for_each(Erase::erase);
        append(&mut text, revision, &record)?;
    }
    Ok(text)
}

fn append(text: &mut String, revision: u32, Record { entry, edit }: &Record) -> Result<()> {
    let Entry { at, kind, step, actor, detail } = entry;
    *text += &serde_json::to_string(&(revision, at.timestamp_millis(), kind, step, actor, detail, edit))?;
    text.push('\n');
    Ok(())
}

/// Each record with its revision.
pub fn read(recent: &str) -> Result<Vec<(u32, Record)>> {
    let record = |line: serde_json::Result<Line>| {
        let (revision, at, kind, step, actor, detail, edit) = line?;
        let at = Time::from_timestamp_millis(at).unwrap_or_default();
        Ok((revision, Record { entry: Entry { at, kind, step, actor, detail }, edit }))
    };
    serde_json::Deserializer::from_str(recent).into_iter().map(record).collect()
}
