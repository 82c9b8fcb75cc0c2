//! Conversations that an earlier version stored.

use serde_json::{Map, Value};
use swarm_core::models::ScriptedModel;
use swarm_core::prelude::*;
use swarm_restate::Listing;

use crate::cluster::Cluster;
use crate::desk::{Desk, Till};
use crate::texts;

/// Restate's state as workers of format 1 wrote it, when `clerk` was `front` and `refund` was
/// `repay`. Never change it.
const FORMAT_1: &str = include_str!("format-1.json");

/// Has lost its tools.
#[agent]
fn front() -> &'static str {
    "Do as asked."
}

swarm! {
    Bare(ctx: Till) {
        agents: [front];
        start: front;
    }
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn format_1_is_checked_and_goes_on_under_new_names() {
    let cluster = Cluster::start().await;
    for (id, state) in serde_json::from_str::<Map<String, Value>>(FORMAT_1).unwrap() {
        cluster.set_state(&id, &state).await;
    }
    let (client, model) = (cluster.client(), ScriptedModel::default().model());
    let report =
        client.check_upgrade(&Desk::new(model.clone(), cluster.folder.clone())).await.unwrap();
    assert!(report.is_clean() && report.checked == 3, "{report}");
    let waiting = client.list(Listing::awaiting_approval()).await.unwrap().conversations;
    assert_eq!(waiting[0].id, "paused");

    cluster.set_state("damaged", &json!({ "head": "{" })).await;
    let report = client.check_upgrade(&Bare::new(model)).await.unwrap();
    assert_eq!((report.failures.len(), report.lapses.len()), (1, 1), "{report}");
    assert_eq!((&*report.failures[0].0, &*report.lapses[0].0), ("damaged", "paused"));

    cluster.folder.open_gate();
    let [idle, paused, failed] = ["idle", "paused", "failed"].map(|id| cluster.chat(id));
    assert_eq!(idle.send("charge:jam").await.unwrap().agent(), "clerk");
    assert_eq!(texts(&idle).await, ["charge:tea", "[Ok]", "charge:jam", "[Ok]"]);
    let context = idle.read().await.unwrap().unwrap().context_json().unwrap();
    assert_eq!(context, json!({ "charged": ["tea", "jam"] }));
    let call = paused.pending().await.unwrap().remove(0);
    assert_eq!(paused.approve(call.id()).await.unwrap().text(), "[Ok, Ok]");
    assert_eq!(failed.proceed().await.unwrap().text(), "[Ok]");
    assert_eq!(
        (cluster.folder.notes("charge").len(), cluster.folder.notes("refund").len()),
        (1, 1)
    );
}
