//! Puts one tool in front of a scripted model.

use serde_json::Value;
use swarm_core::builder::{AgentSpec, AnyTool, BuildError, Dynamic, SwarmBuilder};
use swarm_core::history::{Call, CallStatus};
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::{Model, Swarm};

/// An agent whose instructions name it.
pub fn plain(name: &str) -> AgentSpec {
    AgentSpec::new(name, format!("You are {name}."))
}

/// A tool that returns its arguments.
pub fn echo(schema: Value) -> AnyTool {
    AnyTool::new("echo", "Echoes.", schema, async |arguments| Ok(arguments))
}

/// A swarm whose one agent has this tool.
pub fn desk(tool: AnyTool, model: Model) -> Result<Swarm<Dynamic>, BuildError> {
    let desk = plain("desk").tools([tool.name()]);
    SwarmBuilder::new("Test").add_tool(tool).add_agent(desk).start("desk").build(model)
}

/// Why no swarm takes this tool, if none does.
pub fn refusal(tool: &AnyTool) -> Option<BuildError> {
    desk(tool.clone(), Model::from_fn(|_| Ok(Reply::text("Unused.")))).err()
}

async fn play(tool: AnyTool, script: &ScriptedModel) -> Vec<Call> {
    let swarm = desk(tool, script.model()).unwrap();
    let mut chat = swarm.conversation(());
    chat.send("Go.").await.unwrap();
    chat.history().calls().cloned().collect()
}

/// The schema that the model is shown.
pub async fn shown(tool: AnyTool) -> Value {
    let script = ScriptedModel::new([Reply::text("Done.")]);
    play(tool, &script).await;
    Value::clone(script.requests()[0].tools[0].parameters())
}

/// Calls the tool with this text as its arguments. Gives its result, or why it did not run.
pub async fn call(tool: &AnyTool, arguments: impl ToString) -> Result<Value, String> {
    let mut reply = Reply::call(tool.name(), Value::Null);
    reply.calls[0].arguments = arguments.to_string();
    let script = ScriptedModel::new([reply, Reply::text("Done.")]);
    let call = play(tool.clone(), &script).await.remove(0);
    match call.status {
        CallStatus::Ok => Ok(serde_json::from_str(&call.result).unwrap()),
        CallStatus::Invalid => Err(call.result),
        other => panic!("{other:?}: {}", call.result),
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
