"""Shows how the cost of `check` grows with a change, and that input past its limits is refused quickly.

    python benchmarks/growth.py BEFORE AFTER

Takes a real change as two folders, and checks 1 and 10 copies of it side by side. Every run has its address
space capped at 1 GiB.
"""

import argparse
import resource
import shutil
import tempfile
from pathlib import Path

from measuring import RESCUELINT, measure

from rescuelint.change.change import MAX_CHANGED_FILES
from rescuelint.change.patch import MAX_PATCH_BYTES

MEMORY_CAP = 1 << 30


def show(title, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    cost = measure([RESCUELINT, "check", *arguments], rounds=1, preexec_fn=cap)
    print(f"{title:34}{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB   exit {cost.exit_code}", flush=True)


def show_folders(title, root, fill):
    """`fill` writes one side into the folder that it is given."""
    sides = [root / title / side for side in ("before", "after")]
    for side in sides:
        side.mkdir(parents=True)
        fill(side)
    show(title, "--before", sides[0], "--after", sides[1])


def copies(sources, count):
    def fill(side):
        for number in range(count):
            copy = shutil.copytree(sources[side.name], side / f"copy{number}")
            for path in copy.rglob("*.py"):  # or a file's parse would serve all its copies
                path.write_bytes(path.read_bytes() + b"\n# %d\n" % number)

    return fill


def huge_file(side):
    with (side / "data.py").open("wb") as file:
        file.write(side.name.encode())
        file.truncate(2 * MEMORY_CAP)


def deep_nesting(side):
    (side / "deep.py").write_text(f"x = {' + '.join([side.name] * 100_000)}\n")


def many_files(side):
    for number in range(MAX_CHANGED_FILES + 1):
        (side / f"{number}.py").write_text(f"x = {side.name!r}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    sources = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for count in (1, 10):
            show_folders(f"the change, {count} times", root, copies(sources, count))
        show_folders("a file of 2 GiB", root, huge_file)
        show_folders("an expression 100,000 deep", root, deep_nesting)
        show_folders(f"{MAX_CHANGED_FILES + 1:,} files", root, many_files)
        with (root / "huge.patch").open("wb") as file:
            file.truncate(64 * MAX_PATCH_BYTES)
        show("a patch of 2 GiB", root / "huge.patch")


if __name__ == "__main__":
    main()
