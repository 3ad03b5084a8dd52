from importlib.util import find_spec
from pathlib import Path

import click

from rescuelint.model import InputError


@click.command()
@click.option(
    "--repo",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    default=".",
    metavar="DIR",
    help="The checkout to serve.  [default: .]",
)
def command(repo: Path) -> None:
    """Serve map and check to an agent, over standard input and output."""
    # Semgrep brings an older SDK, under the same name.
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise InputError(
            "the server needs version 2 of the MCP SDK. Run `pip install '.[mcp]'` in rescuelint's checkout."
        )
    from rescuelint.agents.mcp_server import server

    server(repo.resolve()).run("stdio")
