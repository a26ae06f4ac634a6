//! The tables that every workflow passes through.

use crate::harness::{CONFIG, Database, Node, Service};

const CHURN: &str = "
    begin;
    insert into open_workflows (id, fence, state) select gen_random_uuid(), 0, '{}' from generate_series(1, 6000);
    insert into tallies select now(), 'sagadesk', 'order', 'started', 1 from generate_series(1, 6000);
    rollback;
    select pg_stat_force_next_flush()";

#[tokio::test]
async fn a_node_frees_dead_rows_without_autovacuum_also_when_it_is_set_up_for_a_pooler() {
    for kept_statements in [100, 0] {
        let (database, service) = (Database::create().await, Service::start().await);
        for table in ["open_workflows", "tallies"] {
            database.execute(&format!("alter table {table} set (autovacuum_enabled = false)")).await;
        }
        let _node =
            Node::launch(database.options().statement_cache_capacity(kept_statements), service.config(CONFIG)).await;

        database.execute(CHURN).await;

        database.until_some_row("select from pg_stat_user_tables where vacuum_count > 0 having count(*) = 2").await;
        let vacuumed = "select count(*) from pg_stat_user_tables where vacuum_count > 0 and relname in ('open_workflows', 'tallies')";
        assert_eq!(database.count(vacuumed).await, 2);
    }
}
