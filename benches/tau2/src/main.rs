//! The retail domain of Sierra Research's tau2-bench, as a swarm. See `README.md`.

mod benchmark;
mod explore;
mod gold;
mod hash;
mod live;
mod policy;
mod records;
mod retail;
mod shop;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pico_args::Arguments;
use swarm_core::{Model, Price};

use benchmark::Benchmark;

const USAGE: &str = "\
Usage: swarm-tau2 COMMAND DIR [OPTIONS]

DIR holds db.json, tasks.json, policy.md and gold-hashes.json. Any of them may be packed as NAME.gz.

gold      Plays each task's gold actions, and compares the final database.
  --tasks ID,ID            Only these tasks
explore   Plays a hostile model, with all guards on and then without each in turn.
  --seeds N                Searches for each guard [3]
  --steps N                Model replies in one search [20000]
live      Runs the benchmark on SWARM_MODEL, with a simulated user.
  --tasks ID,ID            Only these tasks
  --repeats N              Runs of each task [1]
  --concurrency N          Runs at once [4]
  --max-turns N            Messages of the user's in one run [30]
  --max-requests N         Requests by the swarm in one turn [30]
  --max-output-tokens N    Tokens in one reply
  --timeout SECONDS        For one request
  --price IN,OUT           Of a million tokens of SWARM_MODEL
  --user-model NAME        Plays the user and the judge [SWARM_MODEL]
  --user-price IN,OUT      Of a million tokens of that model
  --max-cost AMOUNT        Of all runs together
  --no-judge               Scores by the database alone
  --resume                 Carries on the last evaluation
  --out FOLDER             For results and reports [target/evaluations]";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(std::env::args_os().skip(1).collect(), &mut std::io::stdout()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Says whether the command went well. A low score in `live` is no failure, but a run without one is.
async fn run(arguments: Vec<OsString>, out: &mut impl Write) -> Result<bool> {
    let mut arguments = Arguments::from_vec(arguments);
    if arguments.contains(["-h", "--help"]) {
        writeln!(out, "{USAGE}")?;
        return Ok(true);
    }
    match arguments.subcommand()?.as_deref() {
        Some("gold") => gold::run(&open_tasks(arguments)?, out).await,
        Some("explore") => {
            let options = explore::Options {
                seeds: option(&mut arguments, "--seeds")?.map_or(3, NonZero::get),
                steps: option(&mut arguments, "--steps")?.map_or(20_000, NonZero::get),
            };
            explore::run(&open(arguments)?, &options, out).await
        }
        Some("live") => {
            let options = live::Options {
                repeats: option(&mut arguments, "--repeats")?.map_or(1, NonZero::get),
                concurrency: option(&mut arguments, "--concurrency")?.map_or(4, NonZero::get),
                max_turns: option(&mut arguments, "--max-turns")?.map_or(30, NonZero::get),
                max_requests: option(&mut arguments, "--max-requests")?.map_or(30, NonZero::get),
                max_cost: option(&mut arguments, "--max-cost")?,
                judges: !arguments.contains("--no-judge"),
                resumes: arguments.contains("--resume"),
                folder: option(&mut arguments, "--out")?,
            };
            let (model, helper) = models(&mut arguments)?;
            Ok(live::run(&open_tasks(arguments)?, model, helper, &options, out)
                .await?
                .is_complete())
        }
        _ => bail!("name a command\n\n{USAGE}"),
    }
}

/// The swarm's model, and the one that plays the user and the judge.
fn models(arguments: &mut Arguments) -> Result<(Model, Model)> {
    let tokens: Option<NonZero<_>> = option(arguments, "--max-output-tokens")?;
    let timeout: Option<NonZero<_>> = option(arguments, "--timeout")?;
    let configure = |mut model: Model, price: Option<String>| -> Result<Model> {
        if let Some(tokens) = tokens {
            model = model.max_output_tokens(tokens.get());
        }
        if let Some(seconds) = timeout {
            model = model.timeout(Duration::from_secs(seconds.get()));
        }
        let Some(price) = price else { return Ok(model) };
        let (input, output) =
            price.split_once(',').context("write a price as IN,OUT, such as 3,15")?;
        Ok(model.price(Price::per_million(input.trim().parse()?, output.trim().parse()?)))
    };
    let model = configure(Model::from_env()?, option(arguments, "--price")?)?;
    let name: Option<String> = option(arguments, "--user-model")?;
    let helper = name.map_or_else(|| Ok(model.clone()), |name| Model::named(&name))?;
    Ok((model, configure(helper, option(arguments, "--user-price")?)?))
}

fn option<T: FromStr<Err: Display>>(
    arguments: &mut Arguments,
    name: &'static str,
) -> Result<Option<T>> {
    arguments.opt_value_from_str(name).with_context(|| format!("cannot read {name}"))
}

fn open_tasks(mut arguments: Arguments) -> Result<Benchmark> {
    let ids: Option<String> = option(&mut arguments, "--tasks")?;
    let mut benchmark = open(arguments)?;
    if let Some(ids) = ids {
        benchmark.select(&Vec::from_iter(ids.split(',').map(str::trim)))?;
    }
    Ok(benchmark)
}

/// Opens the folder, which is the one argument that no option has taken.
fn open(arguments: Arguments) -> Result<Benchmark> {
    let rest = arguments.finish();
    if let Some(unknown) = rest.iter().find(|it| it.as_encoded_bytes().starts_with(b"--")) {
        bail!("this command has no option {unknown:?}, or it was given twice; see --help");
    }
    let [folder] = &rest[..] else {
        bail!("name one folder with the benchmark's files; see --help")
    };
    Benchmark::open(&PathBuf::from(folder))
}
