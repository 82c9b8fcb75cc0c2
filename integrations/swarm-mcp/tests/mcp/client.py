"""Makes calls with the official client, and prints the tool list and the results as JSON.

Usage: client.py MODE URL_OR_PROGRAM '[[tool, arguments], ...]'
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(mode: str, server: str, calls: str) -> None:
    target = server if server.startswith("http") else StdioServerParameters(command=server)
    async with Client(target, mode=mode) as client:
        listed = await client.list_tools()
        results = [await client.call_tool(tool, arguments) for tool, arguments in json.loads(calls)]
    report = {
        "tools": {tool.name: tool.input_schema for tool in listed.tools},
        "texts": [result.content[0].text for result in results],
        "errors": [bool(result.is_error) for result in results],
        "structured": [result.structured_content for result in results],
    }
    print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
