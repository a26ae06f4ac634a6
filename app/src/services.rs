//! The services that flows call, and pausing one through an outage.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Right,
    view::{ServiceAction, ServiceHealth, ServicePause},
};

use crate::{
    clock::moment,
    components::{Empty, Glyph, Icon, Outcome, ReasonDialog, Table, number},
    door::Failed,
    live::{Steady, live, live_page},
    viewer::{href, href_with, parameter, viewer},
    words::key,
};

#[server(prefix = "/console", endpoint = "services", input = Json)]
async fn read_services() -> Result<Vec<ServiceHealth>, Failed> {
    crate::door::through(|engine, caller| async move { engine.services(&caller).await }).await
}

#[component]
pub fn ServicesPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_services(),
        |services| {
            let (name, asked) = (parameter("service"), parameter("do"));
            view! {
                <Title text=t!("nav-services") />
                <header class="heading"><h1>{t!("nav-services")}</h1></header>
                <Outcome />
                <Steady>{move || rows(services.get())}</Steady>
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
        view! {
            <p class="note busy alert">
                <Icon glyph=Glyph::Pause />
                <span>
                    <b>{t!("service-is-paused", service = service)}</b> " "
                    {t!("service-paused-by", actor = actor, time = moment(since), reason = reason)}
                </span>
                <a href=href("/services")>{t!("open")}</a>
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
            <Table columns=&["service", "status", "waiting", "failing", "action"]>{services.into_iter().map(row).collect_view()}</Table>
        </section>
    }
    .into_any()
}

fn row(ServiceHealth { name, waiting, failing, pause }: ServiceHealth) -> impl IntoView {
    let (tone, glyph, state, action) = match (pause, failing) {
        (Some(_), _) => ("busy", Glyph::Pause, t!("service-paused"), ServiceAction::Resume),
        (None, 1..) => ("warn", Glyph::Warning, t!("service-failing"), ServiceAction::Pause),
        (None, _) => ("good", Glyph::Check, t!("service-fine"), ServiceAction::Pause),
    };
    let address =
        viewer().may(Right::Act).then(|| href_with("/services", &[("service", &name), ("do", action.into())]));
    view! {
        <tr>
            <td class="name"><b>{name}</b></td>
            <td><span class=format!("pill {tone}")><Icon glyph />{state}</span></td>
            <td class="figure" data-label=t!("column-waiting")>{number(waiting)}</td>
            <td class="figure" data-label=t!("column-failing")>{number(failing)}</td>
            <td>{address.map(|address| view! { <a class="button small" href=address>{t!(key("service-action", action))} "…"</a> })}</td>
        </tr>
    }
}

fn dialog(name: String, action: ServiceAction) -> impl IntoView {
    let confirm = t!(key("service-action", action));
    let title = format!("{confirm} · {name}");
    view! {
        <ReasonDialog form="service" fields=vec![("service", name), ("action", action.to_string())] title close=href("/services") confirm>
            <p>{t!(key("service-will", action))}</p>
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn act(
    engine: &engine::Engine,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> engine::Result<String> {
    let (action, reason) = (fields.parsed("action")?, fields.text("reason").to_owned());
    engine.act_on_service(caller, fields.text("service"), model::view::ServiceRequest { action, reason }).await?;
    Ok(format!("/services?done={action}_service"))
}
