use serde_json::json;

use crate::open_shop::OpenShop;

#[tokio::test]
async fn placed_order_reaches_the_desk_and_its_text_stays_text() {
    let mut shop = OpenShop::new().await;
    let placed = shop.submit("/shop/orders", "sku=%3Cb%3E&quantity=2&email=a@example.com&postcode=x&card=valid").await;
    let path = placed.headers()["location"].to_str().unwrap();
    let number = path.strip_prefix("/shop/orders/").unwrap();

    let workflow = loop {
        let workflow = shop.next_started().await;
        if workflow["key"] == number {
            break workflow;
        }
    };
    assert_eq!(workflow["flow"], "order");
    assert_eq!(workflow["payload"]["item"], json!({ "sku": "<b>", "quantity": 2 }));
    let page = shop.read(path).await;
    assert!(page.contains("2 × &lt;b&gt;") && page.contains(&format!("href=\"/workflows?q={number}\"")));
    shop.close().await;
}

#[tokio::test]
async fn bad_form_says_what_is_wrong_and_changes_nothing() {
    let shop = OpenShop::new().await;
    for (path, fields, advice) in [
        ("/shop/orders", "", "sku must be one line"),
        ("/shop/orders", "sku=VASE&quantity=0&email=a@example.com&postcode=1&card=valid", "from 1 to 1000"),
        ("/shop/orders", "sku=VASE&quantity=1&email=a@example.org&postcode=1&card=valid", "at example.com"),
        ("/shop/orders", "sku=VASE&quantity=1&email=a@example.com&postcode=1&card=gold", "one of: valid, declined"),
        ("/shop/stock", "sku=VASE%00&quantity=1&mode=set", "sku must be one line"),
        ("/shop/stock", "sku=VASE&quantity=-1&mode=set", "from 0 to 100000"),
        ("/shop/stock", "sku=VASE&quantity=1", "one of: set, add"),
        ("/shop/sink", "health=slow", "one of: up, down, refusing"),
        ("/shop/sink", "health=down&order=VASE", "down for all orders"),
        ("/shop/sink", "health=refusing&order=VASE%00", "order must be one line"),
        ("/shop/services", "service=bank&health=down", "one of: orders, payments"),
    ] {
        let response = shop.form(path, fields).send().await.unwrap();
        assert_eq!(response.status(), 422, "{fields}");
        assert!(response.text().await.unwrap().contains(advice), "{fields}");
    }
    assert!(!shop.read("/shop").await.contains("VASE"));
    shop.close().await;
}

#[tokio::test]
async fn form_from_another_site_is_refused() {
    let shop = OpenShop::new().await;
    for (header, value, status) in [
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
        ("origin", "https://example.com", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "same-origin", 303),
        ("origin", &shop.url, 303),
    ] {
        let request = shop.form("/shop/stock", "sku=VASE&quantity=1&mode=add").header(header, value);
        assert_eq!(request.send().await.unwrap().status(), status, "{header}: {value}");
    }
    assert!(shop.read("/shop").await.contains("<td>VASE</td><td>2</td>"));
    shop.close().await;
}

#[tokio::test]
async fn every_start_opens_with_each_kind_of_trouble_under_new_numbers() {
    let mut shop = OpenShop::new().await;
    let mut numbers = std::collections::HashSet::new();
    for start in 0..2 {
        if start > 0 {
            shop = shop.reopen().await;
        }
        let mut payloads = Vec::new();
        for _ in 0..6 {
            let workflow = shop.next_started().await;
            assert!(numbers.insert(workflow["key"].to_string()));
            payloads.push(workflow["payload"].clone());
        }
        let cards: Vec<_> = payloads.iter().map(|payload| &payload["card"]).collect();
        assert_eq!(
            cards,
            ["tok-stolen-no-refunds", "tok-valid", "tok-valid", "tok-declined", "tok-stolen", "tok-valid"]
        );
        assert_eq!(shop.call("inventory/reserve", &start.to_string(), payloads[1]["item"].clone()).await.0, 409);
        assert_eq!(shop.call("shipping/ship", &start.to_string(), payloads[2]["address"].clone()).await.0, 422);
    }
    shop.close().await;
}
