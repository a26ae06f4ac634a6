//! The time that the server takes for a whole page, with nothing shared or cached but by PostgreSQL.

use std::time::Instant;

use anyhow::{Result, ensure};
use http::Method;

use crate::{
    Options,
    history::{self, FIRST_KEY, ORDERS_PER_CUSTOMER},
    percentile, progress,
    sagas::HISTORY,
    site::Site,
    web::Connection,
};

const LOADS: usize = 60;

pub async fn times(options: &Options, sizes: &[i64], open_cases: i64) -> Result<()> {
    let site = Site::open(options, "").await?;
    let session = site.sign_in().await?;
    history::begin(&site, open_cases).await?;
    let mut size = 0;
    for &next in sizes {
        history::grow(&site, size, next).await?;
        size = next;
        let ids: Vec<String> =
            sqlx::query_scalar("select id::text from workflows tablesample system (1) order by random() limit 1000")
                .fetch_all(&site.pool)
                .await?;
        let commonest = |table: &str| {
            let query = format!("select cause_id from {table} group by 1 order by count(*) desc limit 1");
            sqlx::query_scalar::<_, String>(sqlx::AssertSqlSafe(query)).fetch_one(&site.pool)
        };
        let (stuck, refused) = (commonest("cases").await?, commonest("compensations").await?);
        let any = |below: i64| rand::random_range(0..below);
        // Each with text that the right page has.
        let pages: [(&str, &dyn Fn() -> String, &str); 16] = [
            (
                "search for a key",
                &|| format!("/workflows?status=completed&q={}", FIRST_KEY + any(size / 2) * 2),
                "/workflows/0",
            ),
            (
                "search for a customer",
                &|| format!("/workflows?flow=order&q=customer-{}@example.com", any(size / ORDERS_PER_CUSTOMER)),
                "/workflows/0",
            ),
            ("search for a beginning", &|| format!("/workflows?flow=order&q=customer-{}", 1 + any(99)), "/workflows/0"),
            (
                "search for six last digits",
                &|| format!("/workflows?flow=order&q={:06}", any(size.min(1_000_000))),
                "/workflows/0",
            ),
            ("search for four last digits", &|| format!("/workflows?flow=order&q={:04}", any(10_000)), "/workflows/0"),
            ("list", &|| "/workflows".to_owned(), "/workflows/0"),
            ("workflow", &|| format!("/workflows/{}", ids[any(ids.len() as i64) as usize]), "Timeline"),
            ("queue", &|| "/queue".to_owned(), "is waiting in"),
            ("causes", &|| "/causes".to_owned(), "Declined"),
            ("cause of cases", &|| format!("/causes/{stuck}?period=30d"), "Times seen per day"),
            ("cause of compensations", &|| format!("/causes/{refused}?period=30d"), "Times seen per day"),
            ("workflows that a cause compensated", &|| format!("/workflows?compensated_by={refused}"), "/workflows/0"),
            ("flow", &|| "/flows/order".to_owned(), "usually"),
            ("flow with open cases", &|| "/flows/stuck-0".to_owned(), "stuck-0"),
            ("flows", &|| "/flows".to_owned(), "stuck-0"),
            ("30-day dashboard", &|| "/dashboard?period=30d".to_owned(), "stuck-0"),
        ];
        println!("{size} workflows, {open_cases} open cases, {:.1} GB:", site.number(HISTORY).await? / 1e9);
        let terms = site.number("pg_total_relation_size('search_terms')").await?;
        println!("  search terms: {:.0} bytes for each workflow", terms / size as f64);
        let mut connection = Connection::open(site.nodes[0].address, &session).await?;
        for (name, path, expected) in pages {
            let (bar, mut times) = (progress(name, LOADS as u64), Vec::new());
            for path in std::iter::repeat_with(path).take(LOADS) {
                let began = Instant::now();
                let page = connection.send(Method::GET, &path, String::new()).await?;
                times.push(began.elapsed().as_secs_f64() * 1000.0);
                ensure!(page.contains(expected), "{path} lacks {expected:?}");
                bar.inc(1);
            }
            println!("  {name}: p50 {:.0} ms, p95 {:.0} ms", percentile(&mut times, 0.5), percentile(&mut times, 0.95));
        }
    }
    Ok(())
}
