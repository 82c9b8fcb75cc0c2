#!/usr/bin/env python3
"""Checks the macros in a real rust-analyzer, over the language server protocol.

Usage: ui-tests/editor.py [RUST_ANALYZER]. It needs the standard library's source, either from
`rustup component add rust-analyzer rust-src` or in RUST_SRC_PATH.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
PROJECT = TARGET / "editor"
FILE = PROJECT / "src/lib.rs"
DOCUMENT = {"uri": FILE.as_uri()}
SOURCE = (ROOT / "ui-tests/pass/whole_language.rs").read_text().split("#[cfg(test)]")[0]

MANIFEST = f"""
[package]
name = "editor"
edition = "2024"

[workspace]

[dependencies]
swarm-core = {{ path = "{ROOT.as_posix()}/swarm-core" }}

[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false
"""


class Server:
    def __init__(self, program: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], cwd=PROJECT, stdin=pipe, stdout=pipe)
        self.sent = 0

    def notify(self, method: str, params: Any, **fields: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def request(self, method: str, **params: Any) -> Any:
        self.sent += 1
        self.notify(method, params, id=self.sent)
        while (reply := self.receive()).get("id") != self.sent or "method" in reply:
            pass
        if reply.get("error", {}).get("code") in (-32801, -32802):  # It was still loading.
            return self.request(method, **params)
        assert "error" not in reply, reply
        return reply["result"]

    def start(self) -> None:
        check = ["cargo", "check", "--quiet", "--message-format=json", f"--target-dir={TARGET}"]
        cargo = {"buildScripts": {"overrideCommand": check}, "sysrootSrc": os.getenv("RUST_SRC_PATH")}
        self.request(
            "initialize",
            rootUri=PROJECT.as_uri(),
            capabilities={"experimental": {"serverStatusNotification": True}},
            initializationOptions={"cargo": cargo, "checkOnSave": False, "cachePriming": {"enable": False}},
        )
        self.notify("initialized", {})
        while not self.receive().get("params", {}).get("quiescent"):
            pass
        opened = {**DOCUMENT, "languageId": "rust", "version": 0, "text": SOURCE}
        self.notify("textDocument/didOpen", {"textDocument": opened})

    def edit(self, text: str) -> None:
        change = {"textDocument": {**DOCUMENT, "version": self.sent}, "contentChanges": [{"text": text}]}
        self.notify("textDocument/didChange", change)

    def ask(self, method: str, text: str, offset: int, **params: Any) -> Any:
        lines = text[:offset].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        return self.request(f"textDocument/{method}", textDocument=DOCUMENT, position=position, **params)

    def problems(self) -> list[str]:
        items = self.request("textDocument/diagnostic", textDocument=DOCUMENT)["items"]
        return [f"{line_of(item)}: {item['message']}" for item in items if item["severity"] <= 2]


def line_of(located: dict[str, Any]) -> str:
    if located.get("uri", DOCUMENT["uri"]) != DOCUMENT["uri"]:
        return located["uri"]
    return SOURCE.split("\n")[located["range"]["start"]["line"]].strip()


def renamed(edits: list[dict[str, Any]]) -> str:
    lines = SOURCE.split("\n")
    spans = {(e["range"]["start"]["line"], e["range"]["start"]["character"], e["range"]["end"]["character"], e["newText"]) for e in edits}
    for line, start, end, text in sorted(spans, reverse=True):
        lines[line] = lines[line][:start] + text + lines[line][end:]
    return "\n".join(lines)


def run(server: Server) -> bool:
    results = []

    def report(name: str, passed: bool, seen: Any) -> None:
        print(f"ok    {name}" if passed else f"FAIL  {name}: {seen}", flush=True)
        results.append(passed)

    problems = server.problems()
    report("a valid swarm has no error", not problems, problems)

    places = [("agents: [triage, ", "billing"), ("triage -> ", "billing"), ("research = ", "split")]
    places += [("true => each try ", "critic"), (") or ", "critic"), ("try critic(", "planner")]
    for before, name in places:
        offset = SOURCE.index(before + name) + len(before)
        found = [line_of(place) for place in server.ask("definition", SOURCE, offset) or []]
        report(f"go to `{name}` from `{before}`", bool(found) and all(f"fn {name}(" in line for line in found), found)

        change = server.ask("rename", SOURCE, offset, newName="other")
        edits = change.get("changes", {}).get(DOCUMENT["uri"]) or change["documentChanges"][0]["edits"]
        expected = re.sub(rf"(?<!\.)\b{name}\b", "other", SOURCE)
        missed = set(renamed(edits).split("\n")) - set(expected.split("\n"))
        report(f"rename `{name}` from `{before}`", not missed, missed)

    for line, typed in [("    match username {", "    ctx.\n"), ("    match username {", "    if ctx.cu\n")]:
        text = SOURCE.replace(line, typed + line)
        server.edit(text)
        items = server.ask("completion", text, SOURCE.index(line) + len(typed) - 1)["items"]
        labels = [item["label"] for item in items]
        report(f"complete `{typed.strip()}` in a tool", "customer" in labels, labels[:9])

    server.edit(SOURCE)
    for before, field in [("critic(planner.", "steps"), ("match critic.", "approved")]:
        change = server.ask("rename", SOURCE, SOURCE.index(before + field) + len(before), newName="other")
        edits = change.get("changes", {}).get(DOCUMENT["uri"]) or change["documentChanges"][0]["edits"]
        expected = re.sub(rf"(?<=\.){field}\b|\b{field}(?=:)", "other", SOURCE)
        missed = set(renamed(edits).split("\n")) - set(expected.split("\n"))
        report(f"rename the field `{field}` from `{before}`", not missed, missed)

    for before, field in [("critic(planner.", "steps"), ("match critic.", "approved")]:
        for typed in [field[:2], ""]:
            text = SOURCE.replace(before + field, before + typed, 1)
            server.edit(text)
            found = server.ask("completion", text, SOURCE.index(before + field) + len(before + typed))
            labels = [item["label"] for item in (found or {}).get("items", [])]
            report(f"complete `{before}{typed}`", field in labels, labels[:9])

    server.edit(SOURCE)
    for before, name in [("swarms: [", "Support"), ("supervisor -> ", "Support"), ("-> Support::", "both")]:
        change = server.ask("rename", SOURCE, SOURCE.index(before + name) + len(before), newName="Other")
        edits = change.get("changes", {}).get(DOCUMENT["uri"]) or change["documentChanges"][0]["edits"]
        missed = set(renamed(edits).split("\n")) - set(re.sub(rf"\b{name}\b", "Other", SOURCE).split("\n"))
        report(f"rename `{name}` from `{before}`", not missed, missed)

    for before, name in [("swarms: [", "Support"), ("-> Support::", "both")]:
        text = SOURCE.replace(before + name, before + name[:2], 1)
        server.edit(text)
        found = server.ask("completion", text, SOURCE.index(before + name) + len(before) + 2)
        labels = [item["label"] for item in (found or {}).get("items", [])]
        report(f"complete `{before}{name[:2]}`", name in labels, labels[:9])

    guard = "triage => supervisor if ctx.tr"
    text = SOURCE.replace(guard + "usted", guard)
    server.edit(text)
    labels = [item["label"] for item in server.ask("completion", text, SOURCE.index(guard) + len(guard))["items"]]
    report("complete `ctx.tr` in a condition", "trusted" in labels, labels[:9])

    server.edit(SOURCE.replace("triage -> billing", "triage -> biling"))
    problems = server.problems()
    report("a misspelt agent has one error", len(problems) == 1 and "did you mean" in problems[0], problems)
    return all(results)


def main() -> int:
    FILE.parent.mkdir(parents=True, exist_ok=True)
    FILE.write_text(SOURCE)
    (PROJECT / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PROJECT)
    server = Server(sys.argv[1] if len(sys.argv) > 1 else "rust-analyzer")
    try:
        server.start()
        return int(not run(server))
    finally:
        server.process.terminate()


if __name__ == "__main__":
    sys.exit(main())
