//! A request's body, as JSON or as a form.

use hyper::body::Bytes;
use model::json::Json;
use url::form_urlencoded::Serializer;

/// The JSON's own bytes, without a copy.
pub fn json_body(json: Json) -> Bytes {
    struct Owner(Json);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.as_str().as_bytes()
        }
    }
    Bytes::from_owner(Owner(json))
}

/// An object as a form, with what is nested in brackets: `items[0][price]=p`. Null is the empty string, and an empty
/// list or object is left out. `None` if it is no object.
pub fn form_body(json: &Json) -> Option<Bytes> {
    let mut form = Serializer::new(String::new());
    for (name, value) in json.object()?.iter() {
        append(&mut form, name, value);
    }
    Some(form.finish().into())
}

fn append(form: &mut Serializer<String>, name: &str, value: &Json) {
    if let Some(members) = value.object() {
        members.iter().for_each(|(member, value)| append(form, &format!("{name}[{member}]"), value));
    } else if let Some(items) = value.items() {
        items.iter().enumerate().for_each(|(index, item)| append(form, &format!("{name}[{index}]"), item));
    } else {
        form.append_pair(name, &value.scalar_text().unwrap_or_default());
    }
}
