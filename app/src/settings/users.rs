//! Adding users, and changing what they may do.

use leptos::prelude::*;
use model::{
    access::Role,
    view::{User, UserAction},
};
use strum::VariantArray;

use super::RoleChoice;
use crate::{
    accounts::NewPassword,
    clock::Moment,
    components::{Form, ReasonDialog, Table, typed},
    viewer::{href, href_with, parameter},
    words::key,
};

const ROLES: &[Role] = &[Role::Support, Role::Operator, Role::Manager, Role::Admin];

#[component]
pub fn Users(users: Memo<Vec<User>>) -> impl IntoView {
    let (name, asked) = (parameter("user"), parameter("do"));
    let open_dialog = move || {
        let (name, action) = (name.get(), asked.read().parse().ok()?);
        Some(dialog(users.get_untracked().into_iter().find(|user| user.name == name)?, action))
    };
    view! {
        <section class="card stack" aria-label=t!("settings-users")>
            <h2>{t!("settings-users")}</h2>
            <Table columns=&["name", "role", "added", "action"]>{move || users.get().into_iter().map(row).collect_view()}</Table>
            <Form name="add_user" class="inline-fields">
                <label>{t!("field-name")}<input name="name" value=typed("name") required autocomplete="off" /></label>
                <RoleChoice roles=ROLES chosen=Role::Support />
                <NewPassword />
                <button class="button">{t!("user-add")}</button>
            </Form>
        </section>
        {open_dialog}
    }
}

fn row(User { name, role, is_disabled, is_external, created_at }: User) -> impl IntoView {
    let applies = |action: &&UserAction| match action {
        UserAction::SetRole | UserAction::SetPassword => !is_external && !is_disabled,
        UserAction::Disable => !is_disabled,
        UserAction::Enable => is_disabled,
    };
    let control = |&action: &UserAction| {
        let address = href_with("/settings", &[("user", &name), ("do", action.into())]);
        view! { <a class="button small" href=address data-noscroll>{t!(key("user-action", action))} "…"</a> }
    };
    let controls = UserAction::VARIANTS.iter().filter(applies).map(control).collect_view();
    view! {
        <tr>
            <td class="name">
                <b>{name}</b> " "
                {is_external.then(|| view! { <span class="pill quiet">{t!("user-external")}</span> })} " "
                {is_disabled.then(|| view! { <span class="pill bad">{t!("user-disabled")}</span> })}
            </td>
            <td>{t!(key("role", role))}</td>
            <td><Moment at=created_at /></td>
            <td><div class="actions">{controls}</div></td>
        </tr>
    }
}

fn dialog(User { name, role, .. }: User, action: UserAction) -> impl IntoView {
    let confirm = t!(key("user-action", action));
    let (title, fields) = (format!("{confirm} · {name}"), vec![("user", name), ("action", action.to_string())]);
    view! {
        <ReasonDialog form="user" fields title close=href("/settings") confirm is_grave={action == UserAction::Disable}>
            <p>{t!(key("user-will", action))}</p>
            {(action == UserAction::SetRole).then(|| view! { <RoleChoice roles=ROLES chosen=role /> })}
            {(action == UserAction::SetPassword).then(|| view! { <NewPassword /> })}
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn add_user(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.accounts.add_user(caller, fields.text("name"), fields.parsed("role")?, fields.text("password")).await?;
    Ok(String::new())
}

#[cfg(feature = "ssr")]
pub async fn act_on_user(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    let request = model::view::UserRequest {
        action: fields.parsed("action")?,
        reason: fields.text("reason").to_owned(),
        role: fields.parsed("role").ok(),
        password: fields.find("password").map(str::to_owned),
    };
    desk.accounts.act_on_user(caller, fields.text("user"), request).await?;
    Ok("/settings?done=user".to_owned())
}
