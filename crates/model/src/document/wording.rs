//! Turns serde's messages into a cause and a remedy.

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known.into_iter().map(|candidate| (strsim::jaro_winkler(&name, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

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
    } else if let Some((found, wanted)) = message.split_once(": ").and_then(|(_, rest)| rest.rsplit_once(", expected "))
    {
        let found = found.replace("sequence", "list").replace("unit value", "nothing");
        format!("{found} does not fit here.\nWrite {}.", in_plain_words(wanted))
    } else {
        message.to_owned()
    }
}

fn in_plain_words(wanted: &str) -> &str {
    match wanted {
        "a sequence" => "a list, such as [a, b]",
        "a string" => "text, in quotes if it looks like a number",
        "a boolean" => "true or false",
        _ if wanted.starts_with("struct ") || wanted == "a map" => "keys and values, such as { name: value }",
        "u16" | "u32" | "u64" | "usize" | "i32" | "i64" => "a whole number in range",
        _ if wanted.starts_with("a nonzero") => "a whole number above zero",
        _ => wanted,
    }
}
