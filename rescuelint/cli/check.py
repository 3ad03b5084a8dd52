from typing import Any

import click

from rescuelint.cli.options import change_options, emit, load, report_options
from rescuelint.engine.check import check


@click.command()
@change_options
@report_options
def command(**options: Any) -> int:
    """Flag what a change silently broke or weakened, without running it.

    With no PATCH (- is standard input) and no option, compares HEAD with the working tree.
    """
    change, settings = load(options)
    with_diffs = options["format_name"] in ("json", "html")
    return emit(
        check(change, settings, trust_accepts=options["trust_accepts"], with_diffs=with_diffs), options
    )
