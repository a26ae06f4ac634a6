//! What surrounds every page, and which page an address shows.

#[cfg(feature = "ssr")]
mod document;
#[cfg(feature = "hydrate")]
mod hydrate;
mod navigation;
mod top_bar;

use std::sync::Arc;

#[cfg(feature = "ssr")]
pub use document::document;
use leptos::prelude::*;
use leptos_meta::{Title, provide_meta_context};
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    hooks::use_location,
    path,
};
use model::problem::Problem;

use self::{navigation::Navigation, top_bar::TopBar};
use crate::{
    Viewer,
    accounts::{PasswordPage, ProviderRefusal, Setup, SignIn},
    audit::AuditPage,
    bulk::{BulkListPage, BulkPage},
    cases::QueuePage,
    causes::{CausePage, CausesPage},
    components::{Answered, FormSender, ProblemPage, inert},
    dashboard::{CaseHistoryPage, DashboardPage},
    fields::LastForm,
    flows::{FlowPage, FlowsPage},
    forms::submit,
    idempotency::IdempotencyPage,
    live::Live,
    outbox::{MessagePage, OutboxPage, OutboxSourcePage},
    services::{Pauses, ServicesPage},
    settings::SettingsPage,
    viewer::viewer,
    workflows::{ListPage, WorkflowPage},
};

#[component]
pub fn App(viewer: Arc<Viewer>) -> impl IntoView {
    let live = Live::new(viewer.pulse.clone());
    provide_meta_context();
    provide_context(live);
    provide_context(Answered(StoredValue::new(viewer.answer.clone())));
    provide_context(FormSender(|fields| Box::pin(submit(fields))));
    provide_context(viewer.clone());
    #[cfg(feature = "hydrate")]
    Effect::new(move || untrack(|| crate::browser::come_alive(live)));
    view! {
        <Title formatter=|page: String| format!("{} · sagadesk", inert(page)) />
        <Router base=viewer.prefix.clone()>
            <Frame />
        </Router>
    }
}

#[component]
fn Frame() -> impl IntoView {
    let (location, Answered(answered)) = (use_location(), expect_context());
    let last_form = crate::live::live().last_form;
    Effect::watch(
        move || (location.pathname.get(), location.search.get()),
        move |_, _, _| {
            answered.set_value(None);
            last_form.set(LastForm::AsAddressSays);
        },
        false,
    );
    if viewer().user.is_none() {
        return view! { <main class="gate"><Pages /></main> }.into_any();
    }
    view! {
        <a class="skip" href="#page" rel="external">{t!("skip-to-page")}</a>
        <div class="desk">
            <Navigation />
            <TopBar />
            <main id="page" class="stack"><Pauses /><Pages /></main>
        </div>
    }
    .into_any()
}

#[component]
fn Pages() -> impl IntoView {
    view! {
        <FlatRoutes fallback=NotFound>
            <Route path=path!("/sign-in") view=SignIn />
            <Route path=path!("/sign-in/oidc") view=ProviderRefusal />
            <Route path=path!("/sign-in/oidc/back") view=ProviderRefusal />
            <Route path=path!("/setup") view=Setup />
            <Route path=path!("/password") view=PasswordPage />
            <Route path=path!("/workflows") view=ListPage />
            <Route path=path!("/workflows/:id") view=WorkflowPage />
            <Route path=path!("/queue") view=QueuePage />
            <Route path=path!("/causes") view=CausesPage />
            <Route path=path!("/causes/:id") view=CausePage />
            <Route path=path!("/bulk") view=BulkListPage />
            <Route path=path!("/bulk/:id") view=BulkPage />
            <Route path=path!("/services") view=ServicesPage />
            <Route path=path!("/dashboard") view=DashboardPage />
            <Route path=path!("/cases") view=CaseHistoryPage />
            <Route path=path!("/flows") view=FlowsPage />
            <Route path=path!("/flows/:name") view=FlowPage />
            <Route path=path!("/audit") view=AuditPage />
            <Route path=path!("/settings") view=SettingsPage />
            <Route path=path!("/outbox") view=OutboxPage />
            <Route path=path!("/outbox/:source") view=OutboxSourcePage />
            <Route path=path!("/outbox/:source/message") view=MessagePage />
            <Route path=path!("/idempotency") view=IdempotencyPage />
        </FlatRoutes>
    }
}

#[component]
fn NotFound() -> impl IntoView {
    #[cfg(feature = "ssr")]
    if let Some(response) = use_context::<leptos_axum::ResponseOptions>() {
        response.set_status(http::StatusCode::NOT_FOUND);
    }
    view! { <ProblemPage problem=Problem::not_found("such page") /> }
}
