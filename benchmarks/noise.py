"""Runs `check` over the history of mature projects, where nearly every block is a false alarm.

    python benchmarks/noise.py CLONE... [--commits 150] [--porting 50] [--checkwash] [--output findings.jsonl]

Takes each clone's newest commits that touch Python, and its newest porting commits: those whose subject
speaks of Python versions, compatibility or deprecation.
"""

import argparse
import json
import re
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from peers import checkwash

from rescuelint import rulebook
from rescuelint.change.naming import ChangeName, open_change
from rescuelint.engine.check import check
from rescuelint.settings import Settings
from rescuelint.system.git import Git

PORTING = re.compile(r"\bpy(thon)? ?[23]|\b3\.\d+\b(?!\.)|compat|deprecat|\bsix\b|pyupgrade", re.IGNORECASE)


def commits(clone, ordinary, porting):
    """Yields (commit, subject, is_porting)."""
    wanted = {False: ordinary, True: porting}
    log = Git.containing(clone).text("log", "--no-merges", "--min-parents=1", "--format=%H %s", "--", "*.py")
    for line in log.splitlines():
        commit, _, subject = line.partition(" ")
        is_porting = bool(PORTING.search(subject))
        wanted[is_porting] -= 1
        if wanted[is_porting] >= 0:
            yield commit, subject, is_porting


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=150)
    parser.add_argument("--porting", type=int, default=50)
    parser.add_argument("--rule", action="append", help="run only these rules")
    parser.add_argument("--checkwash", action="store_true", help="also ask checkwash, from PATH")
    parser.add_argument("--output", type=Path, help="write each commit's findings here, to be read")
    options = parser.parse_args()
    ignored = tuple(name for name in rulebook.names() if options.rule and name not in options.rule)
    rows = []
    for clone in options.clones:
        tally = Counter()
        for commit, subject, is_porting in commits(clone, options.commits, options.porting):
            change = open_change(ChangeName(repo=clone, base=f"{commit}^", head=commit))
            report = check(change, Settings(ignore=ignored))
            crashes = [item.reason for item in report.unexamined if "internal error" in item.reason]
            kind = "porting" if is_porting else "other"
            tally.update([kind, f"{kind} {report.verdict}", *["crashed"] * bool(crashes)])
            if options.checkwash:
                tally[f"checkwash: {kind} {checkwash(clone, commit)}"] += 1
            if report.findings or crashes:
                row = {"clone": str(clone), "commit": commit, "subject": subject, "porting": is_porting}
                rows.append(row | {"findings": list(map(asdict, report.findings)), "crashes": crashes})
        print(clone, dict(sorted(tally.items())), flush=True)
    if options.output:
        options.output.write_text("".join(json.dumps(row) + "\n" for row in rows))
    sys.exit(any(row["crashes"] for row in rows))


if __name__ == "__main__":
    main()
