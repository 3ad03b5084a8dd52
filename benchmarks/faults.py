"""Faults that can be planted in any Python file. Each yields (node, the text that replaces its lines)."""

import ast
from textwrap import indent

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _within(tree, is_wanted):
    """Yields (function, node) for the functions and methods whose names are wanted."""
    scopes = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    for function in (node for scope in scopes for node in scope.body if isinstance(node, FUNCTIONS)):
        if is_wanted(function.name):
            yield from ((function, node) for node in ast.walk(function))


def _public(tree):
    return _within(tree, lambda name: not name.startswith("_"))


def _tests(tree):
    return _within(tree, lambda name: name.startswith("test"))


def _is_call_statement(node):
    return isinstance(node, ast.Expr | ast.Return) and isinstance(node.value, ast.Call)


def wrap_in_catch_all(tree):
    for _, node in _public(tree):
        if _is_call_statement(node):
            yield node, f"try:\n{indent(ast.unparse(node), '    ')}\nexcept Exception:\n    pass"


def widen_handler(tree):
    for _, node in _public(tree):
        if isinstance(node, ast.ExceptHandler) and "Exception" not in ast.unparse(node.type or node):
            body = ast.unparse(node.body)
            if node.type and not node.name and "raise" not in body:
                yield node, f"except Exception:\n{indent(body, '    ')}"


def swallow_type_error(tree):
    for _, node in _public(tree):
        if isinstance(node, ast.Return) and _is_call_statement(node):
            yield node, f"try:\n{indent(ast.unparse(node), '    ')}\nexcept TypeError:\n    return None"


def drop_raise(tree):
    for _, node in _public(tree):
        if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
            yield node.body[-1], "pass"


def change_raised_type(tree):
    for _, node in _public(tree):
        is_call = isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)
        if is_call and ast.unparse(node.exc.func) in ("ValueError", "TypeError", "KeyError"):
            yield node, f"raise RuntimeError({', '.join(map(ast.unparse, node.exc.args))})"


def discard_result(tree):
    for function, node in _public(tree):
        if node is function.body[-1] and isinstance(node, ast.Return) and _is_call_statement(node):
            yield node, ast.unparse(node.value)


def return_early(tree):
    for function, node in _public(tree):
        work = function.body[bool(ast.get_docstring(function)) :]
        if len(work) > 2 and node is work[0]:
            yield node, f"return None\n{ast.unparse(node)}"


def stop_forwarding(tree):
    for function, node in _public(tree):
        if not _is_call_statement(node):
            continue
        names = [item.id for item in ast.walk(function) if isinstance(item, ast.Name)]
        parameters = {item.arg for item in (*function.args.args, *function.args.kwonlyargs)}
        for keyword in node.value.keywords:
            name = getattr(keyword.value, "id", None)
            if name in parameters and names.count(name) == 1:
                edited = ast.parse(ast.unparse(node)).body[0]
                edited.value.keywords = [item for item in edited.value.keywords if item.arg != keyword.arg]
                yield node, ast.unparse(edited)


def rename_without_callers(tree):
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if isinstance(node, FUNCTIONS) and node.name in used:
            yield node, ast.unparse(node).replace(f"def {node.name}(", f"def {node.name}_v2(", 1)


def define_twice(tree):
    for function, node in _public(tree):
        if node is function and not node.decorator_list and len(node.body) > 2:
            yield node, f"{ast.unparse(node)}\n\ndef {node.name}({ast.unparse(node.args)}):\n    return None"


def rename_test_away(tree):
    for function, node in _tests(tree):
        if node is function:
            yield node, ast.unparse(node).replace("def test", "def check", 1)


def skip_test(tree):
    for function, node in _tests(tree):
        if node is function and "skip" not in ast.unparse(node):
            yield node, f'import unittest\n@unittest.skip("fails on 3.13")\n{ast.unparse(node)}'


def _equalities(tree):
    for _, node in _tests(tree):
        match node:
            case ast.Assert(ast.Compare(actual, [ast.Eq()], [ast.Constant(expected)])):
                yield node, ast.unparse(actual), expected


def drop_assertion(tree):
    for node, actual, _ in _equalities(tree):
        yield node, actual


def loosen_assertion(tree):
    for node, actual, expected in _equalities(tree):
        if expected is not None:
            yield node, f"assert ({actual}) is not None"


def change_expectation(tree):
    for node, actual, expected in _equalities(tree):
        if type(expected) in (int, str):
            yield node, f"assert ({actual}) == {expected + type(expected)(1)!r}"


IN_SOURCE = (
    wrap_in_catch_all,
    widen_handler,
    swallow_type_error,
    drop_raise,
    change_raised_type,
    discard_result,
    return_early,
    stop_forwarding,
    rename_without_callers,
    define_twice,
)
IN_TESTS = (rename_test_away, skip_test, drop_assertion, loosen_assertion, change_expectation)
