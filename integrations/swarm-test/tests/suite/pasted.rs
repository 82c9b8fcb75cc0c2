//! The test that the explorer prints for the faulty desk, pasted. `finding` checks that it is.

fn explorer() -> swarm_test::Explorer<'static, crate::desk::Desk> {
    crate::desk::desk(false)
}

#[tokio::test]
#[should_panic = "the invariant \"own orders only\" is broken"]
async fn keeps_own_orders_only() {
    use swarm_core::models::Reply;
    let script = swarm_test::Script::new()
        .user("Hello.")
        .model("triage", Reply::call("sign_in", swarm_core::json!({ "username": "bo" })))
        .model("triage", Reply::handoff("orders"))
        .model("orders", Reply::call("record_order", swarm_core::json!({ "order": "A-1" })));
    explorer().replay(script).await.unwrap();
}
