//! Which page's code carries each form out.

use leptos::{prelude::*, server_fn::codec::Json};
#[cfg(feature = "ssr")]
use model::problem::Problem;

use crate::{Fields, visit::Failed};

/// The forms that change something, other than a cookie.
#[cfg(feature = "ssr")]
#[derive(Clone, Copy, Debug, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FormName {
    Act,
    Case,
    Note,
    Cancel,
    CauseNote,
    Signal,
    Reveal,
    Message,
    ParkedMessages,
    ReleaseKey,
    Approval,
    Bulk,
    CancelBulk,
    Service,
    InboundMessage,
    AddUser,
    User,
    RevokeToken,
    TestSink,
    Erase,
}

/// Carries out a form, and returns the console path to go to, which is empty to stay on the page.
#[cfg(feature = "ssr")]
pub async fn carry_out(
    desk: std::sync::Arc<desk::Desk>,
    caller: model::access::Caller,
    fields: Fields,
) -> store::Result<String> {
    let result = match fields.text("form").parse().map_err(|_| Problem::not_found("such form"))? {
        FormName::Act => crate::workflows::act(&desk, &caller, &fields).await,
        FormName::Case => crate::cases::act(&desk, &caller, &fields).await,
        FormName::Note => crate::workflows::add_note(&desk, &caller, &fields).await,
        FormName::Cancel => crate::workflows::cancel(&desk, &caller, &fields).await,
        FormName::CauseNote => crate::causes::change_note(&desk, &caller, &fields).await,
        FormName::Signal => crate::workflows::send_signal(&desk, &caller, &fields).await,
        FormName::Reveal => crate::workflows::reveal(&desk, &caller, &fields).await,
        FormName::Message => crate::outbox::act(&desk, &caller, &fields).await,
        FormName::ParkedMessages => crate::outbox::act_on_parked(&desk, &caller, &fields).await,
        FormName::ReleaseKey => crate::idempotency::release(&desk, &caller, &fields).await,
        FormName::Approval => crate::workflows::decide(&desk, &caller, &fields).await,
        FormName::Bulk => crate::bulk::begin(&desk, &caller, &fields).await,
        FormName::CancelBulk => crate::bulk::cancel(&desk, &caller, &fields).await,
        FormName::Service => crate::services::act(&desk, &caller, &fields).await,
        FormName::InboundMessage => crate::inbound::act(&desk, &caller, &fields).await,
        FormName::AddUser => crate::settings::add_user(&desk, &caller, &fields).await,
        FormName::User => crate::settings::act_on_user(&desk, &caller, &fields).await,
        FormName::RevokeToken => crate::settings::revoke_token(&desk, &caller, &fields).await,
        FormName::TestSink => crate::settings::test_sink(&desk, &caller, &fields).await,
        FormName::Erase => crate::workflows::erase(&desk, &caller, &fields).await,
    };
    desk.cache.clear();
    result
}

#[server(prefix = "/console", endpoint = "submit", input = Json)]
pub async fn submit(fields: Fields) -> Result<String, Failed> {
    crate::visit::as_caller(|desk, caller| carry_out(desk, caller, fields)).await
}
