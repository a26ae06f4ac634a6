use serde_json::Value;

use crate::harness::{Answer, Api, Desk};

#[tokio::test]
async fn openapi_and_the_manual_list_the_same_routes_and_each_needs_a_token() {
    let desk = Desk::open().await;
    let anyone = Api::new(&desk.node.url, "");
    let description = anyone.get("openapi.json").await.expect(200);
    assert_eq!(description["security"][0]["token"], serde_json::json!([]));
    assert_eq!(description["components"]["securitySchemes"]["token"]["scheme"], "bearer");

    let mut routes = Vec::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let problem = &operation["responses"]["401"]["content"]["application/problem+json"]["schema"]["$ref"];
            assert_eq!(problem, "#/components/schemas/Problem");
            let answer = Answer::to(anyone.request(method.to_uppercase().parse().unwrap(), path)).await;
            answer.is_problem(401, "unauthenticated", &["Authorization: Bearer"]);
            assert!(answer.header("www-authenticate").starts_with("Bearer"));
            routes.push(format!("{method} {path}"));
        }
    }
    routes.sort();
    let rows =
        include_str!("../../../../docs/api.md").lines().filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let documented = rows.filter_map(|(route, _)| route.split_once(" /"));
    let mut expected: Vec<_> =
        documented.map(|(method, path)| format!("{} /api/v1/{path}", method.to_lowercase())).collect();
    expected.sort();
    assert!(expected.contains(&"post /api/v1/workflows".to_owned()));
    assert_eq!(routes, expected);
}

#[tokio::test]
async fn every_schema_that_openapi_refers_to_is_in_it() {
    let desk = Desk::open().await;
    let answer = desk.admin.get("openapi.json").await;
    let description: Value = answer.expect(200);
    let pointers: Vec<_> =
        answer.text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(pointers.contains(&"/components/schemas/Workflow"));
    let missing: Vec<_> = pointers.iter().filter(|pointer| description.pointer(pointer).is_none()).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
