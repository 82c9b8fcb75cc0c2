"""A server that misbehaves on request. It needs only Python's standard library.

Usage: faulty_server.py stdio|json|events FOLDER

Over HTTP it listens on loopback, and writes its address to FOLDER/address. Each start adds a line
to FOLDER/starts, and each call one to FOLDER/calls. FOLDER/mode, if it exists, changes the start.
"""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
transport, folder = sys.argv[1], Path(sys.argv[2])
mode = (folder / "mode").read_text() if (folder / "mode").exists() else ""
SESSION = str(os.getpid())


def record(name: str, line: str) -> None:
    with open(folder / name, "a") as file:
        file.write(line + "\n")


def tool_page(cursor: int) -> Json:
    if mode == "huge":
        tool = {"name": f"tool{cursor}", "description": "x" * 2**20, "inputSchema": {}}
        return {"tools": [tool], "nextCursor": str(cursor + 1)}
    text = {"type": "string"}
    parameters = {
        "say": {"words" if mode == "renamed" else "text": text},
        "send": {"line": text},
        "die": {"helper": {"type": "boolean"}},
        "status": {"code": {"type": "integer"}, "body": text},
    }
    if mode == "renamed":
        del parameters["die"]
    schemas = {name: {"type": "object", "properties": it} for name, it in parameters.items()}
    return {"tools": [{"name": name, "inputSchema": it} for name, it in schemas.items()]}


def answer(request: Json) -> bytes:
    """The `send` tool answers with its `line`, after filling in the words in capitals."""
    method, parameters = request["method"], request.get("params", {})
    tool, arguments = parameters.get("name"), parameters.get("arguments", {})
    outcome: Json = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        about = {"name": "faulty", "version": "1"}
        capabilities: Json = {"tools": {}}
        hello = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}
        outcome = {"result": hello}
    elif mode == "fragile" and method == "server/discover":
        sys.exit("unknown request")
    elif method == "tools/list":
        outcome = {"result": tool_page(int(parameters.get("cursor", 0)))}
    elif tool == "say":
        outcome = {"result": {"content": [{"type": "text", "text": arguments["text"]}]}}
    elif tool == "send":
        line = arguments["line"].replace("ID", str(request["id"])).encode()
        line = line.replace(b"DEEP", b"[" * 5000 + b"]" * 5000).replace(b"LATIN", b"caf\xe9")
        return line.replace(b"HUGE", b"x" * 17 * 2**20) if b"HUGE" in line else line
    elif tool == "die":
        if arguments.get("helper"):  # It outlives the process group, and keeps the pipes open.
            subprocess.Popen(["sh", "-c", "while read line; do :; done"], start_new_session=True)
        os._exit(1)
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}).encode()


def read(body: bytes) -> Json:
    request: Json = json.loads(body)
    if request.get("method") == "tools/call":
        record("calls", request["params"]["name"])
    return request


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers.get("Mcp-Session-Id", SESSION) != SESSION:
            error = {"code": -32000, "message": "No valid session ID"}
            self.start(400, "application/json")
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode())
            return
        request = read(body)
        if "id" not in request:
            self.start(202, "text/plain")
        elif request.get("params", {}).get("name") == "status":
            arguments = request["params"]["arguments"]
            self.start(arguments["code"], "application/json")
            self.wfile.write(arguments["body"].encode())
        elif transport == "json":
            body = answer(request)
            self.start(200, "application/json")
            self.wfile.write(body)
        else:
            self.start(200, "text/event-stream")
            self.wfile.write(b"id: 1\nretry: 10\ndata:\n\n")  # The stream can now be resumed.
            self.wfile.write(b"data: " + answer(request) + b"\n\n")

    def do_GET(self) -> None:
        self.start(405, "text/plain")

    def start(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Mcp-Session-Id", SESSION)
        self.end_headers()


record("starts", SESSION)
if mode == "broken":
    sys.exit("no licence")
while mode == "held" and (folder / "mode").read_text() == "held":
    time.sleep(0.02)
if transport == "stdio":
    print("Starting up...", flush=True)
    for line in sys.stdin.buffer:
        if "id" in (request := read(line)):
            sys.stdout.buffer.write(answer(request) + b"\n")
            sys.stdout.buffer.flush()
else:
    address = folder / "address"
    port = int(address.read_text().split(":")[1]) if address.exists() else 0
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    address.write_text(f"127.0.0.1:{server.server_port}\n")
    record("listening", SESSION)
    server.serve_forever()
