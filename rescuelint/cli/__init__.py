"""The command line, and the one place where errors become exits."""

import sys
from importlib import import_module
from typing import NoReturn

import click

from rescuelint import __version__

COMMANDS = ("check", "verify", "batch", "render", "explain", "map", "init", "hook", "checkpoint", "mcp")


class _LazyGroup(click.Group):
    """Imports only the command that runs: cli/NAME.py holds it as `command`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rescuelint")
def rescuelint() -> None:
    """Tell whether to merge a rescue: a change that makes an old project run on today's Python."""


def main() -> NoReturn:
    # An agent takes exit 2 from a hook as "block", which a fault of ours must never do.
    failure = 1 if sys.argv[1:2] == ["hook"] else 2
    try:
        sys.exit(rescuelint.main(prog_name="rescuelint", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except Exception as error:
        _explain(error)
    sys.exit(failure)


def _explain(error: Exception) -> None:
    import os
    import traceback

    from rescuelint.model import InputError
    from rescuelint.report import inert

    if os.environ.get("RESCUELINT_DEBUG"):
        traceback.print_exception(error)
    message = str(error)
    if not isinstance(error, InputError | OSError):
        message = f"internal error: {error!r}. Please report it; RESCUELINT_DEBUG=1 shows where."
    click.echo("\n".join(inert.lines(f"rescuelint: {message}")), err=True)
