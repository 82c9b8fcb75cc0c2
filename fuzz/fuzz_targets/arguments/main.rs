//! A model's arguments, for a tool with Rust types or with any schema at all. An input that starts
//! with `{` is the arguments as they stand, and any other is made into JSON.
//!
//! A call is either refused in a few words, or runs within its bounds. What a tool was given
//! decodes to itself. A schema is either refused, or can be sent in any wire format.

#![no_main]

mod json;
mod tools;

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;
use swarm_core::builder::{AgentSpec, AnyTool, Dynamic, SwarmBuilder};
use swarm_core::history::CallStatus;
use swarm_core::models::{Reply, Request};
use swarm_core::serde_json::{self, Value};
use swarm_core::{Model, Swarm, json};
use swarm_fuzz::{run, server};

static TYPED: LazyLock<Swarm<Dynamic>> = LazyLock::new(|| {
    let swarm = desk(AnyTool::of::<tools::echo>()).unwrap();
    call(&swarm, "{}").expect("each parameter is optional, so that it can be fuzzed alone");
    swarm
});

/// A swarm whose model passes the user's message to the tool as its arguments.
fn desk(echo: AnyTool) -> Option<Swarm<Dynamic>> {
    let model = Model::from_fn(|request| match &*request.messages {
        [message] => Ok(Reply::default().and_raw_call("", "echo", &message.text)),
        _ => Ok(Reply::text("Done.")),
    });
    let desk = AgentSpec::new("desk", "Work.").tools(["echo"]);
    SwarmBuilder::new("Fuzz").add_tool(echo).add_agent(desk).start("desk").build(model).ok()
}

/// What the tool returned, or why it did not run.
fn call(swarm: &Swarm<Dynamic>, arguments: &str) -> Result<Value, String> {
    let mut chat = swarm.conversation(());
    run(chat.send(arguments)).unwrap();
    let call = chat.history().calls().next().unwrap();
    match call.status {
        CallStatus::Ok => Ok(serde_json::from_str(&call.result).unwrap()),
        CallStatus::Invalid => Err(call.result.clone()),
        other => panic!("{other:?}: {}", call.result),
    }
}

fn check(swarm: &Swarm<Dynamic>, arguments: &str) {
    match call(swarm, arguments) {
        Ok(given) => assert_eq!(call(swarm, &given.to_string()), Ok(given), "from {arguments}"),
        Err(refusal) => assert!(refusal.chars().count() < 4000, "{refusal}"),
    }
}

fn check_generated(bytes: &mut Unstructured<'_>) -> Result<()> {
    if bytes.arbitrary()? {
        let words: Vec<_> = json::ARGUMENT_WORDS.split('|').collect();
        check(&TYPED, &json::object(bytes, &words)?.to_string());
        return Ok(());
    }
    let words: Vec<_> = json::SCHEMA_WORDS.split('|').collect();
    let mut schema = json::schema(bytes, &words)?;
    let mut arguments = json::value(bytes, &words)?;
    if !arguments.is_object() {
        let definitions = schema["$defs"].take();
        schema = json!({ "properties": { "a": schema }, "$defs": definitions });
        arguments = json!({ "a": arguments });
    }
    let echo = AnyTool::new("echo", "Returns its arguments.", schema, async |given| Ok(given));
    let Some(swarm) = desk(echo) else { return Ok(()) };
    check(&swarm, &arguments.to_string());
    let mut request = Request::new("desk", "Work.", Vec::new());
    request.tools = swarm.tool_specs("desk").into();
    run(server::send(bytes.arbitrary::<u8>()?.into(), &request));
    Ok(())
}

fuzz_target!(|input: &[u8]| match input {
    [b'{', ..] => check(&TYPED, &String::from_utf8_lossy(input)),
    _ => check_generated(&mut Unstructured::new(input)).unwrap(),
});
