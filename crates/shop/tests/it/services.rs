use serde_json::{Value, json};

use crate::open_shop::OpenShop;

#[tokio::test]
async fn stock_is_refused_until_restocked_and_comes_back_once() {
    let shop = OpenShop::new().await;
    let five = json!({ "sku": "VASE", "quantity": 5 });
    shop.submit("/shop/stock", "sku=VASE&quantity=3&mode=set").await;
    let shortage = json!({ "code": "StockShortage", "sku": "VASE", "wanted": 5, "available": 3 });
    assert_eq!(shop.call("inventory/reserve", "a", five.clone()).await, (409, shortage));

    shop.submit("/shop/stock", "sku=VASE&quantity=4&mode=add").await;
    let reserved = shop.call("inventory/reserve", "b", five.clone()).await;
    assert_eq!(reserved.0, 201);
    assert_eq!(shop.call("inventory/reserve", "b", five).await, reserved);
    assert!(shop.read("/shop").await.contains("<td>VASE</td><td>2</td>"));

    for forward_key in ["a", "b", "b"] {
        assert!(shop.undo("inventory/release", forward_key).await < 300);
    }
    assert!(shop.read("/shop").await.contains("<td>VASE</td><td>7</td>"));
    assert_eq!(shop.events("inventory").await, ["stock.reserved", "stock.released"]);
    shop.close().await;
}

#[tokio::test]
async fn each_test_card_fails_where_it_says() {
    let shop = OpenShop::new().await;
    for (card, statuses) in [
        ("valid", [201, 200, 200]),
        ("declined", [402, 200, 204]),
        ("no-refunds", [201, 200, 502]),
        ("stolen", [201, 422, 200]),
        ("stolen-no-refunds", [201, 422, 502]),
    ] {
        let (charged, _) = shop.call("payments/charge", card, json!({ "amount": 100, "card": card })).await;
        let (screened, _) = shop.call("payments/screen", &format!("screen {card}"), json!({ "card": card })).await;
        assert_eq!([charged, screened, shop.undo("payments/refund", card).await], statuses, "{card}");
    }
    shop.close().await;
}

#[tokio::test]
async fn refund_made_by_hand_is_not_made_again() {
    let shop = OpenShop::new().await;
    let (_, payment) = shop.call("payments/charge", "k", json!({ "amount": 100, "card": "no-refunds" })).await;
    shop.submit("/shop/refunds", &format!("payment={}", payment["id"].as_str().unwrap())).await;
    let reference = |page: String| page.split_once("reference re_").unwrap().1[..14].to_owned();
    let by_hand = reference(shop.read("/shop/orders/T-1").await);

    assert_eq!(shop.undo("payments/refund", "k").await, 200);
    assert_eq!(reference(shop.read("/shop/orders/T-1").await), by_hand);
    shop.submit("/shop/refunds", &format!("payment={}", payment["id"].as_str().unwrap())).await;
    assert_eq!(shop.events("payments").await, ["payment.charged", "payment.refunded"]);
    shop.close().await;
}

#[tokio::test]
async fn shipping_takes_only_postcodes_it_knows() {
    let shop = OpenShop::new().await;
    let cases = [("04524", 201), ("00000", 422), ("1234", 422), ("1234a", 422), ("123456", 422), ("1\0", 400)];
    for (key, (postcode, status)) in cases.into_iter().enumerate() {
        let reply = shop.call("shipping/ship", &key.to_string(), json!({ "line": "1", "postcode": postcode })).await;
        assert_eq!(reply.0, status, "{postcode:?}");
        assert_eq!(reply.1["code"] == "UnknownPostcode", status == 422);
    }
    assert_eq!(shop.events("shipping").await, ["shipment.booked"]);
    shop.close().await;
}

#[tokio::test]
async fn every_call_is_listed_in_order_even_while_a_service_is_down() {
    let shop = OpenShop::new().await;
    let charge = json!({ "amount": 100, "card": "valid" });
    shop.call("orders/create", "o", json!({ "email": "a@example.com", "total": 100 })).await;
    for health in ["down", "up"] {
        shop.submit("/shop/services", &format!("service=payments&health={health}")).await;
        shop.call("payments/charge", "p", charge.clone()).await;
    }
    shop.undo("orders/cancel", "o").await;

    let calls: Vec<Value> = serde_json::from_str(&shop.read("/shop/orders/T-1/calls").await).unwrap();
    let calls: Vec<_> = calls.iter().map(|call| json!([call["action"], call["status"]])).collect();
    assert_eq!(json!(calls), json!([["create", 201], ["charge", 503], ["charge", 201], ["cancel", 200]]));
    let page = shop.read("/shop/orders/T-1").await;
    assert!(page.contains("<td>orders</td><td>cancelled</td>") && page.contains("<td>payments</td><td>charged</td>"));
    assert_eq!(shop.events("orders").await, ["order.created", "order.cancelled"]);
    shop.close().await;
}

#[tokio::test]
async fn slow_service_has_its_effect_before_it_answers() {
    let shop = OpenShop::new().await;
    shop.call("orders/create", "o", json!({ "email": "a@example.com", "total": 100 })).await;
    shop.submit("/shop/services", "service=payments&health=slow").await;
    let mut charge = Box::pin(shop.call("payments/charge", "p", json!({ "amount": 100, "card": "valid" })));
    let charged = async { while !shop.read("/shop/orders/T-1").await.contains("<td>charged</td>") {} };
    tokio::select! {
        reply = &mut charge => panic!("the slow service answered first: {reply:?}"),
        () = charged => assert!(shop.read("/shop/orders/T-1").await.contains("no reply")),
    }
    shop.submit("/shop/services", "service=payments&health=up").await;
    assert_eq!(charge.await.0, 201);
    shop.close().await;
}
