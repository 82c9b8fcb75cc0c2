"""A server on `mcp` 1.6, which exits at any request that it does not know."""

import asyncio
import os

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
    """Wait to be cancelled."""
    await asyncio.sleep(100)


server.run()
