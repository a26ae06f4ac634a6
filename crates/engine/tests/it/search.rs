//! Finding and listing workflows.

use model::{access::Role, action::Action, ids::WorkflowId, status::Status, view::WorkflowFilter};

use crate::harness::{Answer, Rig, caller, eventually, flow};

async fn keys(rig: &Rig, filter: WorkflowFilter) -> Vec<String> {
    let page = rig.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap();
    page.items.into_iter().map(|summary| summary.key).collect()
}

async fn found(rig: &Rig, typed: &str) -> Vec<String> {
    keys(rig, WorkflowFilter { q: Some(typed.to_owned()), ..WorkflowFilter::default() }).await
}

async fn opened(rig: &Rig, typed: &str) -> Option<WorkflowId> {
    rig.engine.desk.search.only_match(&caller(Role::Support), typed).await.unwrap()
}

#[tokio::test]
async fn awkward_keys_are_found_opened_and_acted_on() {
    let rig = Rig::new(&flow(&["pay, retry: { first: 30m }"])).await;
    rig.service.on("/pay", [Answer::status(429)]);
    rig.start("50 more", "{}").await;

    for key in ["2026/12#7", "50%+1", "주문 \"7\"", "o'brien\\{a,b}", "NULL", &"😀".repeat(128)] {
        let blocked = rig.until(rig.start(key, "{}").await, Status::Blocked).await;
        assert_eq!(found(&rig, key).await, [key]);
        assert_eq!(opened(&rig, key).await, Some(blocked.id));
        assert_eq!(rig.act(&blocked, Action::Compensate).await.key, key);
    }

    assert_eq!(found(&rig, "50%").await, ["50%+1"]);
    assert!(found(&rig, "5_m").await.is_empty() && found(&rig, "%more").await.is_empty());
}

#[tokio::test]
async fn a_workflow_is_found_by_key_id_or_field_however_it_is_typed() {
    let steps = flow(&[
        "pay, run: { call: POST shop/pay, save: { payment: $.payment } }",
        "ship, on_refusal: fix, retry: { first: 30m }",
    ]);
    let rig = Rig::new(&format!("search: [customer.email, skus, payment]\n{steps}")).await;
    rig.service.on("/pay", [Answer::ok().body(r#"{"payment":9007199254740993}"#)]);
    rig.service.on("/ship", [Answer::status(422), Answer::ok()]);
    let payload = r#"{"customer":{"email":"Kim@Exmaple.com"},"skus":["tea","mug"],"note":"gift"}"#;
    let blocked = rig.until(rig.start("ORD-1042", payload).await, Status::Blocked).await;
    rig.fix(&blocked, r#"{"customer":{"email":"kim@example.com"}}"#).await.unwrap();

    let id = blocked.id.to_string().to_uppercase();
    let forms =
        [" #ord-1042\n", "ＯＲＤ-10", "kim@exmaple.com", "KIM@example.com", "kim@", "mug", "9007199254740993", &id];
    for typed in forms {
        assert_eq!(found(&rig, typed).await, ["ORD-1042"], "{typed}");
    }
    for typed in ["gift", "9007199254740992", "x\0"] {
        assert!(found(&rig, typed).await.is_empty(), "{typed}");
    }
}

#[tokio::test]
async fn a_whole_value_opens_its_workflow_though_others_begin_with_it() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let (short, long) = (rig.start("104", "{}").await, rig.start("10425", "{}").await);

    assert_eq!(opened(&rig, "104").await, Some(short));
    assert_eq!(opened(&rig, "1042").await, Some(long));
    assert_eq!([opened(&rig, "10").await, opened(&rig, " ").await], [None, None]);
}

#[tokio::test]
async fn a_list_is_newest_first_and_is_filtered_paged_and_counted() {
    let (rig, support) = (Rig::new(&flow(&["pay"])).await, caller(Role::Support));
    rig.service.on("/pay", [Answer::status(422), Answer::ok()]);
    let refused = rig.until(rig.start("1", "{}").await, Status::Compensated).await;
    let second = rig.until(rig.start("2", "{}").await, Status::Completed).await;
    rig.until(rig.start("3", "{}").await, Status::Completed).await;
    let all = WorkflowFilter::default;

    let page = rig.engine.desk.search.list(&support, &WorkflowFilter { limit: Some(2), ..all() }).await.unwrap();
    assert_eq!(keys(&rig, WorkflowFilter { after: page.next.unwrap().parse().ok(), ..all() }).await, ["1"]);
    assert_eq!(keys(&rig, WorkflowFilter { status: Some(Status::Completed), ..all() }).await, ["3", "2"]);
    let between = WorkflowFilter { since: Some(refused.started_at), until: Some(second.started_at), ..all() };
    assert_eq!(keys(&rig, between).await, ["1"]);
    assert!(keys(&rig, WorkflowFilter { flow: Some("refund".into()), ..all() }).await.is_empty());

    let mut counts = rig.engine.desk.search.list_with_facets(&support, &all()).await.unwrap().1.counts;
    counts.retain(|(_, count)| *count > 0);
    assert_eq!(counts, [(Status::Completed, 2), (Status::Compensated, 1)]);
}

#[tokio::test]
async fn separators_are_ignored_and_an_ending_of_four_characters_matches() {
    let rig = Rig::new(&format!("search: [phone, 'lines[*].sku']\n{}", flow(&["pay"]))).await;
    let id =
        rig.start("ORD-100041", r#"{"phone": "010-0000-7741", "lines": [{"sku": "MUG"}, {"sku": "TEA-1"}]}"#).await;
    rig.start("100042", "{}").await;

    for typed in ["100041", "0041", "ORD 100041", "ord100041", "01000007741", "(010) 0000 7741", "7741", "tea 1"] {
        assert_eq!(opened(&rig, typed).await, Some(id), "{typed}");
    }
    assert_eq!(found(&rig, "0042").await, ["100042"]);
    for typed in ["041", "1000410", "-"] {
        assert!(found(&rig, typed).await.is_empty(), "{typed}");
    }
}

#[tokio::test]
async fn a_field_that_a_later_version_adds_reaches_the_open_workflows() {
    let steps = flow(&["pay, on_refusal: fix, retry: { first: 30m }"]);
    let rig = Rig::new(&steps).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let blocked = rig.until(rig.start("1", r#"{"coupon": "SPRING"}"#).await, Status::Blocked).await;

    rig.load(&format!("search: [coupon]\n{steps}")).await;

    eventually(async || opened(&rig, "spring").await.ok_or("not yet".to_owned())).await;
    rig.fix(&blocked, r#"{"coupon": "SUMMER"}"#).await.unwrap();
    assert_eq!(opened(&rig, "summer").await, Some(blocked.id));
}

#[tokio::test]
async fn every_match_is_listed_and_filtered_or_the_page_says_that_it_is_cut() {
    let (rig, support) = (Rig::new(&flow(&["pay"])).await, caller(Role::Support));
    rig.until(rig.start("original", "{}").await, Status::Completed).await;
    rig.database
        .execute(
            "with copies as (
             insert into workflows (id, source, flow, version, key, status, started_at, ended_at, payload, state)
             select gen_random_uuid(), source, flow, version, case when n <= 620 then 'few' else 'many' end || n,
                    case when n % 620 = 1 then 'resolved' else status end, started_at, ended_at, payload, state
             from workflows, generate_series(1, 2700) as n returning id, key)
         insert into search_terms select key, id from copies union all select 'mug', id from copies",
        )
        .await;
    let search = async |typed: &str| {
        let (mut filter, mut listed) =
            (WorkflowFilter { q: Some(typed.into()), limit: Some(200), ..WorkflowFilter::default() }, 0);
        loop {
            let page = rig.engine.desk.search.list(&support, &filter).await.unwrap();
            listed += page.items.len();
            let Some(next) = page.next else { return (listed, page.is_cut) };
            filter.after = next.parse().ok();
        }
    };

    assert_eq!(
        [search("few").await, search("mug").await, search("many").await],
        [(620, false), (2700, false), (2000, true)]
    );
    let resolved =
        WorkflowFilter { q: Some("few".into()), status: Some(Status::Resolved), ..WorkflowFilter::default() };
    let facets = rig.engine.desk.search.list_with_facets(&support, &resolved).await.unwrap().1;
    let counts: Vec<_> = facets.counts.into_iter().filter(|(_, count)| *count > 0).collect();
    assert_eq!(counts, [(Status::Completed, facets.cap), (Status::Resolved, 1)]);
    assert_eq!(keys(&rig, resolved).await, ["few1"]);
}
