"""What the judge asks about the project, and about the project as it was."""

import re
import sys
from functools import cached_property

from rescuelint.analysis.layout import Layout
from rescuelint.analysis.roles import Role, role
from rescuelint.change.snapshot import Snapshot
from rescuelint.lab import project as packaging
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.wheels import Wheel
from rescuelint.probes.examples.model import Kind, Project, Step

_NOT_THE_PRODUCT = {"test", "tests", "example", "examples", "docs", "setup", "conftest"}
_ONCE_EVERYWHERE = {"pkg_resources", "setuptools"}


class Original:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._before = lab.snapshot(Side.BEFORE)
        self._wheel = lab.wheel_if_it_builds()
        self.roots = {side: packaging.import_roots(lab.snapshot(side), self._wheel) for side in Side}

    @cached_property
    def project(self) -> Project:
        modules = self._modules(Side.AFTER, self._wheel) | self._modules(Side.BEFORE, None)
        declared = "\n".join(map(self._before.text, ("setup.py", "setup.cfg", "pyproject.toml")))
        scripts = re.findall(r"([\w.-]+) *= *['\"]?(\w+)[\w.]*:\w", declared)
        commands = {name for name, module in scripts if module in modules}
        commands |= set(re.findall(r"['\"](?:bin|scripts)/([\w.-]+)['\"]", declared))
        return Project(
            frozenset(modules), frozenset(commands | set(self._wheel.scripts if self._wheel else ()))
        )

    def _modules(self, side: Side, wheel: Wheel | None) -> set[str]:
        if wheel:
            return {name.partition(".")[0] for name in wheel.modules} - _NOT_THE_PRODUCT
        layout = Layout(self._lab.snapshot(side).paths)
        names = {layout.name(path).partition(".")[0] for path in self._source_files(self._lab.snapshot(side))}
        return set(filter(str.isidentifier, names)) - _NOT_THE_PRODUCT - sys.stdlib_module_names

    def _source_files(self, tree: Snapshot) -> list[str]:
        return [
            path
            for path in tree.paths
            if path.endswith(".py") and role(path, self._lab.settings) is Role.SOURCE
        ]

    @cached_property
    def _source(self) -> str:
        return "\n".join(map(self._before.text, self._source_files(self._before)))

    def owns(self, file: str) -> bool:
        """Whether a file that the sandbox saw is part of the project as installed."""
        if match := re.search(r"/bin/([^/]+)$", file):
            return match[1] in self.project.commands
        if not (match := re.search(r".*/(?:site-packages|work)/(.+)", file)):
            return False
        places = (match[1].removeprefix(f"{root}/") for root in self.roots[Side.AFTER])
        return any(place.partition("/")[0].removesuffix(".py") in self.project.modules for place in places)

    def mentions(self, word: str) -> bool:
        return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", self._source))

    def defines(self, name: str) -> bool:
        return bool(re.search(rf"^((def|class) {name}\b|{name} *=)", self._source, re.M))

    def has_module(self, name: str) -> bool:
        return Layout(self._before.paths).has(name)

    def shows(self, step: Step) -> bool:
        """Whether an example was there before the change."""
        text = self._before.text(step.path)
        return (
            text == step.source
            if step.kind is Kind.SCRIPT
            else step.source.partition("\n")[0].strip() in text
        )

    def is_optional(self, module: str) -> bool:
        """Whether users have always had to install a module themselves, or are now offered it as an extra."""
        if module in sys.stdlib_module_names | _ONCE_EVERYWHERE or is_removed_module(module):
            return False
        if module.lower() in self._once_required.replace("-", "_"):
            return False
        offered = " ".join(self._wheel.requires if self._wheel else ()).lower().replace("-", "_")
        imported = re.search(rf"(import|from|import_module\(|__import__\() *['\"]?{module}\b", self._source)
        return bool(imported) or module.lower() in offered

    @cached_property
    def _once_required(self) -> str:
        wheel = self._lab.wheel_if_it_builds(Side.BEFORE)
        return " ".join(
            wheel.requirements() if wheel else packaging.runtime_requirements(self._before)
        ).lower()


def is_removed_module(module: str) -> bool:
    return False
