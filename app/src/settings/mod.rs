//! The admin's page: users, tokens, and whether the sources and sinks answer.

mod sinks;
mod sources;
mod tokens;
mod users;

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Role,
    view::{SinkState, Token, User},
};
use serde::{Deserialize, Serialize};
#[cfg(feature = "ssr")]
pub use {
    sinks::test_sink,
    tokens::revoke_token,
    users::{act_on_user, add_user},
};

use crate::{
    components::{Outcome, live_page},
    visit::Failed,
    words::key,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    users: Vec<User>,
    tokens: Vec<Token>,
    sources: Vec<sources::Part>,
    sinks: Vec<SinkState>,
}

#[server(prefix = "/console", endpoint = "settings", input = Json)]
async fn read_settings() -> Result<Settings, Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let (users, tokens) = (desk.accounts.users(&caller).await?, desk.accounts.tokens(&caller).await?);
        Ok(Settings {
            users,
            tokens,
            sources: sources::parts(&desk, &caller).await?,
            sinks: desk.sinks.list(&caller).await?,
        })
    })
    .await
}

#[component]
pub fn SettingsPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_settings(),
        |settings| {
            let users = Memo::new(move |_| settings.read().users.clone());
            let tokens = Memo::new(move |_| settings.read().tokens.clone());
            let sinks = Memo::new(move |_| settings.read().sinks.clone());
            view! {
                <Title text=t!("nav-settings") />
                <header class="heading"><h1>{t!("nav-settings")}</h1></header>
                <Outcome />
                <tokens::NewToken />
                <users::Users users />
                <tokens::Tokens tokens />
                {move || sources::sources(settings.read().sources.clone())}
                {move || sinks::sinks(sinks.get())}
            }
            .into_any()
        },
    )
}

#[component]
fn RoleChoice(roles: &'static [Role], chosen: Role) -> impl IntoView {
    let option = |&role: &Role| view! { <option value=role.to_string() selected={role == chosen}>{t!(key("role", role))}</option> };
    view! { <label>{t!("column-role")}<select name="role">{roles.iter().map(option).collect_view()}</select></label> }
}
