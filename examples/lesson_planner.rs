//! A planner and a reviewer take turns until a budget of two reviews is spent.
//!
//! `cargo run --example lesson_planner`

mod tour;

use swarm_core::models::Reply;
use swarm_core::prelude::*;

#[data]
#[derive(Clone, Default)]
struct Lesson {
    plans: Vec<String>,
    reviews: Vec<String>,
}

impl Lesson {
    fn reviews_left(&self) -> usize {
        2_usize.saturating_sub(self.reviews.len())
    }
}

/// Save a draft of the lesson plan.
#[tool]
fn save_plan(plan: String, ctx: &mut Lesson) -> &'static str {
    ctx.plans.push(plan);
    "Saved."
}

/// Save a review, and send it to the planner.
#[tool(requires = ctx.reviews_left() > 0)]
fn save_review(review: String, ctx: &mut Lesson) -> Goto<planner> {
    ctx.reviews.push(review);
    planner::goto("Saved.")
}

/// Commissions and approves the lesson.
#[agent]
fn teacher(ctx: &Lesson) -> String {
    match ctx.plans.last() {
        None => "Ask the planner for a lesson on the user's topic.".into(),
        Some(plan) => format!("Present this finished plan to the user: {plan}"),
    }
}

/// Writes and revises the plan.
#[agent(tools = [save_plan])]
fn planner(ctx: &Lesson) -> String {
    let left = ctx.reviews_left();
    format!(
        "Write or revise a short lesson plan and save it. Have it reviewed: {left} reviews left."
    )
}

/// Reviews the saved plan.
#[agent(tools = [save_review])]
fn reviewer() -> &'static str {
    "Name the plan's one greatest weakness, and save that as your review."
}

swarm! {
    School(ctx: Lesson) {
        agents: [teacher, planner, reviewer];
        start: teacher;

        teacher -> planner when "a plan is needed" if ctx.reviews_left() > 0;
        planner -> reviewer when "a saved plan awaits review" if ctx.reviews_left() > 0;

        teacher then end;
        default then teacher;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (model, mut console) = script().unless_live()?;
    Ok(console.run(&mut School::new(model).conversation(Lesson::default())).await?)
}

fn script() -> tour::Script {
    let plan = |plan: &str| Reply::call("save_plan", json!({ "plan": plan }));
    let review = |review: &str| Reply::call("save_review", json!({ "review": review }));
    tour::Script {
        user: &["Plan a lesson on the phases of the moon."],
        model: vec![
            Reply::handoff("planner"),
            plan("A talk, then a quiz."),
            Reply::handoff("reviewer"),
            review("The pupils only listen."),
            plan("A talk, a lamp-and-orange model, then a quiz."),
            Reply::handoff("reviewer"),
            review("That is too much for one hour."),
            plan("A lamp-and-orange model, then a quiz."),
            Reply::text("The third draft is ready."),
            Reply::text("The class builds a lamp-and-orange model, then takes a quiz."),
        ],
    }
}

#[tokio::test]
async fn the_script_spends_both_reviews() {
    let (model, mut console) = script().play();
    let mut chat = School::new(model).conversation(Lesson::default());
    console.run(&mut chat).await.unwrap();
    assert_eq!((chat.context().plans.len(), chat.context().reviews_left()), (3, 0));
    let round = ["planner -> reviewer (handoff)", "reviewer -> planner (jump)"];
    let log =
        [&["teacher -> planner (handoff)"][..], &round, &round, &["planner -> teacher (then)"]];
    assert_eq!(tour::transfers(chat.history()), log.concat());
}
