"""How many faults in rescuelint's own code the corpus notices. Lists those that it does not.

python benchmarks/mutants.py rescuelint/checks --count 150
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rescuelint.probes.mutation.mutants import replacements

ROOT = Path(__file__).parent.parent
LINES_PER_MUTANT = 3  # enough lines to draw from, since many have no mutant
RUN_CASES = """
import sys
from tests.check.test_corpus import CASES, test_case
for rule in sys.argv[1:]:
    for case in CASES:
        if case.rule == rule:
            test_case(case)
"""


def sample(root, folders, count, seed):
    """(path, replacement) pairs. Lines are drawn first, as it takes long to make every mutant."""
    chance = random.Random(seed)
    paths = sorted(path for folder in folders for path in (root / folder).rglob("*.py"))
    sources = {path: path.read_text(encoding="utf-8") for path in paths}
    lines = [(path, line + 1) for path in paths for line in range(sources[path].count("\n"))]
    drawn = {}
    for path, line in chance.sample(lines, min(len(lines), count * LINES_PER_MUTANT)):
        drawn.setdefault(path, set()).add(line)
    mutants = [(path, mutant) for path in drawn for mutant in replacements(sources[path], drawn[path])]
    return sorted(chance.sample(mutants, min(len(mutants), count)))


def rules_to_try(root, path):
    """A rule's file meets its own cases. Any other meets all, first those of the rules that import it."""
    checks = {
        page.stem: root / "rescuelint/checks" / f"{page.stem.replace('-', '_')}.py"
        for page in sorted(root.glob("corpus/*.md"))
    }
    if own := [rule for rule, check in checks.items() if check == path]:
        return own
    parts = path.relative_to(root).with_suffix("").parts
    names = [".".join(parts[: end + 1]) for end in range(len(parts))]

    def nearness(rule):
        source = checks[rule].read_text(encoding="utf-8").replace(" import ", ".")
        return sum(name in source for name in names)

    return sorted(checks, key=nearness, reverse=True)


def run_cases(root, rules, limit):
    """Stops at the first case that fails."""
    command = [sys.executable, "-B", "-c", RUN_CASES, *rules]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=limit)


def fate(root, path, mutant, limit):
    source = path.read_text(encoding="utf-8")
    path.write_text(source[: mutant.start] + mutant.text + source[mutant.end :], encoding="utf-8")
    try:
        return "killed" if run_cases(root, rules_to_try(root, path), limit).returncode else "survived"
    except subprocess.TimeoutExpired:
        return "timed out"
    finally:
        path.write_text(source, encoding="utf-8")


def describe(root, path, mutant):
    old = path.read_text(encoding="utf-8")[mutant.start : mutant.end]
    old, new = (" ".join(text.split()) for text in (old, mutant.text))
    return f"{path.relative_to(root)}:{mutant.line}\n  - {old}\n  + {new}"


def copy_project(root):
    for folder in ("rescuelint", "rules", "corpus", "tests"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    # Bytecode that goes by a file's time and size could hide a mutant.
    by_content = ("--invalidation-mode", "checked-hash")
    subprocess.run([sys.executable, "-m", "compileall", "-q", *by_content, root / "rescuelint"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="relative to the repository's root")
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit", type=float, default=120, help="seconds for each mutant")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        copy_project(root)
        baseline = run_cases(root, [page.stem for page in root.glob("corpus/*.md")], limit=None)
        if baseline.returncode:
            sys.exit(f"The corpus fails with no mutant:\n{baseline.stderr}")
        fates = Counter()
        for path, mutant in sample(root, options.folders, options.count, options.seed):
            outcome = fate(root, path, mutant, options.limit)
            fates[outcome] += 1
            if outcome != "killed":
                print(outcome, describe(root, path, mutant), flush=True)
    print(f"{fates['killed']} of {fates.total()} killed; {fates['timed out']} more timed out")


if __name__ == "__main__":
    main()
