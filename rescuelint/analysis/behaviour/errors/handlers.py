"""Every way to catch an exception, reduced to one fact: which types, over which work, with what outcome."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from rescuelint.analysis.behaviour.bodies import Body, Step, bodies
from rescuelint.analysis.behaviour.errors.exceptions import ErrorType, builtin, caught
from rescuelint.analysis.behaviour.errors.outcomes import Outcome, outcome_of
from rescuelint.analysis.behaviour.talk import is_logged, loudness
from rescuelint.analysis.behaviour.work import call_name
from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.evaluate import truth
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import arguments, callee, follow, symbol
from rescuelint.analysis.spelling import canonical
from rescuelint.analysis.syntax import TRIES, last_name, walk, written

_EVERYTHING = frozenset({builtin("BaseException")})
_SUPPRESSORS = ("suppress", "ignored", "ignoring", "ignore_errors", "ignore_exceptions")


class Catch:
    def __init__(
        self,
        step: Step,
        node: ast.AST,
        types: frozenset[ErrorType],
        protected: list[ast.stmt],
        outcome: Outcome,
    ) -> None:
        self.step = step
        self.scope = step.scope
        self.node = node  # the clause
        self.types = types
        self.protected = protected
        self.outcome = outcome
        self.handler: list[ast.stmt] = node.body if isinstance(node, ast.ExceptHandler) else []

    @property
    def catches_all(self) -> bool:
        return any(item.catches_all for item in self.types)

    def covers(self, kind: ErrorType) -> bool:
        return any(item.covers(kind) for item in self.types)

    @cached_property
    def inside(self) -> frozenset[ast.AST]:
        return frozenset(walk(self.protected))

    @cached_property
    def work(self) -> frozenset[str]:
        return frozenset(name for node in self.inside for name in operations(self.scope, node))

    @cached_property
    def spelling(self) -> str:
        """The code that it protects, whatever its variables are called."""
        return ";".join(canonical(self.scope, item, anonymous=True) for item in self.protected)

    @cached_property
    def response(self) -> str:
        return ";".join(canonical(self.scope, item, anonymous=True) for item in self.handler)

    @property
    def only_imports(self) -> bool:
        kinds = {type(item) for item in self.protected}
        return bool(kinds - {ast.Assign}) and kinds <= {ast.Import, ast.ImportFrom, ast.Assign}

    @property
    def clause_types(self) -> set[ErrorType]:
        """What all the clauses of its `try` statement catch."""
        clauses = getattr(self.step.node, "handlers", ())
        return {*self.types, *(kind for clause in clauses for kind in caught(self.scope, clause.type))}

    def guards(self, step: Step) -> bool:
        return any(outer.node in self.inside for outer in (step, *step.via))


def operations(scope: Definition, node: ast.AST) -> Iterator[str]:
    """A name for what can fail in one node, which stays the same when its variables are renamed."""
    match node:
        case ast.Call() if not loudness(scope, node) and last_name(node) not in ("isinstance", "super"):
            yield call_name(scope, node)
        case ast.Subscript(value, _, ast.Load() | ast.Del()):
            yield f"{last_name(value)}[]"
        case ast.BinOp(_, ast.Div() | ast.FloorDiv()):
            yield "/"
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            yield from (f"import {alias.asname or alias.name}" for alias in aliases)
        case ast.Raise() | ast.Assert():
            yield type(node).__name__.lower()


def catches(body: Body) -> list[Catch]:
    return [catch for step in body.steps for catch in _catches(step)]


@shared
def all_catches(comparison: Comparison) -> dict[Body, list[Catch]]:
    found = bodies(comparison)
    return {body: catches(body) for body in (*found.olds, *found.news)}


def unprotected_work(body: Body, shields: list[Catch]) -> Counter[str]:
    """The operations whose errors none of these handlers sees."""
    shielded = {node for catch in shields for node in catch.inside}
    found: Counter[str] = Counter()
    for scope, via in {step.scope: step.via for step in body.steps}.items():
        if not any(outer.node in shielded for outer in via):
            found.update(
                name for node in scope.nodes if node not in shielded for name in operations(scope, node)
            )
    return found


def _catches(step: Step) -> Iterator[Catch]:
    scope, node = step.scope, step.node
    if isinstance(node, TRIES):
        for handler in node.handlers:
            types = caught(scope, handler.type)
            yield Catch(step, handler, types, node.body, outcome_of(scope, handler, node))
        exits = [item for item in node.finalbody if isinstance(item, ast.Return | ast.Break | ast.Continue)]
        if exits:
            yield Catch(step, exits[0], _EVERYTHING, node.body, Outcome.DISCARDED)
    elif isinstance(node, ast.With | ast.AsyncWith):
        for item in node.items:
            for types, outcome in _absorbed_by(*follow(scope, item.context_expr)):
                yield Catch(step, item.context_expr, types, node.body, outcome)
        for index, statement in enumerate(node.body):
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(_, "enter_context"), [manager])):
                    for types, outcome in _absorbed_by(*follow(scope, manager)):
                        yield Catch(step, manager, types, node.body[index + 1 :], outcome)
    elif scope.function and node in scope.function.decorator_list:
        for types, outcome in _absorbed_by(scope, node):
            yield Catch(step, node, types, scope.function.body, outcome)


def _absorbed_by(scope: Definition, wrapper: ast.expr) -> Iterator[tuple[frozenset[ErrorType], Outcome]]:
    """What a context manager or a decorator catches on behalf of the code that it wraps."""
    function, given = (wrapper.func, wrapper.args) if isinstance(wrapper, ast.Call) else (wrapper, [])
    found = symbol(scope, function)
    if given and found.name.rpartition(".")[2].strip("_") in _SUPPRESSORS:
        yield caught(scope, ast.Tuple(given)), Outcome.DISCARDED
    elif (helper := found.definition) and helper.is_class:
        leave = helper.by_name.get("__exit__")
        if leave and absorbing_return(leave):
            yield _EVERYTHING, Outcome.REPORTED if keeps_error(leave) else Outcome.DISCARDED
        elif leave and (types := _excused(scope, wrapper, leave)):
            yield types, Outcome.DISCARDED
    elif helper and helper.function:
        blocks = [node for node in helper.statements if isinstance(node, TRIES)]
        for block in (block for block in blocks if _runs_wrapped(helper, block)):
            for handler in block.handlers:
                is_given = given and written(handler.type) in helper.parameters
                types = caught(scope, ast.Tuple(given)) if is_given else caught(helper, handler.type)
                yield types, outcome_of(helper, handler, block)


def _excused(scope: Definition, wrapper: ast.expr, leave: Definition) -> frozenset[ErrorType]:
    """The types in an __exit__'s `if issubclass(kind, types): return True`, which the caller may choose."""
    for test in _absorbing_tests(leave):
        match [node for node in walk([test]) if last_name(node) in ("issubclass", "isinstance")]:
            case [ast.Call(_, [_, types]), *_]:
                maker = callee(scope, wrapper) if isinstance(wrapper, ast.Call) else None
                name = last_name(types).lstrip("_")
                if not (maker and isinstance(wrapper, ast.Call) and name in maker.parameters):
                    is_unknown = written(types).startswith(f"{leave.receiver}.")
                    return frozenset() if is_unknown else caught(leave, types)
                given, default = arguments(wrapper, maker).get(name), maker.parameters[name]
                return caught(scope, given) if given else caught(maker, default) if default else frozenset()
    return frozenset()


def _absorbing_tests(leave: Definition) -> Iterator[ast.expr]:
    """The tests on which an __exit__ returns true."""
    for statement in leave.statements:
        match statement:
            case ast.If(test, [*_, ast.Return(ast.expr() as answer)]) if truth(answer):
                yield test
            case ast.Return(ast.BoolOp() | ast.Call() as test):
                yield test


def _runs_wrapped(helper: Definition, block: ast.Try | ast.TryStar) -> bool:
    parameters = {node.arg for node in helper.nodes if isinstance(node, ast.arg)}
    return any(
        isinstance(node, ast.Yield) or (isinstance(node, ast.Call) and written(node.func) in parameters)
        for node in walk(block.body)
    )


def absorbing_return(method: Definition) -> ast.Return | None:
    """The statement with which an __exit__ discards every exception."""
    last = method.node.body[-1] if method.name in ("__exit__", "__aexit__") else None
    if not isinstance(last, ast.Return):
        return None
    decides = sum(isinstance(item, ast.Return | ast.Raise) for item in method.statements) > 1
    return last if last.value and truth(last.value) and not decides else None


def keeps_error(method: Definition) -> bool:
    """Whether an __exit__ stores the exception, or hands it on."""
    uses = (node for name in list(method.parameters)[1:] for node in method.loads.get(name, ()))
    return any(
        isinstance(method.parents[node], ast.Call | ast.Assign) and not is_logged(method, node)
        for node in uses
    )
