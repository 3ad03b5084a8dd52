"""Time `batch` on a manifest, and on the same rescues ten times over.

    python benchmarks/batch_scaling.py MANIFEST [options of batch]

A first run fills the cache of environments. Linux only: memory is read from /proc.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import tomlkit

from rescuelint.engine.batch import manifest
from rescuelint.engine.batch.manifest import Entry


def repeated(entries: list[Entry], folder: Path, times: int) -> str:
    tables = []
    for copy in range(times):
        for entry in entries:
            fields = entry._asdict() | vars(entry.change(folder)) | {"project": f"{entry.project}-{copy}"}
            tables.append({key: str(v) if isinstance(v, Path) else v for key, v in fields.items() if v})
    return tomlkit.dumps({"rescue": tables})


def measure(label: str, path: Path, results: Path) -> None:
    command = [sys.executable, "-m", "rescuelint", "batch", path, "--results", results, *sys.argv[2:]]
    started, cpu, peak = time.monotonic(), sum(os.times()[2:4]), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(IndexError):  # it has just ended
            peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"batch exited {process.returncode}; run it on the manifest to see why")
    seconds, cpu = time.monotonic() - started, sum(os.times()[2:4]) - cpu
    print(f"{label:<22}{seconds:8.1f} s{cpu:8.1f} s of CPU{peak / 1024:6.0f} MB in batch itself", flush=True)


def main() -> None:
    source = Path(sys.argv[1]).resolve()
    entries = manifest.read(source)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        measure("filling the cache", source, scratch / "warm")
        for times in (1, 10):
            path = scratch / f"{times}.toml"
            path.write_text(repeated(entries, source.parent, times))
            measure(f"{times * len(entries)} rescues", path, scratch / str(times))
            measure("  resumed, all saved", path, scratch / str(times))


if __name__ == "__main__":
    main()
