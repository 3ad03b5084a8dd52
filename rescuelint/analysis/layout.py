"""Which file each import name leads to: flat, src and namespace layouts."""

from collections.abc import Collection, Iterator
from functools import cached_property

_SOURCE_FOLDERS = ("src", "lib", "python", "source")


class Layout:
    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder with Python in or below it."""
        found: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self._paths if path.endswith(".py")}:
            while folder and folder not in found:
                found.add(folder)
                folder = folder.rpartition("/")[0]
        return frozenset(found)

    @cached_property
    def roots(self) -> list[str]:
        """The folders from which imports start, each ending in a slash, the likeliest first."""
        conventional = [
            f"{name}/" for name in _SOURCE_FOLDERS if name in self.folders and not self.is_package(name)
        ]
        projects = {
            f"{folder}/" + ("src/" if f"{folder}/src" in self.folders else "")
            for folder in self.folders
            if f"{folder}/pyproject.toml" in self._paths or f"{folder}/setup.py" in self._paths
            if not self.is_package(folder)
        }
        return [*conventional, "", *sorted(projects)]

    def is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths

    def name(self, path: str) -> str:
        root = max((root for root in self.roots if path.startswith(root)), key=len)
        stem = path.removeprefix(root)
        stem = stem.rpartition(".")[0] or stem
        return stem.removesuffix("/__init__").replace("/", ".")

    def path(self, name: str, near: str = "") -> str | None:
        """The file that `import name` loads from the file `near`. A namespace package has none."""
        stem = name.replace(".", "/")
        candidates = (
            f"{root}{stem}{ending}" for root in self._roots_for(near) for ending in ("/__init__.py", ".py")
        )
        return next((path for path in candidates if path in self._paths), None)

    def has(self, name: str, near: str = "") -> bool:
        stem = name.replace(".", "/")
        return bool(self.path(name, near)) or any(
            root + stem in self.folders for root in self._roots_for(near)
        )

    def _roots_for(self, near: str) -> Iterator[str]:
        yield from self.roots
        # A script, and a test under pytest, also import from the first folder above that is no package.
        folder = near.rpartition("/")[0]
        while folder and self.is_package(folder):
            folder = folder.rpartition("/")[0]
        if folder:
            yield f"{folder}/"
