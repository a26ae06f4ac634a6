//! Watching a large saga table on MariaDB, under the configuration and the index that `attach` prints.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use sqlx::{AssertSqlSafe, MySqlPool, Row};

use crate::{Options, percentile, progress, site::Site};

const DATABASE: &str = "sagadesk_bench";
const OPEN: u64 = 1000;
const CHANGES: u64 = 10;
const WINDOW: Duration = Duration::from_secs(30);

pub async fn watching(options: &Options, finished: u64) -> Result<()> {
    let server = std::env::var("MYSQL_URL").context("MYSQL_URL should name a MariaDB server")?;
    let (pool, url) =
        (MySqlPool::connect(&server).await?, format!("{}/{DATABASE}", server.rsplit_once('/').context("MYSQL_URL")?.0));
    let execute = async |statements: String| sqlx::raw_sql(AssertSqlSafe(statements)).execute(&pool).await;
    let (_bar, every) = (progress("Filling the table", 1), (finished + OPEN) / OPEN);
    execute(format!(
        "drop database if exists {DATABASE}; create database {DATABASE};
         create table {DATABASE}.order_saga (
             id bigint primary key, status varchar(20) not null, current_step varchar(20), payload json, created_at timestamp not null);
         insert into {DATABASE}.order_saga
         select seq, if(seq % {every} = 0, 'RUNNING', if(seq % 50 = 1, 'COMPENSATED', 'COMPLETED')), 'pay', json_object('total', seq), now()
         from {DATABASE}.seq_1_to_{}",
        finished + OPEN
    ))
    .await?;
    let attached = Command::new(&options.binary).args(["attach", &url]).output()?;
    ensure!(attached.status.success(), "attach failed: {}", String::from_utf8_lossy(&attached.stderr));
    let proposal = String::from_utf8(attached.stdout)?;
    let index =
        proposal.lines().find_map(|line| line.strip_prefix("#   alter table")).context("attach printed no index")?;
    execute(format!("use {DATABASE}; alter table {index} analyze table {DATABASE}.order_saga")).await?;

    let mut site = Site::create(options, "").await?;
    site.add_node(&proposal.replace("${SAGADESK_BENCH_DATABASE_URL}", &url))?;
    until(&site, &format!("select (count(*) = {OPEN})::int from open_workflows")).await?;

    let (_bar, before) = (progress("Watching", 1), rows_read(&pool).await?);
    tokio::time::sleep(WINDOW).await;
    let [by_index, by_scan] = rows_read(&pool).await?;
    println!(
        "{finished} finished and {OPEN} open rows, in {WINDOW:?}: {} rows read through an index, and {} in scans, with those of the catalogue",
        by_index - before[0],
        by_scan - before[1],
    );
    let mut delays = Vec::new();
    for id in (1..=CHANGES).map(|change| change * every) {
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..2000))).await;
        execute(format!("update {DATABASE}.order_saga set status = 'COMPLETED' where id = {id}")).await?;
        let began = Instant::now();
        until(&site, &format!("select count(*) from workflows where key = '{id}' and status = 'completed'")).await?;
        delays.push(began.elapsed().as_secs_f64());
    }
    println!(
        "{CHANGES} changes showed within {:.1} to {:.1} s",
        percentile(&mut delays, 0.0),
        percentile(&mut delays, 1.0)
    );
    drop(site);
    Ok(execute(format!("drop database {DATABASE}")).await.map(drop)?)
}

async fn until(site: &Site, holds: &str) -> Result<()> {
    while site.number(holds).await? == 0.0 {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// The rows that the whole server has read so far: through indexes, and in scans of tables.
async fn rows_read(pool: &MySqlPool) -> Result<[u64; 2]> {
    let mut read = [0; 2];
    for row in sqlx::raw_sql("show global status like 'Handler\\_read\\_%'").fetch_all(pool).await? {
        let (name, count): (String, String) = (row.try_get(0)?, row.try_get(1)?);
        read[usize::from(name == "Handler_read_rnd_next")] += count.parse::<u64>()?;
    }
    Ok(read)
}
