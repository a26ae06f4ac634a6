//! The latest bulk actions.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::view::Bulk;

use super::progress::{state, title};
use crate::{
    clock::Moment,
    components::{Empty, Steady, Table, live_page},
    viewer::href,
    visit::Failed,
};

#[server(prefix = "/console", endpoint = "bulk_actions", input = Json)]
async fn read_bulk_actions() -> Result<Vec<Bulk>, Failed> {
    crate::visit::as_caller(|desk, caller| async move { desk.bulk.list(&caller).await }).await
}

#[component]
pub fn BulkListPage() -> impl IntoView {
    live_page(
        Memo::new(|_| ()),
        |()| read_bulk_actions(),
        |all| {
            view! {
                <Title text=t!("bulk-recent") />
                <header class="heading"><h1>{t!("bulk-recent")}</h1></header>
                <Steady>{move || rows(all.get())}</Steady>
            }
            .into_any()
        },
    )
}

fn rows(all: Vec<Bulk>) -> AnyView {
    if all.is_empty() {
        return view! { <Empty title=t!("bulk-none") advice=t!("bulk-none-advice") /> }.into_any();
    }
    let row = |bulk: Bulk| {
        view! {
            <tr>
                <td class="name"><a href=href(&format!("/bulk/{}", bulk.id))>{title(&bulk)}</a></td>
                <td>{state(&bulk)}</td>
                <td><Moment at=bulk.created_at /></td>
                <td>{bulk.actor}</td>
                <td>{bulk.reason}</td>
            </tr>
        }
    };
    view! {
        <section class="card">
            <Table columns=&["action", "status", "started", "who", "reason"]>{all.into_iter().map(row).collect_view()}</Table>
        </section>
    }
    .into_any()
}
