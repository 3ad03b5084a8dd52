from pathlib import Path
from typing import BinaryIO

import click

from rescuelint import report
from rescuelint.cli.options import report_options, write
from rescuelint.engine import saved


@click.command()
@click.argument("file", metavar="REPORT.json", type=click.File("rb"))
@report_options
def command(file: BinaryIO, format_name: str, output: Path | None) -> int:
    """Show a saved JSON report in another format, without a second run.

    Reads standard input when the file is -. Exits 0 whatever the report's verdict.
    """
    write(report.render(saved.load(file.name, file.read()), format_name), output)
    return 0
