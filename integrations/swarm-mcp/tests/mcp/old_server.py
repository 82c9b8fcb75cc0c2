"""A server on `mcp` 1.6, which exits at any request that it does not know."""

import asyncio
import os
from pathlib import Path

from mcp.server.fastmcp import FastMCP

server = FastMCP("old")


@server.tool()
def add(left: int, right: int) -> int:
    """Add two numbers."""
    return left + right


@server.tool()
def crash() -> None:
    """Exit without an answer."""
    os._exit(1)


@server.tool()
async def wait() -> None:
    """Wait to be cancelled, and then write to the file named by NOTE."""
    try:
        await asyncio.sleep(100)
    finally:
        Path(os.environ["NOTE"]).write_text("cancelled\n")


server.run()
