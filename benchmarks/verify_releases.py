"""Run `rescuelint verify`, with no settings, on pairs of releases, and print a table of the verdicts.

Each line of PAIRS is `NAME BEFORE AFTER`. Source distributions come from your index; none of
their code runs outside the sandbox. Reports are saved in FOLDER, and a saved one is not made again.
"""

import argparse
import json
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from html import unescape
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen, urlretrieve


def unpacked(index: str, name: str, version: str, folder: Path) -> Path:
    target = folder / f"{name}-{version}"
    if not target.exists():
        with urlopen(f"{index.rstrip('/')}/{name}/") as page:
            links = re.findall(r'href="([^"#]+)', page.read().decode())
        wanted = [link for link in links if link.endswith((f"-{version}.tar.gz", f"-{version}.zip"))]
        if not wanted:
            raise OSError(f"{name} {version} has no source distribution")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            archive, _ = urlretrieve(urljoin(page.url, unescape(wanted[0])), f"{scratch}/archive")
            if wanted[0].endswith(".zip"):
                zipfile.ZipFile(archive).extractall(f"{scratch}/files")
            else:
                tarfile.open(archive).extractall(f"{scratch}/files", filter="data")  # noqa: SIM115
            next(Path(scratch, "files").iterdir()).rename(target)
    return target


def row(index: str, pair: list[str], folder: Path, options: list[str]) -> str:
    name, *versions = pair
    saved = folder / f"{'-'.join(pair)}.json"
    if not saved.exists():
        before, after = (unpacked(index, name, version, folder) for version in versions)
        command = [sys.executable, "-m", "rescuelint", "verify", "--before", before, "--after", after]
        run = subprocess.run([*command, *options, "--format=json", f"--output={saved}"], capture_output=True)
        if not saved.exists():
            raise OSError(run.stderr.decode().splitlines()[-1])
    report = json.loads(saved.read_text())
    seconds = sum(probe["seconds"] for probe in report["probes"])
    return f"{report['verdict']} | {seconds:.0f} | {report['summary'][:160].replace('|', '/')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to verify.")
    parser.add_argument("pairs", type=Path, metavar="PAIRS")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--index", required=True, metavar="URL", help="a simple index, as pip takes it")
    arguments, options = parser.parse_known_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| Project | Before | After | Verdict | Seconds | Why |\n|---|---|---|---|---|---|")
    for line in arguments.pairs.read_text(encoding="utf-8-sig").splitlines():
        if pair := line.partition("#")[0].split():
            try:
                result = row(arguments.index, pair, arguments.folder, options)
            except OSError as error:
                result = f"none | | {error}"
            print(f"| {' | '.join(pair)} | {result} |", flush=True)


if __name__ == "__main__":
    main()
