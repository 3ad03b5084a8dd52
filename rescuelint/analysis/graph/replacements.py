"""What a change put in the place of what, each with a way to know the old form elsewhere."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.graph.alterations import is_distinctive
from rescuelint.analysis.graph.receivers import receiver
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import constant, is_local, symbol
from rescuelint.analysis.roles import Role
from rescuelint.analysis.spelling import canonical
from rescuelint.analysis.syntax import DEFINITIONS, children, keyword, last_name, walk, written

_EVERYDAY_METHODS = {
    *(name for kind in (str, bytes, list, dict, set, int) for name in dir(kind)),
    *("read", "write", "close", "open", "send", "post", "put", "run", "start", "match", "search", "group"),
    *("debug", "info", "warning", "error", "exception", "critical", "exists", "readline", "readlines"),
}
_TEXT_FIXES = ("encode", "decode")
_SIZEABLE = 12  # nodes: two equal statements this large are copies, not chance


class Replacement(NamedTuple):
    key: str
    word: str  # what any file with the old form spells
    matches: Callable[[Definition, ast.AST], bool]
    was: str
    now: str
    place: str  # path:line
    is_own: bool = False  # it concerns the project's own code or plain Python
    is_telling: bool = True  # False where only doing it twice shows that the old form is wrong everywhere

    def may_be_in(self, text: str) -> bool:
        """Whether code is worth parsing: `yaml.load` takes both of its words, or an import of `load`."""
        dotted = [] if self.is_own else self.key.partition("(")[0].split(".")[-2:]
        if self.word not in text:
            return False
        return all(word in text for word in dotted) or bool(
            re.search(rf"import .*\b{re.escape(dotted[-1])}\b", text)
        )

    @property
    def library(self) -> str:
        """The package from outside whose API was used, where that is known."""
        head = self.key.partition(".")[0]
        return (
            head
            if self.is_telling and head.isidentifier() and not self.is_own and not is_standard(head)
            else ""
        )


@shared
def replacements(comparison: Comparison) -> list[Replacement]:
    found: list[Replacement] = []
    for old, new in comparison.edits(Role.SOURCE):
        differ = _Differ(old, new)
        found += differ.imports()
        for was, now in _rewritten(old, new) if old.source != new.source else ():
            found += list(differ.between(was, now)) or differ.whole(was, now)
    return found


def _rewritten(old: Definition, new: Definition) -> Iterator[tuple[ast.AST, ast.AST]]:
    """The statements, or the heads of compound ones, that were rewritten one for one."""
    from difflib import SequenceMatcher

    olds, news = (
        [*_header(side), *(head for item in side.statements for head in _heads(item))] for side in (old, new)
    )
    was, now = (list(map(ast.dump, nodes)) for nodes in (olds, news))
    if len(olds) * len(news) < 250_000:
        for tag, a, b, c, d in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            if tag == "replace" and b - a == d - c:
                yield from zip(olds[a:b], news[c:d], strict=True)
            elif tag == "replace":
                yield from _calls_alike(olds[a:b], news[c:d])


def _calls_alike(olds: list[ast.AST], news: list[ast.AST]) -> Iterator[tuple[ast.AST, ast.AST]]:
    """In statements that were split or joined: a call that gave way to another of the same module's."""
    was, now = ([node for node in walk(side) if isinstance(node, ast.Call)] for side in (olds, news))
    kept = {written(call.func) for call in now}
    for call in was:
        heirs = [other for other in now if _surroundings(other) == _surroundings(call)]
        if call.args and "." in written(call.func) and written(call.func) not in kept and len(heirs) == 1:
            yield call, heirs[0]


def _surroundings(call: ast.Call) -> list[str]:
    return [written(call.func).partition(".")[0], *map(ast.dump, call.args)]


def _header(definition: Definition) -> list[ast.AST]:
    return [*getattr(definition.node, "decorator_list", ()), *getattr(definition.node, "bases", ())]


def _heads(statement: ast.stmt) -> list[ast.AST]:
    match statement:
        case ast.If(head) | ast.While(head) | ast.For(_, head) | ast.AsyncFor(_, head) | ast.Match(head):
            return [head]
        case ast.With(items) | ast.AsyncWith(items):
            return [item.context_expr for item in items]
        case ast.Try(_, handlers) | ast.TryStar(_, handlers):
            return [handler.type for handler in handlers if handler.type]
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
            return []
    return [] if isinstance(statement, DEFINITIONS) else [statement]


def outside_name(scope: Definition, node: ast.AST) -> str:
    """The dotted name of something that the code imports from outside the project."""
    head = written(node).partition(".")[0]
    is_bound = head in scope.module.top.bindings or head in scope.bindings
    return symbol(scope, node).original if is_bound and "." in symbol(scope, node).original else ""


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def _callee(scope: Definition, call: ast.Call) -> str:
    """What a call that leaves the project calls; for a method of an unknown object, `.name`."""
    name = outside_name(scope, call.func)
    is_method = isinstance(call.func, ast.Attribute) and not receiver(scope, call.func.value)
    return name or (f".{last_name(call)}" if is_method and last_name(call) not in _EVERYDAY_METHODS else "")


class _Differ:
    def __init__(self, old: Definition, new: Definition) -> None:
        self._old = old
        self._new = new

    def _made(
        self,
        key: str,
        was: ast.AST,
        now: ast.AST,
        matches: Callable[[Definition, ast.AST], bool],
        word: str,
        *,
        is_telling: bool = True,
    ) -> Replacement:
        shown = (ast.unparse(node).partition("\n")[0][:80] for node in (was, now))
        place = f"{self._new.module.path}:{getattr(now, 'lineno', self._new.line)}"
        return Replacement(key, word, matches, next(shown), next(shown), place, False, is_telling)

    def imports(self) -> Iterator[Replacement]:
        """The same name, now imported from another place in another library."""
        for name in self._old.bindings.keys() & self._new.bindings.keys():
            olds, news = self._old.bindings[name], self._new.bindings[name]
            was, now = olds[0].origin, news[0].origin
            is_outside = was and not self._old.module.project.is_importable(was.partition(".")[0])
            if len(olds) == len(news) == 1 and now and was != now and is_outside and name != "*":
                yield self._made(was, olds[0].node, news[0].node, _is_named(was), was.rpartition(".")[2])

    def between(self, was: ast.AST, now: ast.AST) -> Iterator[Replacement]:
        if written(was) and written(now):
            yield from self._names(was, now)
        elif isinstance(was, ast.Call) and isinstance(now, ast.Call) and last_name(was) == last_name(now):
            yield from self._calls(was, now)
        elif isinstance(was, ast.Call) and isinstance(now, ast.Call) and not _wraps(now, was):
            if inner := _same_call_within(now, was):
                yield from self._calls(was, inner)
            else:
                yield from self._names(was.func, now.func)
        elif (
            isinstance(was, ast.Call) and _is_same_attribute(was.func, now) and not (was.args or was.keywords)
        ):
            yield from self._property(was, now)
        elif _is_port(was, now):
            yield from self._expression(was, now)
        elif type(was) is type(now) and len(olds := children(was)) == len(news := children(now)):
            for pair in zip(olds, news, strict=True):
                yield from self.between(*pair)

    def _names(self, was: ast.AST, now: ast.AST) -> Iterator[Replacement]:
        word, (old, new) = last_name(was), (symbol(self._old, was), symbol(self._new, now))
        if old.name.startswith(("typing.", "collections.abc.")) or _is_data(self._new, now):
            return  # which type fits, or which variable, is decided place by place
        if (name := outside_name(self._old, was)) and old.name != new.name:
            is_call = isinstance(self._old.parents.get(was), ast.Call) or was in _header(self._old)
            is_telling = not is_standard(name) and (
                is_call or word.lower() == last_name(now).lower() or word.endswith("Error")
            )
            yield self._made(
                name,
                was,
                now,
                _is_named(name),
                name.rpartition(".")[2],
                is_telling=is_telling and not is_local(self._new, written(now).partition(".")[0]),
            )
        elif old.definition and old.definition.function and new.definition and word != last_name(now):
            yield self._made(
                old.name,
                was,
                now,
                _calls_own(old.name, new.name),
                word,
                is_telling="Deprecat" in old.definition.source,
            )._replace(is_own=True)
        elif isinstance(was, ast.Attribute) and isinstance(now, ast.Attribute) and word != now.attr:
            call = self._old.parents.get(was)
            is_method = (
                isinstance(call, ast.Call) and call.func is was and _callee(self._old, call) == f".{word}"
            )
            if is_method and ast.dump(was.value) == ast.dump(now.value):
                yield self._made(f".{word}", was, now, _is_call(f".{word}", lambda *_: True), word)
            elif (
                is_distinctive(word) and ast.dump(was.value) == ast.dump(now.value) and self._is_foreign(was)
            ):
                yield self._made(f".{word}", was, now, _is_read(word), word)

    def _is_foreign(self, node: ast.Attribute) -> bool:
        """Whether an attribute belongs to another package's object, and this code has given it up."""
        if (
            not isinstance(node.ctx, ast.Load)
            or node.attr in self._new.source
            or receiver(self._old, node.value)
        ):
            return False
        return not self._old.module.project.snapshot.containing(_defining(node.attr), (".py",))

    def _property(self, was: ast.Call, now: ast.AST) -> Iterator[Replacement]:
        """A library's method that became a property."""
        if (callee := _callee(self._old, was)).startswith("."):
            yield self._made(
                callee, was, now, _is_call(callee, lambda _, call: not call.args), last_name(was)
            )

    def _calls(self, was: ast.Call, now: ast.Call) -> Iterator[Replacement]:
        yield from self.between(was.func, now.func)
        if len(was.args) == len(now.args):
            for given, current in zip(was.args, now.args, strict=True):
                is_input = isinstance(given, ast.Name | ast.Attribute | ast.Constant) and _is_port(
                    given, current
                )
                yield from self._expression(was, now) if is_input else self.between(given, current)
        if callee := _callee(self._old, was):
            yield from self._keywords(callee, was, now)

    def _keywords(self, callee: str, was: ast.Call, now: ast.Call) -> Iterator[Replacement]:
        olds, news = ({item.arg: item.value for item in call.keywords if item.arg} for call in (was, now))
        is_library = not is_standard(callee)
        for name, given in olds.items():
            value = constant(self._old, given)
            if name not in news and len(now.args) == len(was.args):
                matches = _is_call(callee, _passing(name))
                is_renamed = any(
                    ast.dump(given) == ast.dump(news[other]) for other in news.keys() - olds.keys()
                )
                yield self._made(
                    f"{callee}({name})",
                    was,
                    now,
                    matches,
                    name,
                    is_telling=is_renamed or (is_library and callee[0] != "."),
                )
            elif (
                name in news
                and isinstance(value, str)
                and value.isidentifier()
                and _is_other_word(constant(self._new, news[name]), value)
            ):
                yield self._made(
                    f"{callee}({name}={value})",
                    was,
                    now,
                    _is_call(callee, _passing(name, value)),
                    name,
                    is_telling=is_library,
                )
        for name in (
            () if olds.keys() - news.keys() or len(now.args) != len(was.args) else news.keys() - olds.keys()
        ):
            is_fixed = not any(
                isinstance(node, ast.Name) and is_local(self._new, node.id) for node in walk([news[name]])
            )
            if is_fixed and callee[0] != ".":
                matches = _is_call(callee, _lacking(name, len(was.args)))
                yield self._made(
                    f"{callee}(no {name})", was, now, matches, last_name(was), is_telling=is_library
                )

    def _expression(self, was: ast.AST, now: ast.AST, *, is_exact: bool = False) -> list[Replacement]:
        names = [last_name(node) for node in walk([was]) if isinstance(node, ast.Call | ast.Attribute)]
        if not any(names):
            return []
        shape = canonical(self._old, was, anonymous=not is_exact)
        wrapper = last_name(now) if _wraps(now, was) else None

        def matches(scope: Definition, node: ast.AST) -> bool:
            if type(node) is not type(was) or canonical(scope, node, anonymous=not is_exact) != shape:
                return False
            return wrapper is None or not _is_treated(scope, node, wrapper, self._old.parents.get(was))

        return [self._made(shape, was, now, matches, max(names, key=len))._replace(is_own=True)]

    def whole(self, was: ast.AST, now: ast.AST) -> list[Replacement]:
        """Any other small edit to a sizeable statement: only an exact copy is its twin."""
        olds, news = ([type(node) for node in walk([side])] for side in (was, now))
        is_small_edit = type(was) is type(now) and abs(len(olds) - len(news)) <= len(olds) // 2
        is_respelling = canonical(self._old, was, anonymous=True) == canonical(self._new, now, anonymous=True)
        if (
            len(olds) < _SIZEABLE
            or ast.Call not in olds
            or not is_small_edit
            or is_respelling
            or isinstance(was, ast.Raise)
        ):
            return []
        return self._expression(was, now, is_exact=True)


def _is_same_attribute(was: ast.AST, now: ast.AST) -> bool:
    return isinstance(now, ast.Attribute) and ast.dump(was) == ast.dump(now)


def _is_other_word(now: object, was: str) -> bool:
    return isinstance(now, str | float) and now != was


def _is_data(scope: Definition, node: ast.AST) -> bool:
    """A variable: the code took its value from elsewhere, which says nothing against the old name."""
    return isinstance(node, ast.Name) and is_local(scope, node.id)


def _wraps(outer: ast.AST, inner: ast.AST) -> bool:
    """`list(inner)` or `inner.decode()`."""
    if not isinstance(outer, ast.Call):
        return False
    held = [*outer.args[:1], getattr(outer.func, "value", None)]
    return any(type(node) is type(inner) and node and ast.dump(node) == ast.dump(inner) for node in held)


def _same_call_within(outer: ast.Call, call: ast.Call) -> ast.Call | None:
    """The `read(path)` in `read(path).squeeze()`, where the code had `read(path, squeeze=True)`."""
    calls = (node for node in walk([outer]) if isinstance(node, ast.Call))
    return next((inner for inner in calls if ast.dump(inner.func) == ast.dump(call.func)), None)


def _is_port(was: ast.AST, now: ast.AST) -> bool:
    """The edits that Python 3's text, division and iterators call for."""
    match was, now:
        case ast.BinOp(op=ast.Div()), ast.BinOp(op=ast.FloorDiv()):
            return True
        case ast.Constant(str(text)), ast.Constant(other):
            return other in (text.encode(errors="replace"), f"{text}b") and text != ""
    is_view = last_name(was) in ("keys", "values", "items", "map", "filter", "zip", "range")
    return _wraps(now, was) and (last_name(now) in _TEXT_FIXES or (last_name(now) == "list" and is_view))


def _is_treated(scope: Definition, node: ast.AST, wrapper: str, model: ast.AST | None) -> bool:
    """Whether an equal expression has had the same treatment, or stands where it needs none."""
    parent = scope.parents[node]
    if wrapper == "list":
        return not (isinstance(parent, ast.Subscript | ast.BinOp) and type(parent) is type(model))
    return f".{wrapper}(" in scope.source


def _is_named(name: str) -> Callable[[Definition, ast.AST], bool]:
    def matches(scope: Definition, node: ast.AST) -> bool:
        if not (isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)):
            return False
        is_spelled = name.endswith(last_name(node))
        return is_spelled and not is_local(scope, written(node)) and symbol(scope, node).original == name

    return matches


def _defining(name: str) -> set[str]:
    return {f"def {name}(", f"{name} =", f"{name}=", f"{name}:", f'"{name}"', f"'{name}'"}


def _is_read(name: str) -> Callable[[Definition, ast.AST], bool]:
    return lambda _, node: isinstance(node, ast.Attribute) and node.attr == name


def _calls_own(old: str, new: str) -> Callable[[Definition, ast.AST], bool]:
    def matches(scope: Definition, node: ast.AST) -> bool:
        is_inside = f"{scope.module.name}.{scope.qualname}" in (old, new)
        return (
            isinstance(node, ast.Call)
            and not is_inside
            and (found := symbol(scope, node.func)).name == old
            and not found.missing
        )

    return matches


CallTest = Callable[[Definition, ast.Call], bool]


def _is_call(callee: str, test: CallTest) -> Callable[[Definition, ast.AST], bool]:
    return lambda scope, node: (
        isinstance(node, ast.Call) and test(scope, node) and _callee(scope, node) == callee
    )


def _passing(name: str, value: str | None = None) -> CallTest:
    return lambda scope, call: (
        (given := keyword(call, name)) is not None and value in (None, constant(scope, given))
    )


def _lacking(name: str, positional: int) -> CallTest:
    return lambda _, call: (
        len(call.args) <= positional and all(item.arg not in (name, None) for item in call.keywords)
    )
