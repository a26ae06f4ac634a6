//! What is remembered of causes.

use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    text::HIDDEN,
    view::{
        AlertKind, CaseFilter, CauseFilter, CauseSummary, CausesFilter, DashboardFilter, Durations, Ending, Novelty,
        Period, WorkflowFilter,
    },
};

use crate::{
    amounts::written,
    harness::{Answer, CONFIG, Rig, caller, eventually, flow, problem},
};

async fn causes_when(rig: &Rig, holds: impl Fn(&[CauseSummary]) -> bool) -> Vec<CauseSummary> {
    eventually(async || {
        let causes = rig.engine.desk.causes.list(&caller(Role::Support), &CausesFilter::default()).await.unwrap().items;
        if holds(&causes) { Ok(causes) } else { Err(format!("{causes:#?}")) }
    })
    .await
}

#[tokio::test]
async fn a_cause_remembers_what_ended_it_and_is_back_again() {
    let step = "pay, on_refusal: fix, fix_within: 1ms, runbook: 'https://wiki.example.com/pay'";
    let rig = Rig::with_config(&format!("{CONFIG}alerts: {{ back_after: 1ms }}"), &flow(&[step])).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let mut stuck = Vec::new();
    for key in 0..5 {
        stuck.push(rig.until(rig.start(&key.to_string(), "{}").await, Status::Stuck).await);
    }
    let first = causes_when(&rig, |all| all.len() == 1 && all[0].history.as_ref().unwrap().cases == 5).await.remove(0);
    assert_eq!(
        (first.novelty, first.queued, first.runbook.as_deref()),
        (Some(Novelty::New), 5, Some("https://wiki.example.com/pay"))
    );

    rig.service.on("/pay", [Answer::ok()]);
    rig.act(&stuck[0], Action::Retry).await;
    rig.act(&stuck[1], Action::Retry).await;
    rig.fix(&stuck[2], r#"{"card": "other"}"#).await.unwrap();
    rig.act(&stuck[3], Action::Compensate).await;
    rig.act(&stuck[4], Action::Resolve).await;
    let history =
        causes_when(&rig, |all| all[0].history.as_ref().unwrap().endings.total() == 5).await.remove(0).history.unwrap();
    let endings = [(Ending::Retry, 2), (Ending::Fix, 1), (Ending::Compensate, 1), (Ending::Resolve, 1)];
    assert_eq!((history.endings.ranked(), history.compensated, history.episodes.len()), (endings.to_vec(), 1, 1));

    rig.service.on("/pay", [Answer::status(422)]);
    rig.until(rig.start("later", "{}").await, Status::Stuck).await;
    causes_when(&rig, |all| all[0].history.as_ref().unwrap().episodes.len() == 2).await;
    let group =
        rig.engine.desk.cases.queue(&caller(Role::Operator), &CaseFilter::default()).await.unwrap().groups.remove(0);
    assert_eq!((&group.id, group.novelty), (&first.id, Some(Novelty::Back)));
    assert_eq!(group.last_time.unwrap().endings.ranked(), endings);
}

#[tokio::test]
async fn refusals_open_no_case_but_are_a_cause_and_a_jump_in_them_is_an_alert() {
    let rig = Rig::new(&flow(&["pay, run: 'POST shop/{path}'"])).await;
    rig.service.on("/no", [Answer::status(402).body(r#"{"code": "Declined"}"#)]);
    // A tenth is usual.
    let yesterday = "insert into tallies (at, source, name, outcome, detail, count)
                     values (now() - interval '1 day', 'sagadesk', 'order', 'started', '', 1000), (now() - interval '1 day', '', 'old', 'refused', 'order ', 100)";
    rig.database.execute(yesterday).await;
    let mut last = None;
    for key in 0..20 {
        let (path, status) = if key < 8 { ("yes", Status::Completed) } else { ("no", Status::Compensated) };
        last = Some(rig.until(rig.start(&key.to_string(), &format!(r#"{{"path": "{path}"}}"#)).await, status).await.id);
    }
    let cause =
        causes_when(&rig, |all| all.len() == 1 && all[0].history.as_ref().unwrap().compensated == 12).await.remove(0);
    assert_eq!((&*cause.cause.unwrap().error, cause.queued, cause.history.unwrap().cases), ("Declined", 0, 0));
    let context = rig.view(last.unwrap()).await.situation.unwrap().context;
    assert_eq!((context.cause_id.as_ref(), context.others_compensated), (Some(&cause.id), 11));
    let filter = WorkflowFilter { compensated_by: Some(cause.id), ..WorkflowFilter::default() };
    assert_eq!(rig.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap().items.len(), 12);

    eventually(async || {
        let alerts = rig.engine.desk.alerts.list(&caller(Role::Operator)).await.unwrap();
        let fired: Vec<_> =
            alerts.iter().map(|alert| (alert.kind, &*alert.source, alert.value, alert.threshold)).collect();
        fired.contains(&(AlertKind::RefusalShare, "order", 60, 30)).then_some(()).ok_or(format!("{alerts:?}"))
    })
    .await;

    let view = rig.engine.desk.flows.show_with_figures(&caller(Role::Support), "order", None).await.unwrap();
    let of_flow = WorkflowFilter { flow: Some("order".into()), ..WorkflowFilter::default() };
    let listed = async |filter| rig.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap().items.len();
    let ran = listed(WorkflowFilter { ran: Some("pay".into()), ..of_flow.clone() }).await;
    let failed = listed(WorkflowFilter { failed: Some("pay".into()), ..of_flow }).await;
    assert_eq!([(ran, failed), (view.figures[0].runs, view.figures[0].failed)], [(20, 12); 2]);
}

#[tokio::test]
async fn a_branch_gives_its_order_its_deadline_and_its_cause() {
    let fork = |of_line: &str| {
        let line = format!("{{ name: line, run: 'POST shop/reserve/{{item}}', undo: POST shop/release, {of_line} }}");
        format!(
            "amount: {{ value: $.total, currency: KRW }}\nname: order\nsteps: [{{ name: reserve, for_each: $.lines, runbook: /stock, steps: [{line}] }}]"
        )
    };
    let rig = Rig::new(&fork("on_refusal: fix, fix_within: 1h, on_deadline: undo, retry: { first: 30m }")).await;
    rig.service.on("/reserve/lamp", [Answer::status(409)]);
    let payload = r#"{"total": 500, "lines": ["mug", "lamp"]}"#;
    let waiting = rig.until(rig.start("waits", payload).await, Status::Blocked).await;
    let group =
        rig.engine.desk.cases.queue(&caller(Role::Operator), &CaseFilter::default()).await.unwrap().groups.remove(0);
    let (row, fix_by) = (&group.rows[0], waiting.situation.unwrap().fix_by.unwrap());
    assert_eq!((row.fix_by.unwrap().timestamp(), row.on_deadline), (fix_by.timestamp(), model::flow::OnDeadline::Undo));
    assert_eq!((written(&group.at_stake), group.runbook.as_deref()), (("500 KRW".to_owned(), 0), Some("/stock")));

    rig.load(&fork("")).await;
    rig.until(rig.start("refused", payload).await, Status::Compensated).await;
    let cause = causes_when(&rig, |all| all.len() == 1).await.remove(0);
    assert_eq!(
        (cause.id, cause.history.unwrap().compensated, written(&cause.lost).0),
        (group.id, 1, "500 KRW".to_owned())
    );
}

#[tokio::test]
async fn a_note_on_a_cause_is_hidden_from_support_and_removed_by_its_author() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.service.on("/pay", [Answer::status(402)]);
    rig.start("1", "{}").await;
    let id = causes_when(&rig, |all| all.len() == 1).await.remove(0).id;
    let (causes, operator) = (&rig.engine.desk.causes, caller(Role::Operator));
    let note = causes.add_note(&operator, &id, "Ring 010-5550-0101").await.unwrap();
    let read = async |role| {
        let notes = causes.show(&caller(role), &id, &CauseFilter::default()).await.unwrap().notes;
        notes.into_iter().map(|note| note.text).collect::<Vec<_>>()
    };
    assert_eq!([read(Role::Manager).await, read(Role::Support).await], [["Ring 010-5550-0101"], [HIDDEN]]);
    assert_eq!(problem(causes.remove_note(&caller(Role::Manager), &id, note.id).await).kind, ProblemKind::NotFound);
    causes.remove_note(&operator, &id, note.id).await.unwrap();
    assert!(read(Role::Manager).await.is_empty());
    assert_eq!(rig.database.count("select count(*) from audit where concat(reason, detail) like '%5550%'").await, 0);
    assert_eq!(problem(causes.add_note(&operator, "no\0such", "Text").await).kind, ProblemKind::NotFound);
}

/// New York's 8 March 2026 has 23 hours, from 05:00 to 04:00 UTC. A workflow is refused a minute before and a minute
/// after each end of it. Ten complete on that day: five in exactly 2 s, four in 25 s and one in an hour.
const HISTORY: &str = "
    insert into compensations (workflow_id, at, started_at, flow, cause_id, is_refusal, amount, currency)
    select ('ffffffff-0000-7000-8000-00000000000' || n)::uuid, at, at, 'order', 'cancelled', false, amount, currency
    from (values (1, timestamptz '2026-03-08 04:59Z', 1000, 'KRW'), (2, '2026-03-08 05:01Z', 0.1, 'USD'), (3, '2026-03-09 03:59Z', 0.2, 'USD'),
                 (4, '2026-03-09 03:59Z', 39000, 'KRW'), (5, '2026-03-09 04:01Z', 7, 'KRW')) as t(n, at, amount, currency);
    insert into workflows (id, source, flow, version, key, status, started_at, ended_at, payload)
    select ('eeeeeeee-0000-7000-8000-00000000000' || n)::uuid, 'sagadesk', 'order', 1, n, 'completed', at,
           at + case when n < 5 then interval '2 s' when n < 9 then '25 s' else '1 hour' end, '{}'
    from generate_series(0, 9) as n, (select timestamptz '2026-03-08 12:00Z') as t(at)";

#[tokio::test]
async fn amounts_and_times_match_a_history_across_a_change_of_daylight_saving() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.database.execute(HISTORY).await;
    let (desk, manager, zone) = (&rig.engine.desk, caller(Role::Manager), Some("America/New_York".to_owned()));
    let days = |from: &str, to: &str| DashboardFilter {
        from: from.parse().ok(),
        to: to.parse().ok(),
        zone: zone.clone(),
        ..Default::default()
    };
    for is_summed in [false, true] {
        if is_summed {
            rig.database.until_some_row("select from tallies having bool_and(is_summed)").await;
        }
        let day = desk.dashboard.figures(&manager, &days("2026-03-08", "2026-03-08")).await.unwrap();
        assert_eq!(
            (day.buckets.len(), day.compensated, written(&day.lost).0),
            (23, 3, "39000 KRW, 0.3 USD".to_owned())
        );
        assert_eq!(day.flows[0].took, Some(Durations { half_within_ms: 2000, nine_tenths_within_ms: 30_000 }));
        let all = desk.dashboard.figures(&manager, &days("2026-03-07", "2026-03-09")).await.unwrap();
        assert_eq!(
            (all.buckets.len(), all.losses[0].workflows, written(&all.losses[0].amounts).0),
            (3, 5, "40007 KRW, 0.3 USD".to_owned())
        );
    }
    assert_eq!(desk.dashboard.figures(&manager, &days("2026-11-01", "2026-11-01")).await.unwrap().buckets.len(), 25);
    for wrong in [days("2026-03-09", "2026-03-08"), days("2026-01-01", "2026-12-31"), days("2026-01-01", "")] {
        assert_eq!(problem(desk.dashboard.figures(&manager, &wrong).await).kind, ProblemKind::InvalidRequest);
    }

    causes_when(&rig, |all| all.len() == 1).await;
    let week = CauseFilter { period: Some(Period::Week), zone, until: "2026-03-09T12:00:00Z".parse().ok() };
    let cause = desk.causes.show(&manager, "cancelled", &week).await.unwrap();
    assert_eq!(cause.buckets.iter().map(|day| day.compensated).collect::<Vec<_>>(), [0, 0, 0, 0, 1, 3, 1]);
    let episodes = cause.summary.history.unwrap().episodes;
    assert_eq!(episodes.iter().map(|episode| episode.compensated).collect::<Vec<_>>(), [3, 2]);
}
