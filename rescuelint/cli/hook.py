import click

from rescuelint.agents.hook import serve


@click.command()
def command() -> int:
    """Answer one hook event from Claude Code or Codex, read as JSON on standard input.

    Exits 2 to refuse an edit or a stop, with the reason on standard error. `init` installs it.
    """
    return serve()
