//! Agents and a flow from a TOML file, run over a batch of tasks with a `user` step in each.
//!
//! `cargo run --example rearrange`, or `cargo run --example rearrange -- my-swarm.toml`

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use indicatif::ProgressBar;
use swarm_core::Console;
use swarm_core::builder::{AgentSpec, SwarmBuilder};
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_core::serde::Deserialize;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rearrange.toml");

#[derive(Debug, PartialEq, Deserialize)]
#[serde(crate = "swarm_core::serde", deny_unknown_fields)]
struct Config {
    name: String,
    #[serde(default)]
    description: String,
    flow: String,
    tasks: Vec<String>,
    agents: Vec<AgentSpec>,
}

/// The price of each spare part.
#[tool]
fn price_list() -> &'static str {
    "chain $25, cassette $40, brake pads $12, brake cable $8, spoke $2"
}

#[tokio::main]
async fn main() -> ExitCode {
    let path = std::env::args_os().nth(1).unwrap_or(SAMPLE.into());
    let Err(error) = run(path.as_ref()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {}", as_text(&error));
    ExitCode::FAILURE
}

async fn run(path: &Path) -> Result<(), Box<dyn Error>> {
    let config = std::fs::read(path).map_err(Box::from).and_then(|bytes| parse(&bytes));
    let config = config.map_err(|error| format!("{}: {error}", path.display()))?;
    let is_live = std::env::var_os("SWARM_MODEL").is_some_and(|model| !model.is_empty());
    let (model, mut console) = if is_live {
        (Model::from_env()?, Console::new())
    } else {
        println!("SWARM_MODEL is not set, so the model's replies and yours are scripted.");
        (stand_in(), Console::scripted(vec!["Go ahead."; 100]))
    };

    let swarm = SwarmBuilder::new(config.name)
        .description(config.description)
        .tool::<price_list>()
        .add_agents(config.agents)
        .flow("main", config.flow)
        .build(model)?;
    if let Some(outline) = swarm.graph().outline("main") {
        println!("{}", as_text(&format!("{}: {outline}", swarm.graph().name)));
    }

    let bar = ProgressBar::new(config.tasks.len() as u64);
    bar.tick();
    let batch = swarm.batch(swarm.flow("main")?, (), &config.tasks).concurrency(4);
    let items =
        batch.on_progress(move |done| bar.set_position(done.finished as u64)).collect().await;

    // Each task has run up to its first `user` step, and waits there in its own conversation.
    let mut failures = 0;
    for (task, mut item) in config.tasks.iter().zip(items) {
        println!("\ntask: {}", as_text(task));
        match &item.result {
            Ok(run) => {
                for (step, output) in run.outputs() {
                    let output = output.as_str().map_or_else(|| output.to_string(), String::from);
                    println!("{step}: {}", as_text(&output));
                }
            }
            Err(error) => println!("error: {}", as_text(error)),
        }
        let mut failed = item.result.is_err();
        while !failed && item.conversation.state().awaits_user() {
            let Some(line) = console.read("you:").await? else { return Ok(()) };
            failed = console.show(item.conversation.stream(line)).await.is_err();
        }
        failures += usize::from(failed);
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} tasks failed", config.tasks.len()).into()),
    }
}

/// Reads UTF-8, or the UTF-16 that a byte order mark announces.
fn parse(bytes: &[u8]) -> Result<Config, Box<dyn Error>> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        return Err("this file is not UTF-8; save it again in that encoding".into());
    }
    Ok(toml::from_str(&text)?)
}

/// Quotes each agent's instructions, so that it suits any file.
fn stand_in() -> Model {
    Model::from_fn(|request| {
        let first_line = request.instructions.lines().next().unwrap_or_default();
        Ok(Reply::text(format!("[a reply to “{first_line}”]")))
    })
}

/// Keeps a model or a file from steering the terminal.
fn as_text(text: &impl ToString) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = include_str!("rearrange.toml");

    #[test]
    fn the_file_reads_alike_however_an_editor_saved_it() {
        let windows = format!("\u{feff}{}", TEXT.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [windows.as_bytes(), &utf16] {
            assert_eq!(parse(saved).unwrap(), parse(TEXT.as_bytes()).unwrap());
        }
        let misspelt = parse(TEXT.replace("tools =", "tool =").as_bytes()).unwrap_err();
        assert!(misspelt.to_string().contains("unknown field `tool`"));
    }

    #[tokio::test]
    async fn the_sample_waits_for_a_person_and_then_writes_a_quote() {
        let Config { name, agents, flow, tasks, .. } = parse(TEXT.as_bytes()).unwrap();
        let mut builder = SwarmBuilder::new(name);
        builder.tool::<price_list>().add_agents(agents).flow("main", flow);
        let swarm = builder.build(stand_in()).unwrap();
        let items = swarm.batch(swarm.flow("main").unwrap(), (), tasks).collect().await;
        assert_eq!(items.len(), 3);
        for mut item in items {
            assert_eq!(item.result.unwrap().outcome(), Outcome::Paused);
            let turn = item.conversation.send("Go ahead.").await.unwrap();
            assert!(turn.text().contains("Write the customer a quote"));
        }
    }
}
