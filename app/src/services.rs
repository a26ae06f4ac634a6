//! The services that flows call, and pausing one through an outage.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Right,
    machine::Pause,
    view::{CallCounts, InboundHealth, InboundMessage, Page, ServiceAction, ServiceHealth, ServicePause},
};

use crate::{
    clock::moment,
    components::{Empty, Glyph, Icon, Outcome, ReasonDialog, Steady, Table, live_page, number},
    inbound,
    live::live,
    viewer::{href, href_with, parameter, viewer},
    visit::Failed,
    words::key,
};

#[server(prefix = "/console", endpoint = "services", input = Json)]
async fn read_services() -> Result<(Vec<ServiceHealth>, Vec<InboundHealth>, Page<InboundMessage>), Failed> {
    crate::visit::as_caller(|desk, caller| async move {
        let (services, inbounds) = (desk.services.list(&caller).await?, desk.inbound.list(&caller).await?);
        Ok((services, inbounds, desk.inbound.messages(&caller, None).await?))
    })
    .await
}

#[component]
pub fn ServicesPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_services(),
        |services| {
            let (name, asked, discarded) = (parameter("service"), parameter("do"), parameter("discard"));
            view! {
                <Title text=t!("nav-services") />
                <header class="heading"><h1>{t!("nav-services")}</h1>{switch_for_all()}</header>
                <Outcome />
                <Steady>{move || { let (services, inbounds, kept) = services.get(); view! { {rows(services)} {inbound::sections(inbounds, kept)} } }}</Steady>
                {move || discarded.read().parse().ok().map(inbound::discard_dialog)}
                {move || asked.read().parse().ok().map(|action| dialog(name.get(), action))}
            }
            .into_any()
        },
    )
}

/// On every page, since a pause explains why workflows wait and is easily forgotten.
#[component]
pub fn Pauses() -> impl IntoView {
    let pulse = live().pulse;
    let pauses = Memo::new(move |_| pulse.read().pauses.clone());
    let banner = |ServicePause { service, since, actor, reason }| {
        let is_everything = service == Pause::EVERYTHING;
        let what = if is_everything { t!("all-is-paused") } else { t!("service-is-paused", service = service) };
        let why = match actor.as_str() {
            ServicePause::AFTER_RESTORE => t!("all-paused-by-restore", time = moment(since)),
            _ if reason == model::text::HIDDEN => t!("service-paused-at", actor = actor, time = moment(since)),
            _ => t!("service-paused-by", actor = actor, time = moment(since), reason = reason),
        };
        let link = if is_everything && viewer().may(Right::Act) {
            (dialog_address(Pause::EVERYTHING, ServiceAction::Resume), format!("{}…", t!("service-action-resume")))
        } else {
            (href("/services"), t!("open"))
        };
        view! {
            <p class="note alert" class:warn=is_everything class:busy=!is_everything>
                <Icon glyph=Glyph::Pause />
                <span><b>{what}</b> " " {why}</span>
                <a href=link.0>{link.1}</a>
            </p>
        }
    };
    move || pauses.get().into_iter().map(banner).collect_view()
}

fn rows(services: Vec<ServiceHealth>) -> AnyView {
    if services.is_empty() {
        return view! { <Empty title=t!("services-none") advice=t!("services-none-advice") /> }.into_any();
    }
    view! {
        <section class="card stack">
            <p class="quiet">{t!("services-about")}</p>
            <Table columns=&["service", "status", "recent-calls", "waiting", "failing", "stuck-on-it", "action"]>{services.into_iter().map(row).collect_view()}</Table>
        </section>
    }
    .into_any()
}

fn row(ServiceHealth { name, waiting, failing, stuck, recent, pause }: ServiceHealth) -> impl IntoView {
    let action = if pause.is_some() { ServiceAction::Resume } else { ServiceAction::Pause };
    let CallCounts { succeeded, refused, failed } = recent;
    let (tone, glyph, state) = match (succeeded, refused, failed) {
        _ if pause.is_some() => ("busy", Glyph::Pause, t!("service-paused")),
        (0, _, 1..) => ("bad", Glyph::Cross, t!("service-down")),
        (0, 1.., _) => ("bad", Glyph::Cross, t!("service-refusing")),
        _ if failing > 0 || failed > 0 => ("warn", Glyph::Warning, t!("service-failing")),
        _ if stuck > 0 => ("warn", Glyph::Stop, t!("service-has-stuck")),
        (0, ..) => ("quiet", Glyph::Pending, t!("service-idle")),
        _ => ("good", Glyph::Check, t!("service-fine")),
    };
    let calls = t!("service-calls", succeeded = number(succeeded), refused = number(refused), failed = number(failed));
    let address = viewer().may(Right::Act).then(|| dialog_address(&name, action));
    view! {
        <tr>
            <td class="name"><b>{name}</b></td>
            <td><span class=format!("pill {tone}")><Icon glyph />{state}</span></td>
            <td data-label=t!("column-recent-calls")>{calls}</td>
            <td class="figure" data-label=t!("column-waiting")>{number(waiting)}</td>
            <td class="figure" data-label=t!("column-failing")>{number(failing)}</td>
            <td class="figure" data-label=t!("column-stuck-on-it")>{number(stuck)}</td>
            <td>{address.map(|address| view! { <a class="button small" href=address>{t!(key("service-action", action))} "…"</a> })}</td>
        </tr>
    }
}

fn dialog_address(service: &str, action: ServiceAction) -> String {
    href_with("/services", &[("service", service), ("do", action.into())])
}

/// The button that pauses or resumes all of sagadesk.
fn switch_for_all() -> impl IntoView {
    let pulse = live().pulse;
    let is_paused = Memo::new(move |_| pulse.read().pauses.iter().any(|pause| pause.service == Pause::EVERYTHING));
    move || {
        let action = if is_paused.get() { ServiceAction::Resume } else { ServiceAction::Pause };
        let address = viewer().may(Right::Act).then(|| dialog_address(Pause::EVERYTHING, action))?;
        Some(view! { <a class="button" href=address>{t!(key("all-action", action))} "…"</a> })
    }
}

fn dialog(name: String, action: ServiceAction) -> impl IntoView {
    let confirm = t!(key("service-action", action));
    let (title, will) = match name.as_str() {
        Pause::EVERYTHING => (t!(key("all-action", action)), t!(key("all-will", action))),
        _ => (format!("{confirm} · {name}"), t!(key("service-will", action))),
    };
    view! {
        <ReasonDialog form="service" fields=vec![("service", name), ("action", action.to_string())] title close=href("/services") confirm>
            <p>{will}</p>
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn act(desk: &desk::Desk, caller: &model::access::Caller, fields: &crate::Fields) -> store::Result<String> {
    let (action, reason) = (fields.parsed("action")?, fields.text("reason").to_owned());
    let service = fields.text("service");
    desk.services.act(caller, service, model::view::ServiceRequest { action, reason }).await?;
    Ok(format!("/services?done={action}_{}", if service == Pause::EVERYTHING { "all" } else { "service" }))
}
