from pathlib import Path

import click

from rescuelint.cli.options import output_option, write


@click.command()
@click.argument("queries", nargs=-1, metavar="[FILE|NAME]...")
@click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="The checkout, a folder in it, or a plain folder.  [default: .]",
)
@click.option(
    "--format", "format_name", type=click.Choice(["markdown", "json"]), default="markdown", show_default=True
)
@output_option
def command(queries: tuple[str, ...], repo: Path, format_name: str, output: Path | None) -> None:
    """Show what to know before editing, without running anything.

    For a FILE or NAME: where it is really defined, who uses it, which tests reach it, which data files
    feed it, and which look-alike files are dead. With neither: the rescue plan.
    """
    from rescuelint.engine.map import answer
    from rescuelint.report.map import render

    write(render(answer(repo, queries), format_name), output)
