//! The conversation that plays when there is no live model.

use swarm_core::json;
use swarm_core::models::Reply;

pub const USER: &[&str] = &["Where is my order?", "ada, 1815", "B-2", "Sorry, A-1."];

pub fn replies() -> Vec<Reply> {
    vec![
        Reply::text("Welcome. What are your account name and PIN?"),
        Reply::call("sign_in", json!({ "account": "ada", "pin": "1815" })),
        Reply::handoff("orders"),
        Reply::text("Thanks, Ada. Which order is it?"),
        Reply::call("select_order", json!({ "id": "B-2" })),
        Reply::text("I can't find B-2 on your account."),
        Reply::call("select_order", json!({ "id": "A-1" })),
        Reply::call("delivery_report", json!({})),
        Reply::text("It left Ghent on Tuesday, so it is due on Thursday."),
        Reply::text("Your telescope is on its way, and should arrive on Thursday."),
        Reply::text("Good news: your telescope is on its way, and should arrive on Thursday."),
    ]
}
