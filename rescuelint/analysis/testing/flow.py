"""Follows a function's statements: branches, loops over tables, handlers and early exits."""

import ast
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted
from rescuelint.analysis.syntax import FUNCTIONS, Function, is_filler, last_name, walk, written
from rescuelint.analysis.testing.calls import Calls, as_code, assertion_kind, closure, is_failure, passes_on
from rescuelint.analysis.testing.conditions import ALWAYS, NEVER, SOMETIMES, WITHOUT_EXTRAS
from rescuelint.analysis.testing.expressions import Frame
from rescuelint.analysis.testing.facts import Guard
from rescuelint.analysis.testing.optional import imports_optional
from rescuelint.analysis.testing.simplify import simplified
from rescuelint.analysis.testing.terms import (
    CAUGHT,
    FALSE,
    NONE,
    RECORDED,
    Place,
    Term,
    constant,
    negation,
    relation,
    rows,
)

MAX_ROWS = 2000
MAX_STEPS = 50_000


class _Activation:
    """One run of a function's body."""

    def __init__(self, function: Function, depth: int, claims: int) -> None:
        self.function = function
        self.depth = depth  # the guards that were there when it began
        self.claims = claims  # likewise
        self.results: list[Term] = []
        self.nested: list[Function] = []


class Flow(Calls):
    def __init__(self, owner: Definition | None, test: ast.AST | None) -> None:
        super().__init__(owner)
        self._test = test
        self._activations: list[_Activation] = []
        self._repeats = 1
        self._steps = 0

    def body(self, frame: Frame, function: Function) -> Term | None:
        activation = _Activation(function, len(self.guards), len(self.facts.claims))
        self._activations.append(activation)
        self.block(frame, function.body)
        del self.guards[activation.depth :]
        for nested in activation.nested:
            is_used = nested.decorator_list or nested not in function.body or _uses(function, nested.name)
            if nested not in self.called and is_used:  # a callback
                self.enter(Place(frame.scope, nested), [], None)
        self._activations.pop()
        results = list(dict.fromkeys(activation.results)) or [NONE]
        return results[0] if len(results) == 1 else Term("one of", "", results)

    def block(self, frame: Frame, body: list[ast.stmt]) -> ast.stmt | None:
        """Gives the statement that surely left the block early, if one did."""
        for statement in body:
            self._steps += 1
            self.facts.is_partial |= self._steps > MAX_STEPS
            if self.facts.is_partial:
                break
            if leaving := self._statement(frame, statement, Place(frame.scope, statement)):
                return leaving
        return None

    def _statement(self, frame: Frame, statement: ast.stmt, place: Place) -> ast.stmt | None:
        match statement:
            case ast.If() | ast.While():
                return self._branch(frame, statement)
            case ast.For() | ast.AsyncFor():
                return self._loop(frame, statement)
            case ast.Try() | ast.TryStar():
                return self._try(frame, statement)
            case ast.With() | ast.AsyncWith():
                return self._with(frame, statement)
            case ast.Return(value):
                return self._return(frame, statement, frame.term(value) if value else NONE)
            case ast.Continue() | ast.Break():
                return statement
            case ast.Assert(test):
                self.claim(FALSE if is_failure(statement) else frame.term(test), place)
            case ast.Raise(error) if error:
                self._raise(frame, statement, error)
            case ast.Match(_, cases):
                for case in cases:
                    with self.under("if", Term("case"), place):
                        self.block(frame, case.body)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(frame, statement)
            case _:
                self._plain(frame, statement, place)
        return None

    def _plain(self, frame: Frame, statement: ast.stmt, place: Place) -> None:
        match statement:
            case ast.Expr(ast.Yield(value)) if value and self._activations:
                self._yield(frame, value)
            case ast.Expr(ast.GeneratorExp()):
                pass  # nothing iterates over it
            case ast.Expr(ast.Call(function)) if _is_coroutine(frame, function):
                pass  # nothing awaits it
            case ast.Expr(ast.Call(function, [test])) if dotted(frame.scope, function) == "hypothesis.assume":
                self.guards.append(Guard("if", frame.term(test), place, frame.when(test)))
            case ast.Expr(ast.Call(ast.Name("exec"), [text])) if code := as_code(frame.term(text)):
                self._plain(frame, ast.Expr(code), place)
            case ast.Expr(value) if not is_filler(statement):
                term = frame.term(value)
                self._act(term, place)
                frame.follow_edit(value, term)
            case ast.Assign(targets, value):
                self._assign(frame, targets, value, place)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(frame, [target], value, place)
            case ast.Import() | ast.ImportFrom() if frame.scope.node is self._test:
                self.action(Term("import", ast.unparse(statement)), place)
            case ast.AugAssign(target, operator, value):
                parts = [frame.term(target), frame.term(value)]
                frame.bind(target, simplified(Term(type(operator).__name__, "", parts)))

    def _assign(self, frame: Frame, targets: list[ast.expr], value: ast.expr, place: Place) -> None:
        term = frame.term(value)
        if isinstance(value, ast.Lambda):
            self.closures[value] = frame
        if isinstance(value, ast.Call | ast.Await):
            self._act(term, place)
        is_empty = term.head in ("list", "dict") and not term.parts
        for target in targets:
            is_filled_later = is_empty and _uses(frame.scope.node, written(target)) != 1
            frame.bind(target, Term("container") if is_filled_later else term)
            match target:
                case ast.Subscript(owner) | ast.Attribute(owner) if written(owner) not in ("self", "cls"):
                    self.action(Term("store", "", [frame.term(target), term]), place)
                case ast.Tuple(items) | ast.List(items) if ast.Starred not in map(type, items):
                    self.facts.implied.add(relation("==", Term("call", "len", [term]), constant(len(items))))

    def _act(self, term: Term, place: Place) -> None:
        if term.head in ("call", "method", "item", "attribute") or term.head[0].isupper():
            self.action(term, place)

    def _yield(self, frame: Frame, value: ast.expr) -> None:
        """A test for nose yields a function with its arguments; a fixture yields its value."""
        term, activation = frame.term(value), self._activations[-1]
        if activation.function is self._test and term.head == "tuple" and term.parts:
            with self.in_row(term, 1):
                self._act(frame.call(term.parts[0], list(term.parts[1:]), value), Place(frame.scope, value))
        else:
            activation.results.append(term)

    def _raise(self, frame: Frame, statement: ast.Raise, error: ast.expr) -> None:
        place = Place(frame.scope, statement)
        if not is_failure(statement):
            self.skip("skip", place)
        elif last_name(error) in ("AssertionError", "failureException"):
            self.claim(FALSE, place)
        elif self.guards and self.guards[-1].term == CAUGHT and self._activations[-1].function is self._test:
            self.action(Term("raise", "", [frame.term(error)]), place)  # the test's own, and what it expects

    def _define(self, frame: Frame, node: Function | ast.ClassDef) -> None:
        frame.variables[node.name] = closure(frame, node) if isinstance(node, FUNCTIONS) else Term("class")
        functions = (
            [node] if isinstance(node, FUNCTIONS) else [n for n in node.body if isinstance(n, FUNCTIONS)]
        )
        for function in functions if self._activations else ():
            self.closures[function] = frame
            self.called.discard(function)
            self._activations[-1].nested.append(function)

    def _return(self, frame: Frame, statement: ast.Return, result: Term) -> ast.stmt | None:
        if not self._activations:
            return statement
        activation = self._activations[-1]
        activation.results.append(result)
        function = activation.function
        is_early = statement.lineno < function.body[-1].lineno and len(self.facts.claims) == activation.claims
        if function is self._test and is_early and not (self.guards and self.guards[-1].kind == "expected"):
            self.skip("return", Place(frame.scope, statement))
            return None
        return statement

    def _branch(self, frame: Frame, node: ast.If | ast.While) -> ast.stmt | None:
        holds = frame.when(node.test)
        if holds == NEVER:
            return self.block(frame, node.orelse)
        if isinstance(node, ast.While):
            depth = len(self.guards)
            self.block(frame, node.body)
            del self.guards[depth:]
            return None
        if holds == ALWAYS:
            return self.block(frame, node.body)
        test, place = frame.term(node.test), Place(frame.scope, node)
        exits = []
        for body, term, when in ((node.body, test, holds), (node.orelse, negation(test), holds.opposite)):
            with self.under("if", term, place, when):
                if self.block(frame, body):
                    exits.append(Guard("if", negation(term), place, when.opposite))
        self.guards += exits  # what follows runs only where the branch that left was not taken
        return None

    @contextmanager
    def in_row(self, row: Term | None, count: int) -> Iterator[None]:
        outer, repeats, depth = self.row, self._repeats, len(self.guards)
        self.row, self._repeats = row or outer, repeats * count
        yield
        self.row, self._repeats = outer, repeats
        del self.guards[depth:]

    def rows_of(self, table: Term) -> list[Term] | None:
        listed = rows(table)
        return listed if listed is not None and len(listed) * self._repeats <= MAX_ROWS else None

    def _loop(self, frame: Frame, node: ast.For | ast.AsyncFor) -> ast.stmt | None:
        table = frame.term(node.iter)
        listed = self.rows_of(table)
        each = Term("each", "", [table])
        if isinstance(node.body[-1], ast.Break):
            each = Term("first", "", [each])
        for row in [each] if listed is None else listed:
            with self.in_row(None if listed is None else row, len(listed or [row])):
                frame.bind(node.target, row)
                leaving = self.block(frame, node.body)
            if leaving and not isinstance(leaving, ast.Continue):
                return leaving if isinstance(leaving, ast.Return) else None
        if listed is None:  # what the loop leaves behind is from its last round only
            left = {name: value for name, value in frame.variables.items() if value.holds(each)}
            frame.variables |= {name: Term("last", "", [value]) for name, value in left.items()}
        with self.under("if", Term("unbroken"), Place(frame.scope, node)):
            self.block(frame, node.orelse)
        return None

    def _try(self, frame: Frame, node: ast.Try | ast.TryStar) -> ast.stmt | None:
        handlers = [handler for handler in node.handlers if not any(map(is_failure, handler.body))]
        failures = [item for item in (node.body[-1], *node.orelse, *self._after(node)) if is_failure(item)]
        types = [frame.term(handler.type or ast.Name("BaseException")) for handler in handlers]
        caught = types[0] if len(types) == 1 else Term("tuple", "", types)
        swallowing = [handler for handler in handlers if not passes_on(handler)]
        is_expected = bool(failures and handlers)
        with ExitStack() as stack:
            if is_expected:
                call = Term("call", "pytest.raises", [caught])
                stack.enter_context(self.expecting(call, "raises", Place(frame.scope, node)))
            elif returns := [item for item in node.finalbody if isinstance(item, ast.Return)]:
                stack.enter_context(self.under("caught", NONE, Place(frame.scope, returns[0])))
            elif swallowing:
                stack.enter_context(self.under("caught", caught, Place(frame.scope, swallowing[0])))
            leaving = self.block(
                frame, [item for item in node.body if not (is_expected and item in failures)]
            )
        fails = WITHOUT_EXTRAS if imports_optional(frame.scope, node) else SOMETIMES
        for handler in node.handlers:
            inner, place = frame.inner(), Place(frame.scope, handler)
            inner.bind(ast.Name(handler.name or "_"), CAUGHT)
            kind = "expected" if is_expected and handler in handlers else "handler"
            with self.under(kind, Term("failed", "", [caught]), place, fails):
                self.block(inner, handler.body)
        rest = [item for item in node.orelse if not (is_expected and item in failures)]
        leaving = leaving or self.block(frame, rest)
        return self.block(frame, node.finalbody) or leaving

    def _after(self, node: ast.stmt) -> list[ast.stmt]:
        """The statement that follows a `try` whose handlers return."""
        body = self._activations[-1].function.body if self._activations else []
        return body[body.index(node) + 1 :][:1] if node in body else []

    @contextmanager
    def expecting(self, call: Term, kind: str, place: Place) -> Iterator[None]:
        """Around code that must raise, warn or log. An assertion in code that raises may never be reached."""
        before = len(self.facts.actions)
        with self.under("caught", CAUGHT, place) if kind.startswith("raises") else ExitStack():
            yield
        actions = self.facts.actions[before:]
        self.facts.actions[before:] = [
            check._replace(guards=tuple(guard for guard in check.guards if guard.term != CAUGHT))
            for check in actions
        ]
        self.expect(call, kind, actions[-1].term if actions else Term("nothing"), place)

    def _with(self, frame: Frame, node: ast.With | ast.AsyncWith) -> ast.stmt | None:
        place = Place(frame.scope, node)
        with ExitStack() as stack:
            for item in node.items:
                value = frame.term(item.context_expr)
                if kind := assertion_kind(value):
                    stack.enter_context(self.expecting(value, kind, place))
                    value = CAUGHT if kind.startswith("raises") else RECORDED
                elif value.label == "warnings.catch_warnings":
                    value = RECORDED
                elif value.label == "contextlib.nullcontext":
                    value = (value.arguments or [NONE])[0]
                elif value.label == "contextlib.suppress" or _swallows(frame, item.context_expr):
                    stack.enter_context(self.under("caught", value, place))
                else:
                    self._act(value, place)
                    stack.callback(self.leave_block)
                frame.bind(item.optional_vars, value)
            return self.block(frame, node.body)


def _is_coroutine(frame: Frame, function: ast.expr) -> bool:
    called = frame.term(function).definition if written(function) else None
    return bool(called and isinstance(called.node, ast.AsyncFunctionDef) and not called.decorators)


def _swallows(frame: Frame, manager: ast.expr) -> bool:
    """Whether a context manager among the tests' helpers drops what is raised in it."""
    helper = (
        frame.term(manager.func).definition
        if isinstance(manager, ast.Call) and written(manager.func)
        else None
    )
    if not helper:
        return False
    if leave := helper.by_name.get("__exit__"):
        last = leave.statements[-1]
        returns_true = isinstance(last, ast.Return) and getattr(last.value, "value", None) is True
        return returns_true and len(leave.statements) <= 2
    attempts = (node for node in helper.statements if isinstance(node, ast.Try))
    return not any(map(is_failure, helper.statements)) and any(
        any(isinstance(node, ast.Yield) for node in walk(attempt.body))
        and not all(map(passes_on, attempt.handlers))
        for attempt in attempts
    )


def _uses(function: ast.AST, name: str) -> int:
    return sum(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        for node in walk([function])
    )
