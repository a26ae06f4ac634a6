//! The console's text, in the viewer's language.

pub use ::words::key;
use model::text::Text;

use crate::viewer::viewer;

/// The text for a key in the viewer's language: `t!("queue-more", count = 6)`.
macro_rules! t {
    ($key:expr) => {
        $crate::viewer::viewer().language.say(&$key, None)
    };
    ($key:expr, $($name:ident = $value:expr),+ $(,)?) => {{
        let mut arguments = fluent_bundle::FluentArgs::new();
        $(arguments.set(stringify!($name), $value);)+
        $crate::viewer::viewer().language.say(&$key, Some(&arguments))
    }};
}

/// A flow's own words, in the viewer's language.
pub fn own(text: &Text) -> String {
    viewer().language.own(text)
}

#[cfg(test)]
mod tests;
