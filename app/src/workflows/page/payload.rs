//! The payload, as fields.

use leptos::prelude::*;
use model::{access::Right, json::Field};
use serde::{Deserialize, Serialize};

use super::Story;
use crate::{
    components::{CopyButton, Disclosure, Form, Hidden},
    viewer::viewer,
};

/// A JSON document as text that a page can hold: every digit kept, and the size bounded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub fields: Vec<Field>,
    pub has_more_fields: bool,
    /// Absent for a large one.
    pub json: Option<String>,
}

#[cfg(feature = "ssr")]
impl Document {
    const FIELDS: usize = 100;
    const JSON_BYTES: usize = 32 << 10;

    pub fn of(json: &model::json::Json) -> Self {
        let mut fields = json.fields(Self::FIELDS + 1);
        let has_more_fields = fields.len() > Self::FIELDS;
        fields.truncate(Self::FIELDS);
        Self { fields, has_more_fields, json: (json.as_str().len() <= Self::JSON_BYTES).then(|| json.pretty()) }
    }
}

pub fn payload(story: &Story) -> impl IntoView + use<> {
    let Document { fields, has_more_fields, json } = story.payload.clone();
    let is_empty = fields.is_empty();
    let pair = |Field { path, text, .. }: Field| {
        let (id, field) = (story.workflow.id.to_string(), path.to_string());
        let reveal = story.situation.masked.contains(&path).then(|| {
            view! {
                <Form name="reveal" class="inline">
                    <Hidden name="id" value=id />
                    <button class="link" name="field" value=field title=t!("reveal-about")>{t!("reveal")}</button>
                </Form>
            }
        });
        view! { <dt>{path.to_string()}</dt><dd>{text}{reveal}</dd> }
    };
    let raw = json.filter(|_| viewer().may(Right::Act) && !is_empty).map(|json| {
        view! {
            <Disclosure name=format!("{} payload", story.workflow.id) class="more">
                <summary>{t!("raw-json")}</summary>
                <pre tabindex="0">{json.clone()}</pre>
                <CopyButton label=t!("copy") text=json />
            </Disclosure>
        }
    });
    view! {
        <section class="card stack payload">
            <h2>{t!("payload")}</h2>
            <dl class="pairs">{fields.into_iter().map(pair).collect_view()}</dl>
            {is_empty.then(|| view! { <p class="quiet">{t!("payload-empty")}</p> })}
            {has_more_fields.then(|| view! { <p class="quiet">{t!("payload-more")}</p> })}
            {raw}
            {super::erase::erasure(story)}
        </section>
    }
}

#[cfg(feature = "ssr")]
pub async fn reveal(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.workflows.reveal(caller, fields.parsed("id")?, &fields.parsed("field")?).await?;
    Ok(String::new())
}
