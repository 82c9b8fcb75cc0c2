#!/usr/bin/env python3
"""Measures `cargo check` on a large swarm, against the same code as plain functions.

Usage: benches/compile-time.py [RUNS] [--small]. It prints CPU seconds, the least of three runs by
default, and fails if a ratio is over its limit. `--small` leaves out the runs with 1,000 agents.
"""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
PROJECT = TARGET / "compile-time"
TOOLS_PER_AGENT = 3
RUNS = next((int(word) for word in sys.argv[1:] if word != "--small"), 3)
MAX_OVER_PLAIN = 1.5
# The compiler takes more than ten times as long on ten times as much plain code, so a swarm's growth
# is judged against that. The margin is for noise.
MAX_GROWTH_OVER_PLAIN = 1.1

MANIFEST = f"""
[package]
name = "compile-time"
edition = "2024"

[workspace]

[dependencies]
swarm-core = {{ path = "{ROOT.as_posix()}/swarm-core" }}

[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false
"""

PRELUDE = """
use swarm_core::prelude::*;

#[data]
#[derive(Clone)]
pub struct Shop { pub customer: Option<String> }

pub struct Db;
"""

TOOL_BODY = """{
    ctx.customer = Some(format!("{query} {limit} version 0"));
    Ok(query.to_owned())
}"""

AGENT_BODY = '{ format!("Help {:?}.", ctx.customer) }'


def tool_names(agent: int) -> list[str]:
    return [f"tool_{agent}_{tool}" for tool in range(TOOLS_PER_AGENT)]


def swarm(agents: int) -> str:
    """A binary tree of agents, with a guarded edge down to each and an edge back."""
    items = [PRELUDE]
    for agent in range(agents):
        items += [
            f"""
/// Search the orders.
#[tool]
pub async fn {name}(
    /// What to look for.
    query: &str,
    /// How many to list.
    #[param(default = 10, range = 1..=50)] limit: u32,
    ctx: &mut Shop,
    _db: &Db,
) -> Result<String, ToolError> {TOOL_BODY}"""
            for name in tool_names(agent)
        ]
        items.append(f"""
/// Handles orders.
#[agent(tools = [{", ".join(tool_names(agent))}])]
pub fn agent_{agent}(ctx: &Shop) -> String {AGENT_BODY}""")
    edges = "\n".join(
        f"agent_{(child - 1) // 2} -> agent_{child} if ctx.customer.is_some();"
        f" agent_{child} -> agent_{(child - 1) // 2};"
        for child in range(1, agents)
    )
    names = ", ".join(f"agent_{agent}" for agent in range(agents))
    header = "pub Desk(ctx: Shop, db: Db)"
    items.append(f"swarm! {{ {header} {{ agents: [{names}]; start: agent_0;\n{edges} }} }}")
    return "\n".join(items)


def plain(agents: int) -> str:
    """The same functions, each tool with a struct of arguments. Nothing connects them."""
    items = [PRELUDE, "use swarm_core::{schemars, serde};", "fn ten() -> u32 { 10 }"]
    for agent in range(agents):
        items += [
            f"""
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(crate = "swarm_core::serde")]
pub struct Arguments{agent}x{tool} {{
    /// What to look for.
    pub query: String,
    /// How many to list.
    #[serde(default = "ten")]
    #[schemars(range(min = 1, max = 50))]
    pub limit: u32,
}}

/// Search the orders.
pub async fn {name}(
    Arguments{agent}x{tool} {{ query, limit }}: Arguments{agent}x{tool},
    ctx: &mut Shop,
    _db: &Db,
) -> Result<String, ToolError> {TOOL_BODY}"""
            for tool, name in enumerate(tool_names(agent))
        ]
        items.append(f"/// Handles orders.\npub fn agent_{agent}(ctx: &Shop) -> String {AGENT_BODY}")
    return "\n".join(items)


def check(source: str) -> float:
    """The CPU seconds that `cargo check` takes on this source."""
    (PROJECT / "src/lib.rs").write_text(source)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["cargo", "check", "--quiet", "--target-dir", TARGET], cwd=PROJECT, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def recheck(generate: Callable[[int], str], agents: int) -> float:
    """Each edit adds a line to the first tool's body, which moves all the code after it."""
    source = generate(agents)
    check(source)
    edits = (f'version {run}"\n' + "\n" * run for run in range(1, RUNS + 1))
    seconds = min(check(source.replace('version 0"', edit, 1)) for edit in edits)
    print(f"{generate.__name__:5} {agents:5} agents {seconds:7.2f} s", flush=True)
    return seconds


def main() -> int:
    (PROJECT / "src").mkdir(parents=True, exist_ok=True)
    (PROJECT / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PROJECT)
    baseline, hundred = recheck(plain, 100), recheck(swarm, 100)
    over_plain = hundred / baseline
    print(f"swarm over plain: {over_plain:.2f}x (limit {MAX_OVER_PLAIN}x)")
    if "--small" in sys.argv:
        return int(over_plain > MAX_OVER_PLAIN)
    plain_growth, growth = recheck(plain, 1000) / baseline, recheck(swarm, 1000) / hundred
    limit = plain_growth * MAX_GROWTH_OVER_PLAIN
    print(f"1,000 over 100:   {growth:.1f}x (plain {plain_growth:.1f}x, limit {limit:.1f}x)")
    return int(over_plain > MAX_OVER_PLAIN or growth > limit)


if __name__ == "__main__":
    sys.exit(main())
