//! The forms that set a cookie: signing in and out, changing one's password, and the viewer's language and theme.

use app::{Fields, Language, Theme, Visit};
use axum::http::HeaderMap;
use axum_extra::extract::cookie::Cookie;
use model::{
    access::Role,
    problem::{Problem, ProblemKind},
};

use super::{Console, cookies};

/// The cookies that the form sets, or `None` if it is not one of these forms.
pub async fn carry_out(
    console: &Console,
    visit: &Visit,
    headers: &HeaderMap,
    fields: &Fields,
) -> store::Result<Option<Vec<Cookie<'static>>>> {
    let (accounts, config) = (&console.engine.desk.accounts, &console.engine.desk.config);
    let (form, name, password) = (fields.text("form"), fields.text("name"), fields.text("password"));
    let browser = cookies::read(headers, cookies::BROWSER);
    let takes_password = matches!(form, "sign_in" | "setup" | "password");
    if takes_password {
        check_password_form(config.takes_passwords(), fields)?;
    }
    let (cookie, value) = match form {
        "sign_in" => (cookies::SESSION, accounts.sign_in_from(browser.as_deref(), name, password).await?),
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
    let mut set = vec![cookies::make(config, headers, cookie, value.clone())];
    if takes_password {
        let known = accounts.remember_browser(browser.as_deref(), &value).await?;
        set.push(cookies::make(config, headers, cookies::BROWSER, known));
    }
    Ok(Some(set))
}

fn check_password_form(are_passwords_on: bool, fields: &Fields) -> Result<(), Problem> {
    if !are_passwords_on {
        return Err(Problem::new(
            ProblemKind::SignInRefused,
            "Passwords are turned off. Sign in through the provider.",
        ));
    }
    if fields.find("password_again").is_some_and(|again| again != fields.text("password")) {
        return Err(Problem::new(ProblemKind::InvalidValue, "The two passwords differ.").about("password"));
    }
    Ok(())
}
