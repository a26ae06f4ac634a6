//! Creating and revoking the tokens that programs use.

use leptos::prelude::*;
use model::{access::Role, view::Token};
use strum::VariantArray;

use super::RoleChoice;
use crate::{
    clock::{Moment, moment, now},
    components::{CopyButton, Hidden, PlainForm, ReasonDialog, Table, answer, typed},
    fields::Answer,
    viewer::{href, href_with, parameter, viewer},
    words::key,
};

#[component]
pub fn NewToken() -> impl IntoView {
    let Answer::Token(token) = answer()? else { return None };
    Some(view! {
        <div class="note good stack" role="status">
            <p>{t!("token-once")}</p>
            <p><code>{token.clone()}</code> " " <CopyButton label=t!("copy") text=token /></p>
        </div>
    })
}

#[component]
pub fn Tokens(tokens: Memo<Vec<Token>>) -> impl IntoView {
    let asked = parameter("revoke");
    let open_dialog = move || {
        let id = asked.get();
        let token = tokens.get_untracked().into_iter().find(|token| token.id.to_string() == id)?;
        let title = format!("{} · {}", t!("token-revoke"), token.name);
        Some(view! {
            <ReasonDialog form="revoke_token" fields=vec![("id", id)] title close=href("/settings") confirm=t!("token-revoke") is_grave=true>
                <p>{t!("token-will-revoke")}</p>
            </ReasonDialog>
        })
    };
    let rows = move || {
        match tokens.get() {
        none if none.is_empty() => view! { <p class="quiet">{t!("tokens-none")}</p> }.into_any(),
        all => view! { <Table columns=&["name", "role", "made-by", "added", "expires", "action"]>{all.into_iter().map(row).collect_view()}</Table> }.into_any(),
    }
    };
    view! {
        <section class="card stack" aria-label=t!("settings-tokens")>
            <h2>{t!("settings-tokens")}</h2>
            {rows}
            <PlainForm name="token" class="inline-fields">
                <label>{t!("field-name")}<input name="name" value=typed("name") required autocomplete="off" /></label>
                <RoleChoice roles=Role::VARIANTS chosen=Role::Service />
                <label>{t!("token-flows")}<input name="flows" value=typed("flows") autocomplete="off" /></label>
                <label>{t!("column-expires")}<select name="expires">{["", "30d", "90d", "365d"].map(lifetime)}</select></label>
                <Hidden name="shown_at" value=viewer().pulse.now.to_rfc3339() />
                <button class="button">{t!("token-create")}</button>
            </PlainForm>
        </section>
        {open_dialog}
    }
}

fn lifetime(span: &'static str) -> impl IntoView {
    let label = if span.is_empty() { t!("token-never") } else { t!("token-days", days = span.trim_end_matches('d')) };
    view! { <option value=span>{label}</option> }
}

fn row(Token { id, name, role, created_at, made_by, flows, expires_at }: Token) -> impl IntoView {
    let address = href_with("/settings", &[("revoke", &id.to_string())]);
    view! {
        <tr>
            <td class="name"><b>{name}</b></td>
            <td>{t!(key("role", role))} " " <span class="quiet">{flows.join(", ")}</span></td>
            <td data-label=t!("column-made-by")>{made_by}</td>
            <td><Moment at=created_at /></td>
            <td data-label=t!("column-expires")>{move || match expires_at {
                None => t!("token-never"),
                Some(at) if at <= now() => t!("token-expired"),
                Some(at) => moment(at),
            }}</td>
            <td><a class="button small" href=address data-noscroll>{t!("token-revoke")} "…"</a></td>
        </tr>
    }
}

#[cfg(feature = "ssr")]
pub async fn revoke_token(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.accounts.revoke_token(caller, fields.parsed("id")?, fields.text("reason")).await?;
    Ok("/settings?done=revoke".to_owned())
}
