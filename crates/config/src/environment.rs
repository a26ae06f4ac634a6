//! `${NAME}` in the configuration. It is replaced after parsing, so a value cannot change the file's structure.

use model::json::{Path, Segment};
use serde_json::Value;

/// Replaces each variable in the value at `path`. An error says where the bad one is.
pub fn expand(value: &mut Value, path: Path) -> Result<(), (Path, String)> {
    match value {
        Value::String(text) => expand_text(text).map(|expanded| *text = expanded).map_err(|message| (path, message)),
        Value::Array(items) => {
            items.iter_mut().enumerate().try_for_each(|(index, item)| expand(item, path.then(Segment::Index(index))))
        }
        Value::Object(members) => {
            members.iter_mut().try_for_each(|(name, member)| expand(member, path.then(Segment::Name(name.clone()))))
        }
        _ => Ok(()),
    }
}

fn expand_text(mut rest: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or("a ${ has no }.\nWrite ${NAME}.")?;
        let unset = |_| format!("the environment variable {name} is not set.\nSet it, or write the value here.");
        expanded += before;
        expanded += &std::env::var(name).map_err(unset)?;
        rest = after;
    }
    Ok(expanded + rest)
}
