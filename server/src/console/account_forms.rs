//! The forms that set a cookie: signing in and out, changing one's password, and the viewer's language and theme.

use app::{Fields, Language, Theme, Visit};
use axum::http::HeaderMap;
use axum_extra::extract::cookie::Cookie;
use model::access::Role;

use super::{Console, cookies};

/// The cookie that the form sets, or `None` if it is not one of these forms.
pub async fn carry_out(
    console: &Console,
    visit: &Visit,
    headers: &HeaderMap,
    fields: &Fields,
) -> engine::Result<Option<Cookie<'static>>> {
    let accounts = &console.engine.accounts;
    let (name, password) = (fields.text("name"), fields.text("password"));
    let (cookie, value) = match fields.text("form") {
        "sign_in" => (cookies::SESSION, accounts.sign_in(name, password).await?),
        "setup" => (cookies::SESSION, accounts.set_up(fields.text("secret"), name, password).await?),
        "demo" if console.is_demo && fields.parsed("role") != Ok(Role::Service) => {
            (cookies::SESSION, accounts.sign_in_to_demo(fields.parsed("role")?).await?)
        }
        "password" => {
            (cookies::SESSION, accounts.change_password(&visit.caller()?, fields.text("old_password"), password).await?)
        }
        "sign_out" => {
            accounts.sign_out(&cookies::read(headers, cookies::SESSION).unwrap_or_default()).await?;
            (cookies::SESSION, String::new())
        }
        "language" => (cookies::LANGUAGE, fields.parsed::<Language>("language")?.code().to_owned()),
        "theme" => (cookies::THEME, <&str>::from(fields.parsed::<Theme>("theme")?).to_owned()),
        _ => return Ok(None),
    };
    Ok(Some(cookies::make(&console.engine.config, cookie, value)))
}
