#!/usr/bin/env python3
"""Measures the check of untrusted text, in a copy of the workspace in which parts can be left out.

benches/untrusted-text.py channels [SWARMS]
    Leaves out one channel at a time, and fails unless the canary test then finds a leak.
benches/untrusted-text.py check-time
    Counts the instructions of checking a swarm with no marks, with and without the analysis.
    It needs valgrind.
"""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The copy has a target directory of its own, so that no ordinary build picks its code up.
COPY = Path(os.environ.get("SWARM_SCRATCH", ROOT / "target/untrusted-text"))
AGENTS = 30
MAX_SLOWDOWN = 1.05

CHANNELS = "swarm-core/src/graph/validate/untrusted/channels.rs"
CHANNEL = re.compile(r"self\.(link|follow_reads|follow_earlier)\(.*\);")
WITHHOLD = "swarm-core/src/engine/untrusted/withhold.rs"
# Ways that the engine closes: a file, a function, and what that function gives if it does not.
GUARDS = [
    (WITHHOLD, "withholds_failure", "self.program", "false"),
    (WITHHOLD, "admit_to_history", "self.program", "true"),
    ("swarm-core/src/engine/untrusted/mod.rs", "check_untrusted", "program", "Ok(())"),
]
NO_ANALYSIS = 'std::env::var_os("NO_ANALYSIS").is_some()'

# A `const fn` can read no variable, so the length of a swarm's description says what is left out.
# Most swarms are not worth running: those that are refused, and those that the whole check accepts.
HARNESS = """
#![allow(missing_docs, unused)]
mod support;
mod untrusted;
thread_local!(static LEFT_OUT: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
fn number() -> usize { std::env::var("LEFT_OUT").map_or(0, |it| it.parse().unwrap()) }
fn skips(is_accepted: bool, builds: impl Fn() -> bool) -> bool {
    LEFT_OUT.set(0);
    let skips = !is_accepted || std::env::var_os("AT_RUN_TIME").is_none() && builds();
    LEFT_OUT.set(number());
    skips
}
"""


class Copy:
    """The workspace's files, changed in memory."""

    def __init__(self) -> None:
        listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
        self.files = {name: (ROOT / name).read_bytes() for name in listed.decode().splitlines()}
        self.parts: list[str] = []

    def replace(self, name: str, old: str, new: str) -> None:
        text = self.files[name].decode()
        assert old in text, f"{name} no longer has {old!r}"
        self.files[name] = text.replace(old, new, 1).encode()

    def prepend(self, name: str, function: str, statement: str) -> None:
        found = re.search(rf"fn {function}\([^{{]*{{", self.files[name].decode())
        assert found, f"{name} no longer has {function}"
        self.replace(name, found[0], found[0] + statement)

    def is_left_out(self, part: str, graph: str) -> str:
        self.parts.append(part)
        return f"crate::graph::validate::text(&{graph}.description).len() == {len(self.parts)}"

    def add_switches(self) -> None:
        def switch(found: re.Match[str]) -> str:
            return f"if !({self.is_left_out(found[0], 'self.graph')}) {{ {found[0]} }}"

        self.files[CHANNELS] = CHANNEL.sub(switch, self.files[CHANNELS].decode()).encode()
        for name, function, program, value in GUARDS:
            is_off = self.is_left_out(function, f"{program}.graph")
            self.prepend(name, function, f"if {is_off} {{ return {value}; }}")

        canary = "tests/behaviour/untrusted/canary/"
        self.files["tests/behaviour/main.rs"] = HARNESS.encode()
        self.replace("tests/behaviour/untrusted/mod.rs", "mod real_model;", "")
        describe = 'builder.description("x".repeat(crate::LEFT_OUT.get()));'
        self.replace(canary + "plan.rs", "builder.provide(", describe + "builder.provide(")
        self.prepend(canary + "mod.rs", "try_swarm", "crate::LEFT_OUT.set(crate::number());")
        # Only a leak counts, and not a conversation that will not open again.
        self.replace(canary + "mod.rs", "reloaded(&chat)).unwrap()", "reloaded(&chat)).unwrap_or(chat)")
        skips = "crate::number() > 0 && crate::skips(built.is_some(), || build(&plan, true).is_ok())"
        verdict = "let Some(swarm) = built"
        self.replace(canary + "mod.rs", verdict, f"if {skips} {{ return; }} {verdict}")

        is_off = "text(&graph.description).len() == 99"
        self.prepend(CHANNELS.replace("channels", "mod"), "scratch_len", f"if {is_off} {{ return 0; }}")
        closed, item = "swarm-macros/src/data/closed.rs", "swarm-macros/src/item/expand/mod.rs"
        for name, function, value in [
            (closed, "is_closed", "quote!(false)"),
            (closed, "implementation", "None"),
            (item, "channels", "quote!(__swarm::graph::Channels::UNTYPED)"),
        ]:
            self.prepend(name, function, f"if {NO_ANALYSIS} {{ return {value}; }}")
        self.replace("swarm-core/src/graph/item.rs", "pub(crate) const UNTYPED", "pub const UNTYPED")

    def build(self) -> dict[str, str]:
        """Gives the first file that was built for each target, by the target's name."""
        # A module that has since moved would be found twice.
        for folder in {name.split("/")[0] for name in self.files}:
            for path in (COPY / folder).glob("**/*.rs"):
                if path.relative_to(COPY).as_posix() not in self.files:
                    path.unlink()
        for name, content in self.files.items():
            path = COPY / name
            if not path.exists() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        command = "cargo test --workspace --test behaviour --no-run --target-dir target"
        command += " --message-format json-render-diagnostics"
        lines = subprocess.check_output(command.split(), cwd=COPY).splitlines()
        artifacts = (it for it in map(json.loads, lines) if it["reason"] == "compiler-artifact")
        return {it["target"]["name"]: it["filenames"][0] for it in artifacts}


def first_leak(test: str, number: int, part: str, swarms: str) -> str | None:
    """The seed of the first swarm that leaks without this part."""
    env = {**os.environ, "LEFT_OUT": str(number), "SWARM_CANARY_SWARMS": swarms}
    # These change no verdict on a swarm, only what the engine withholds.
    if "failure" in part.lower() or not part.startswith("self."):
        env["AT_RUN_TIME"] = "1"
    output = subprocess.run([test, "canary"], env=env, capture_output=True, text=True).stdout
    found = re.search(r"seed (\d+): the canary is in", output)
    return found[1] if found else None


def channels(test: str, parts: list[str], swarms: str) -> int:
    missed = 0
    for number, part in enumerate(parts, 1):
        seed = first_leak(test, number, part, swarms)
        missed += seed is None
        print(f"{number:2} {f'leaks at seed {seed}' if seed else 'NO LEAK':20} {part}", flush=True)
    print(f"the test fails without {len(parts) - missed} of {len(parts)} parts")
    return int(missed > 0)


def instructions(library: Path, source: str, env: dict[str, str]) -> int:
    """Those of the compiler's run that `cargo check` would make."""
    (COPY / "unmarked.rs").write_text(source)
    sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    command = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null".split()
    command += [f"{sysroot}/bin/rustc", "unmarked.rs", "--edition=2024", "--crate-type=lib"]
    command += ["--emit=metadata", f"-Ldependency={library.parent}", f"--extern=swarm_core={library}"]
    run = subprocess.run(command, cwd=COPY, env={**os.environ, **env}, capture_output=True, text=True)
    found = re.search(r"I\s+refs:\s+([\d,]+)", run.stderr)
    assert run.returncode == 0 and found, run.stderr
    return int(found[1].replace(",", ""))


def check_time(library: Path) -> int:
    sys.argv[1:] = []
    source = runpy.run_path(str(ROOT / "benches/compile-time.py"))["swarm"](AGENTS)

    def described(length: int) -> str:
        return source.replace("pub Desk", f"/// {'x' * length}\npub Desk")

    whole = instructions(library, described(98), {})
    without = instructions(library, described(99), {"NO_ANALYSIS": "1"})
    print(f"with the analysis {whole:,}, without {without:,}: {whole / without - 1:+.1%}")
    return int(whole / without > MAX_SLOWDOWN)


def main() -> int:
    task, *rest = sys.argv[1:] or [""]
    if task not in ("channels", "check-time"):
        sys.exit(__doc__)
    copy = Copy()
    copy.add_switches()
    built = copy.build()
    if task == "channels":
        return channels(built["behaviour"], copy.parts, rest[0] if rest else "10000")
    return check_time(Path(built["swarm_core"]))


if __name__ == "__main__":
    sys.exit(main())
