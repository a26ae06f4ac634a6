//! `${NAME}` and `${file:PATH}` in the configuration. They are replaced after parsing, so a value cannot change the file's structure.

use model::json::{Path, Segment};
use serde_json::Value;

/// Replaces each variable in the value at `path`. An error says where the bad one is.
pub fn expand(value: &mut Value, path: Path, folder: &std::path::Path) -> Result<(), (Path, String)> {
    match value {
        Value::String(text) => {
            expand_text(text, folder).map(|expanded| *text = expanded).map_err(|message| (path, message))
        }
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| expand(item, path.then(Segment::Index(index)), folder)),
        Value::Object(members) => members
            .iter_mut()
            .try_for_each(|(name, member)| expand(member, path.then(Segment::Name(name.clone())), folder)),
        _ => Ok(()),
    }
}

fn expand_text(mut rest: &str, folder: &std::path::Path) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or("a ${ has no }.\nWrite ${NAME}.")?;
        let unset = |_| format!("the environment variable {name} is not set.\nSet it, or write the value here.");
        expanded += before;
        expanded += &match name.strip_prefix("file:") {
            Some(file) => secret_in(&folder.join(file))?,
            None => std::env::var(name).map_err(unset)?,
        };
        rest = after;
    }
    Ok(expanded + rest)
}

/// Editors and `echo` end a file with a line break, which is no part of the secret.
fn secret_in(file: &std::path::Path) -> Result<String, String> {
    let text = String::from_utf8(crate::read(file).map_err(|error| error.to_string())?);
    let text = text.map_err(|_| format!("{} is not UTF-8 text.\nSave it as that.", file.display()))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
