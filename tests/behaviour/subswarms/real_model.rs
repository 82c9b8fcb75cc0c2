//! The wording of a handoff to a subswarm, on a real model.

use super::shop::*;
use crate::real_model::real_model;
use crate::support::*;

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_desk_hands_off_to_the_right_swarm() {
    let swarm = Shop::new(real_model(), Log::default())
        .model_for::<(Billing, billing::triage)>(script([say("Which invoice?")]).model());
    let mut chat = swarm.conversation(Customer::default(), Caller("kim"));
    let turn = chat.send("You charged me twice, and I want a refund.").await.unwrap();
    assert_eq!(turn.agent(), "Billing::triage");
}
