"""A Chat Completions server on loopback that plays the model's part in `hello`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

CALLS: list[tuple[str, str]] = [("transfer_to_shipping", "{}"), ("track", '{"order":1042}')]


def reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Makes each call in turn, and then repeats the last result."""
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) >= len(CALLS):
        return {"content": results[-1]}
    name, arguments = CALLS[len(results)]
    return {"tool_calls": [{"id": name, "function": {"name": name, "arguments": arguments}}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": reply(request["messages"])}]}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    Path(sys.argv[1]).write_text(str(server.server_port))
    server.serve_forever()
