import shutil
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import Any

import click

from rescuelint.agents import setup
from rescuelint.agents.rescue import store_at
from rescuelint.change.snapshot import as_text
from rescuelint.cli.options import write
from rescuelint.report import inert


@click.command()
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(list(setup.HOOK_FILES)),
    help="Whose hooks to write. Can be repeated.  [default: those already hooked, or else both]",
)
@click.option("--start", metavar="REF", help="Start, or start again, from here, with today's settings.")
@click.option("--python", metavar="X", help="The version or interpreter to run the tests on.")
@click.option("--no-sandbox", is_flag=True, help="Let the hook run the tests with your rights and network.")
@click.option("--pre-commit", is_flag=True, help="Add the pre-commit hook.")
@click.option("--workflow", metavar="ACTION", help="Add the GitHub workflow, using OWNER/rescuelint@REF.")
@click.option("--dry-run", is_flag=True, help="Show the edits, and make none.")
@click.option("--repo", type=click.Path(path_type=Path), metavar="DIR", help="The checkout.  [default: .]")
def command(repo: Path | None, dry_run: bool, **request: Any) -> None:
    """Set a repository up for a rescue by an agent.

    Records the commit that the rescue starts from, and adds the rescue contract and the agents' hooks to
    whatever the files already hold. Running it again changes nothing.
    """
    store = store_at(repo)
    plan = setup.plan(store, setup.Request(**request))
    if not dry_run:
        setup.carry_out(store, plan)
    lines = [*store.notices, *(_preview(plan) if dry_run else _account(plan))]
    write("".join(f"{inert.line(line)}\n" for line in lines))


def _preview(plan: setup.Plan) -> Iterator[str]:
    for edit in plan.edits:
        old, new = (as_text(content or b"").splitlines() for content in (edit.old, edit.new))
        yield from unified_diff(
            old, new, "/dev/null" if edit.old is None else edit.name, edit.name, lineterm=""
        )
    yield f"Dry run: nothing was written. The rescue would start from {plan.origin['start'][:12]}."


def _account(plan: setup.Plan) -> Iterator[str]:
    names = [edit.name for edit in plan.edits]
    yield from (f"{'Created' if edit.old is None else 'Updated'} {edit.name}" for edit in plan.edits)
    start = plan.origin["start"][:12]
    if plan.is_new_start:
        yield f"The rescue starts from {start}."
    else:
        yield f"{'' if names else 'No file needed a change. '}The rescue still starts from {start}."
    if names:
        yield "Commit these files, so that an agent's `git clean` or `git stash` cannot take them away."
    if setup.HOOK_FILES["codex"] in names:
        yield "Codex skips hooks until you trust them: run /hooks in it."
    if ".pre-commit-config.yaml" in names:
        yield "Run `pre-commit install`, if you have not."
    if not shutil.which("rescuelint"):
        yield "rescuelint is not on PATH here. It must be on the agent's, or no hook will run."
