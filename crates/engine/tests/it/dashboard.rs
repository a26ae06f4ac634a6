//! The dashboard's figures, against histories whose answers are known.

use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    view::{CaseEvent, CaseFilter, Dashboard, DashboardFilter, HistoryFilter, Period, Spread, WorkflowFilter},
};

use crate::harness::{Answer, Rig, caller, eventually, flow, problem};

/// Ten cases open on the hour from 10:00 UTC on 7 March 2026. The nth is taken after n minutes, and closed after n
/// hours. Three more opened a week before.
const HISTORY: &str = "
    insert into cases (opened_at, taken_at, closed_at, escalated_by, next_level_at)
    select at, at + n * interval '1 minute', at + n * interval '1 hour', case when n <= 3 then 'support-1' end, null
    from generate_series(1, 10) as n, lateral (select timestamptz '2026-03-07 09:00Z' + n * interval '1 hour') as t(at);
    insert into cases (opened_at, closed_at, next_level_at)
    select '2026-02-28 12:00Z', '2026-02-28 13:00Z', null from generate_series(1, 3)";

async fn board(rig: &Rig, period: Period, zone: &str, until: Option<&str>) -> Dashboard {
    let filter = DashboardFilter {
        period: Some(period),
        zone: Some(zone.into()),
        until: until.map(|at| at.parse().unwrap()),
        ..DashboardFilter::default()
    };
    rig.engine.desk.dashboard.figures(&caller(Role::Manager), &filter).await.unwrap()
}

fn last_three(board: &Dashboard) -> Vec<(i64, i64)> {
    board.buckets[board.buckets.len() - 3..].iter().map(|bucket| (bucket.opened, bucket.closed)).collect()
}

#[tokio::test]
async fn days_are_cut_in_the_viewers_zone() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.database.execute(HISTORY).await;
    let week = async |zone| board(&rig, Period::Week, zone, Some("2026-03-09T12:00:00Z")).await;

    assert_eq!(last_three(&week("UTC").await), [(10, 7), (0, 3), (0, 0)]);
    assert_eq!(last_three(&week("Asia/Seoul").await), [(5, 2), (5, 8), (0, 0)]);
    let new_york = week("America/New_York").await;
    assert_eq!(last_three(&new_york), [(10, 9), (0, 1), (0, 0)]);
    let hours: Vec<_> = new_york.buckets.iter().map(|bucket| (bucket.until - bucket.since).num_hours()).collect();
    assert_eq!(hours, [24, 24, 24, 24, 24, 23, 24]);
    let kolkata = board(&rig, Period::Day, "Asia/Kolkata", Some("2026-03-07T12:00:00Z")).await;
    assert_eq!(kolkata.until.to_rfc3339(), "2026-03-07T12:30:00+00:00");

    let filter = DashboardFilter { zone: Some("UTC+9".into()), ..DashboardFilter::default() };
    assert_eq!(
        problem(rig.engine.desk.dashboard.figures(&caller(Role::Manager), &filter).await).kind,
        ProblemKind::InvalidRequest
    );
}

#[tokio::test]
async fn times_and_causes_match_the_history_and_their_lists() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.database.execute(HISTORY).await;

    let week = board(&rig, Period::Week, "UTC", Some("2026-03-09T12:00:00Z")).await;

    assert_eq!(week.time_to_take, Some(Spread { cases: 10, median_seconds: 300.0, p90_seconds: 540.0 }));
    assert_eq!(week.time_to_resolve, Some(Spread { cases: 10, median_seconds: 18_000.0, p90_seconds: 32_400.0 }));
    assert_eq!(week.causes.iter().map(|it| (&*it.id, it.cases)).collect::<Vec<_>>(), [("late", 7), ("escalated", 3)]);
    assert_eq!(week.opened_before, 3);
    let listed = async |filter| {
        rig.engine.desk.dashboard.case_history(&caller(Role::Manager), &filter).await.unwrap().items.len() as i64
    };
    for bucket in &week.buckets {
        let within = HistoryFilter { since: Some(bucket.since), until: Some(bucket.until), ..HistoryFilter::default() };
        assert_eq!(listed(within.clone()).await, bucket.opened);
        assert_eq!(listed(HistoryFilter { event: Some(CaseEvent::Closed), ..within }).await, bucket.closed);
    }
    assert_eq!(listed(HistoryFilter { cause: Some("escalated".into()), ..HistoryFilter::default() }).await, 3);
}

#[tokio::test]
async fn flows_and_holders_match_what_ran_and_their_lists() {
    let rig = Rig::new(&flow(&["pay, run: 'POST shop/{path}'"])).await;
    rig.service.on("/no", [Answer::status(402)]);
    let mut stuck = Vec::new();
    for key in 0..10 {
        let (payload, status) = match key {
            0..4 => (r#"{"path": "yes"}"#, Status::Completed),
            4..7 => (r#"{"path": "no"}"#, Status::Compensated),
            _ => ("{}", Status::Stuck),
        };
        let view = rig.until(rig.start(&key.to_string(), payload).await, status).await;
        stuck.extend((status == Status::Stuck).then_some(view));
    }
    rig.act(&stuck[0], Action::Resolve).await;

    let day = eventually(async || {
        let day = board(&rig, Period::Day, "UTC", None).await;
        let teams: Vec<_> = day.teams.iter().map(|held| (held.name.as_deref(), held.level, held.cases)).collect();
        if teams == [(Some("operations"), 1, 2)] { Ok(day) } else { Err(format!("{day:?}")) }
    })
    .await;

    let order = &day.flows[0];
    assert_eq!([order.started, order.completed, order.compensated, order.resolved, order.late], [10, 4, 3, 1, 2]);
    assert_eq!(day.owners.iter().map(|held| (held.name.clone(), held.cases)).collect::<Vec<_>>(), [(None, 2)]);
    let with_team = CaseFilter { team: Some("operations".into()), late: Some(true), ..CaseFilter::default() };
    assert_eq!(rig.engine.desk.cases.list(&caller(Role::Manager), &with_team).await.unwrap().items.len(), 2);
    let completed =
        WorkflowFilter { status: Some(Status::Completed), since: Some(day.since), ..WorkflowFilter::default() };
    assert_eq!(rig.engine.desk.search.list(&caller(Role::Manager), &completed).await.unwrap().items.len(), 4);
}

#[tokio::test]
async fn tallies_agree_with_the_cases_themselves_in_any_zone_and_after_changes() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let history = "
        insert into cases (opened_at, taken_at, next_level_at)
        select at, at + random() * interval '2 hours', null
        from (select timestamptz '2026-03-01Z' + random() * interval '12 days' as at from generate_series(1, 2000)) as t;
        update cases set closed_at = taken_at + random() * interval '3 days' where id % 5 > 0;
        update cases set escalated_by = 'support-1' where id % 3 = 0";
    rig.database.execute(history).await;
    rig.database.until_some_row("select from tallies having bool_and(is_summed)").await;
    for (period, zone) in [
        (Period::Week, "UTC"),
        (Period::Week, "Asia/Kathmandu"),
        (Period::Day, "Asia/Seoul"),
        (Period::Month, "America/New_York"),
    ] {
        let board = board(&rig, period, zone, Some("2026-03-09T12:00:00Z")).await;
        let within = |event: &str| {
            format!("from cases where {event}_at >= '{}' and {event}_at < '{}'", board.since, board.until)
        };
        for (event, spread) in [("taken", &board.time_to_take), ("closed", &board.time_to_resolve)] {
            let Spread { cases, median_seconds, p90_seconds } = spread.clone().unwrap();
            assert_eq!(cases, rig.database.count(&format!("select count(*) {}", within(event))).await);
            for (share, seconds) in [(0.5, median_seconds), (0.9, p90_seconds)] {
                let exact = format!(
                    "extract(epoch from percentile_disc({share}) within group (order by {event}_at - opened_at))"
                );
                let micros = rig.database.count(&format!("select (1e6 * {exact})::int8 {}", within(event))).await;
                assert_eq!((seconds * 1e6).round() as i64, micros, "{event} {share} in {zone}");
            }
        }
        assert_eq!(board.causes.len(), 2);
        for cause in &board.causes {
            let counted = format!("select count(*) {} and cause_id = '{}'", within("opened"), cause.id);
            assert_eq!(cause.cases, rig.database.count(&counted).await);
        }
    }
}
