//! Prepared transactions that linger in a source.

use model::{access::Role, view::CaseFilter};
use sqlx::ConnectOptions;

use crate::harness::{CONFIG, Database, Rig, caller, eventually, flow};

#[tokio::test]
async fn a_prepared_transaction_that_lingers_has_a_case_until_it_is_finished() {
    let (theirs, gid) = (Database::create().await, uuid::Uuid::new_v4());
    theirs.execute(&format!("begin; create table t (); prepare transaction '{gid}'")).await;
    let url = theirs.options().to_url_lossy();
    let config = format!("{CONFIG}sources: {{ bank: {{ postgres: '{url}' }} }}\nalerts: {{ oldest_prepared: 1ms }}");
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;

    let queue =
        async || rig.engine.desk.cases.queue(&caller(Role::Operator), &CaseFilter::default()).await.unwrap().groups;
    let group = eventually(async || queue().await.pop().ok_or("no case".to_owned())).await;
    theirs.execute(&format!("rollback prepared '{gid}'")).await;

    assert_eq!(
        (&*group.id, group.rows[0].transaction.as_ref().unwrap().gid.clone()),
        ("prepared-bank", gid.to_string())
    );
    rig.database.until_some_row("select from cases where closed_at is not null").await;
    assert_eq!(rig.engine.desk.watches.prepared_transactions(&caller(Role::Support)).await.unwrap(), []);
}
