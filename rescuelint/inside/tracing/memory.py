"""What the recorder knows of the objects that it has seen made."""

from collections import OrderedDict
from typing import Any, Dict, Iterator, Optional, Set, Tuple

from .project import Project
from .script import Variable
from .state import summary

SEARCHED = 30  # the latest objects, among whose public parts an unknown one is looked for
_REMEMBERED = 3000


class Memory:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._objects: OrderedDict[int, Variable] = OrderedDict()
        self.copied: Dict[Tuple[str, int], Variable] = {}
        self._products: OrderedDict[int, Tuple[Any, Set[str]]] = OrderedDict()

    def keep(self, value: Any, hint: str = "") -> Variable:
        variable = self._objects[id(value)] = Variable(hint or type(value).__name__, value)
        variable.state = summary(value)
        if len(self._objects) > _REMEMBERED:
            self._objects.popitem(last=False)
        return variable

    def find(self, value: Any) -> Optional[Variable]:
        variable = self._objects.get(id(value))
        if variable:
            self._objects.move_to_end(id(value))
        return variable

    def latest(self) -> Iterator[Variable]:
        for _, key in zip(range(SEARCHED), reversed(self._objects)):
            yield self._objects[key]

    def note_makers(self, value: Any, changed: Set[str]) -> None:
        self._products[id(value)] = (value, changed)  # holding the value keeps its id its own
        if len(self._products) > _REMEMBERED:
            self._products.popitem(last=False)

    def makers(self, value: Any) -> Set[str]:
        """The changed functions that ran while a list, a dict or the like was made."""
        return self._products[id(value)][1] if id(value) in self._products else set()
