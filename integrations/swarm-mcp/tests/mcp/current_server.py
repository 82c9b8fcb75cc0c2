"""A server on the current `mcp`, which sends each result as text and as structured content."""

from mcp.server import MCPServer

server = MCPServer("rooms")


@server.tool()
def name() -> str:
    """Name the free room."""
    return "Oak"


@server.tool()
def floors() -> list[int]:
    """List the floors that have rooms."""
    return [1, 4]


@server.tool()
def seats() -> dict[str, int]:
    """Count the seats of each room."""
    return {"Oak": 12}


server.run()
