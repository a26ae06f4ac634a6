//! Turns serde's messages into a cause and a remedy.

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known.into_iter().map(|candidate| (strsim::jaro_winkler(&name, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// A serde error message as a cause and a remedy. One of an unknown form is returned as it is.
pub fn reword(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (name, known): (&str, Vec<&str>) = (quoted.next().unwrap_or_default(), quoted.collect());
    let unknown = |what: &str| match nearest(name, known.iter().copied()) {
        Some(meant) => format!("unknown {what} {name:?}.\nDid you mean {meant:?}?"),
        None => format!("unknown {what} {name:?}.\nUse one of: {}.", known.join(", ")),
    };
    if message.starts_with("unknown field") {
        unknown("key")
    } else if message.starts_with("unknown variant") {
        unknown("value")
    } else if message.starts_with("missing field") {
        format!("the key {name:?} is missing.\nAdd it.")
    } else if let Some((found, wanted)) =
        message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected "))
    {
        format!("{} does not fit here.\nWrite {}.", what_was_found(found), in_plain_words(wanted))
    } else {
        message.to_owned()
    }
}

/// Text is not quoted, since it may be a secret from the environment.
fn what_was_found(found: &str) -> &str {
    match found.split_once(": ").map_or("sequence", |(_, value)| value) {
        "sequence" => "a list",
        "map" => "a map",
        "null" | "unit value" => "an empty value",
        value if value.starts_with("string") => "text",
        value => value.split('`').nth(1).unwrap_or(value),
    }
}

fn in_plain_words(wanted: &str) -> &str {
    match wanted {
        "a sequence" => "a list, such as [a, b]",
        "a string" | "path string" => "text, in quotes if it looks like a number",
        "string or map" => "one word",
        "a boolean" => "true or false",
        _ if wanted.starts_with("struct ") || wanted == "a map" => "keys and values, such as { name: value }",
        "u16" | "u32" | "u64" | "usize" | "i32" | "i64" => "a whole number in range",
        _ if wanted.starts_with("a nonzero") => "a whole number above zero",
        _ => wanted,
    }
}
