//! The checkout under `examples/`, as it is written, against stand-ins for its providers and a real broker.

mod others;
mod providers;
mod world;

use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::world::World;
use crate::harness::{Api, Node, Outcome, Site, eventually, until};

const CONFIG: &str = include_str!("../../../../examples/checkout/sagadesk.yaml");
const FLOW: &str = include_str!("../../../../examples/checkout/flows/checkout.yaml");
const ORDER: &str = include_str!("../../../../examples/checkout/order.json");
const METHODS: [&str; 3] = ["card", "transfer", "abroad"];

const SHIPPED: &[&str] = &["reserved", "paid", "shipped", "mailed"];
const REFUNDED: &[&str] = &["reserved", "paid", "refunded", "released"];
const UNPAID: &[&str] = &["reserved", "released"];

struct Shop {
    api: Api,
    node: Node,
    world: World,
    variables: Vec<(String, String)>,
    _broker: others::Broker,
    site: Site,
}

impl Shop {
    async fn open(config: &str) -> Self {
        let (site, world) = (Site::with_database().await, World::default());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let routes = providers::routes().merge(others::routes()).with_state(world.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        let broker = others::start_stock(world.clone()).await;

        let url = |name: &str| (format!("{}_URL", name.to_uppercase()), format!("http://{address}/{name}"));
        let mut variables = Vec::from(["stripe", "toss", "adyen", "carrier", "mailer"].map(url));
        let others = [("NATS_URL", broker.url.as_str()), ("CARRIER_SECRET", "carrier-secret")];
        variables.extend(
            providers::SECRETS.iter().chain(&others).map(|(name, value)| (name.to_string(), value.to_string())),
        );
        site.write("sagadesk.yaml", format!("{config}lease: 2s\n"));
        site.write("flows/checkout.yaml", FLOW);
        let node = serve(&site, &variables, &world).await;
        let api = Api::new(&node.url, &site.token("root", "admin").await);
        Self { api, node, world, variables, _broker: broker, site }
    }

    async fn order(&self, number: &str) -> Value {
        let mut payload: Value = serde_json::from_str(ORDER).unwrap();
        payload["order_id"] = number.into();
        payload["payment_token"] = number.into();
        payload["method"] = number.split('-').next().into();
        self.api.post("workflows", json!({ "flow": "checkout", "key": number, "payload": payload })).await.expect(201)
    }

    /// What was held goes on while no node is running.
    async fn kill_and_restart(&mut self) {
        self.node.kill().await;
        self.world.released.cancel();
        self.node = serve(&self.site, &self.variables, &self.world).await;
        self.api = self.api.at(&self.node.url);
    }

    async fn expect(&self, workflow: &Value, status: &str, effects: &[&str]) {
        let order = workflow["key"].as_str().unwrap();
        let ended = eventually(order, async || {
            let now = self.api.workflow(workflow).await;
            ["completed", "compensated", "stuck"].contains(&now["status"].as_str().unwrap()).then_some(now)
        })
        .await;
        assert_eq!(ended["status"], status, "{ended:#}");
        // A release is only a message, so it may still be on its way.
        let seen = || self.world.effects(order).into_iter().filter(|it| *it != "issued").collect::<Vec<_>>();
        until(order, async || seen().len() >= effects.len()).await;
        assert_eq!(seen(), effects, "{order}");
    }

    async fn open_cases(&self) -> usize {
        self.api.get("cases").await.expect(200)["items"].as_array().unwrap().len()
    }
}

async fn serve(site: &Site, variables: &[(String, String)], world: &World) -> Node {
    let mut command = site.command(&["serve"]);
    command.envs(variables.iter().cloned());
    let node = Node::start(command).await;
    world.books.lock().node_url = node.url.clone();
    node
}

#[tokio::test(flavor = "multi_thread")]
async fn every_answer_of_every_provider_ends_the_order_rightly() {
    let shop = Shop::open(CONFIG).await;
    shop.world.released.cancel();
    let of_each: [(&str, &str, &[&str]); 7] = [
        ("plain", "completed", SHIPPED),
        ("passing_fault", "completed", SHIPPED),
        ("bounced", "completed", &SHIPPED[..3]),
        ("declined", "compensated", UNPAID),
        ("unshippable", "compensated", REFUNDED),
        ("sold_out", "compensated", &[]),
        ("our_fault", "stuck", &["reserved"]),
    ];
    let each = METHODS
        .iter()
        .flat_map(|method| of_each.map(|(twist, status, effects)| (format!("{method}-{twist}"), status, effects)));
    let particular = [
        ("card-later", "completed", SHIPPED),
        ("card-replayed_500", "completed", SHIPPED),
        ("abroad-later", "completed", SHIPPED),
        ("abroad-declined_later", "compensated", UNPAID),
    ];
    let mut orders = Vec::new();
    for (number, status, effects) in
        each.chain(particular.map(|(number, status, effects)| (number.to_owned(), status, effects)))
    {
        orders.push((shop.order(&number).await, status, effects));
    }
    for (workflow, status, effects) in orders {
        shop.expect(&workflow, status, effects).await;
    }
    assert_eq!(shop.open_cases().await, METHODS.len(), "only our own faults need a person");
    assert!(!shop.node.log().contains("carrier-token"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_is_killed_at_any_point_ships_nothing_unpaid_and_charges_once() {
    let mut shop = Shop::open(CONFIG).await;
    let (mut orders, mut held) = (Vec::new(), 0);
    for method in METHODS {
        for point in [
            "after_reserve",
            "before_pay",
            "after_pay",
            "before_ship",
            "after_ship",
            "poll",
            "before_mail",
            "after_mail",
        ] {
            orders.push((shop.order(&format!("{method}-hold_{point}")).await, "completed", SHIPPED));
            // The other transfers are caught while they wait for their deposits.
            held += usize::from(method != "transfer" || point.ends_with("reserve") || point.ends_with("pay"));
        }
        for point in ["before_refund", "after_refund"] {
            orders.push((shop.order(&format!("{method}-unshippable_hold_{point}")).await, "compensated", REFUNDED));
            held += usize::from(method != "transfer");
        }
    }
    for number in ["card-later", "card-replayed_500", "abroad-later"] {
        orders.push((shop.order(number).await, "completed", SHIPPED));
    }
    shop.world.until_holding(held).await;
    let waiting = shop.api.workflow(&orders.iter().find(|it| it.0["key"] == "transfer-hold_poll").unwrap().0).await;
    assert_eq!((&waiting["status"], &waiting["steps"][2]["state"]), (&json!("running"), &json!("waiting")));

    shop.kill_and_restart().await;

    for (workflow, status, effects) in orders {
        shop.expect(&workflow, status, effects).await;
    }
    assert_eq!(shop.open_cases().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_payment_in_doubt_whose_key_is_forgotten_is_looked_up_or_left_to_a_person() {
    let config = CONFIG.replace("    profile:", "    keys_last: 1s\n    profile:");
    let mut shop = Shop::open(&config).await;
    let (transfer, card) =
        (shop.order("transfer-hold_after_pay").await, shop.order("card-silent_hold_after_pay").await);
    shop.world.until_holding(2).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    shop.world.books.lock().answers.clear();

    shop.kill_and_restart().await;

    shop.expect(&transfer, "completed", SHIPPED).await;
    shop.expect(&card, "stuck", &SHIPPED[..2]).await;
    assert_eq!(shop.api.workflow(&card).await["situation"]["stop"]["why"], "keys_forgotten");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checkout_is_checked_and_rehearsed() {
    let shop = Shop::open(CONFIG).await;
    let run = async |arguments: &[&str]| {
        let mut command = shop.site.command(arguments);
        command.envs(shop.variables.iter().cloned());
        Outcome::of(command, "").await
    };
    let report = run(&["check", "sagadesk.yaml", "flows/checkout.yaml"]).await.succeeded();
    for line in
        ["method is not card or transfer", "pending if state is PENDING", "go on without it", "the signal deposit"]
    {
        assert!(report.contains(line), "{line}: {report}");
    }
    assert!(run(&["profile", "toss"]).await.succeeded().contains("PROVIDER_ERROR"));
    run(&["profile", "strip"]).await.failed_saying(&["Did you mean \"stripe\"?"]);

    shop.site.write("order.json", ORDER.replace("1042", "card-silent{{key}}"));
    let report = run(&["rehearse", "flows/checkout.yaml", "--payload", "order.json", "--yes"]).await.stdout;
    for scenario in
        ["nothing fails", "card is refused", "ship is refused", "mail is refused", "the run of reserve stays pending"]
    {
        let line = report.lines().find(|line| line.ends_with(scenario));
        assert!(line.is_some_and(|line| line.contains("passed")), "{scenario}: {report}");
    }
}
