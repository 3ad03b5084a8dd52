"""Traps in text, bytes and parsers. Each function says whether a swap falls into its trap."""

import ast
import re

from rescuelint.analysis.evaluate import UNKNOWN
from rescuelint.analysis.names import constant, symbol
from rescuelint.analysis.syntax import last_name, walk, written
from rescuelint.analysis.traps.swap import Place, Swap, formatted, used_as_text
from rescuelint.analysis.traps.system import unpacked_into

_TRUE_WORDS = {"y", "yes", "t", "true", "on", "1"}
_NARROWER = {
    "Mapping": ("dict", "MutableMapping"),
    "MutableMapping": ("dict",),
    "Sequence": ("list", "MutableSequence"),
    "Iterable": ("list", "Iterator", "Sequence"),
    "Set": ("set", "MutableSet"),
}
_PATH_WORD = re.compile(r"path|file_?name", re.IGNORECASE)
_BINARY_USERS = ("pickle.", "gzip.", "zipfile.", "tarfile.", "struct.", "zlib.", "PIL.")


def str_of_bytes(swap: Swap) -> bool:
    was_decoding = swap.old.given("encoding", 1) is not None
    is_dropped = swap.new.given("encoding", 1) is None and not swap.mentions("decode", "bytes")
    return was_decoding and is_dropped and swap.has_same_subject


def bytes_as_text(swap: Swap) -> bool:
    places = swap.new.flow()
    return (
        swap.old_name == "encode"
        and not swap.mentions("decode")
        and (used_as_text(places) or formatted(places))
    )


def string_io(swap: Swap) -> bool:
    written_to = (
        place.at(place.parent).called.given("", 0)
        for place in swap.new.flow()
        if isinstance(place.parent, ast.Attribute) and place.parent.attr == "write"
    )
    if any(data and _is_bytes(swap.new.at(data)) for data in (swap.new.given("", 0), *written_to)):
        return True
    takers = (_taker(place) for place in swap.new.flow())
    return any(taker and taker.name.startswith(_BINARY_USERS) for taker in takers)


def _taker(place: Place) -> Place | None:
    """The call to which a value is passed."""
    outer = place.scope.parents.get(place.parent) if isinstance(place.parent, ast.keyword) else place.parent
    return place.at(outer) if isinstance(outer, ast.Call) else None


def _is_bytes(place: Place) -> bool:
    origin = place.origin()
    if isinstance(origin.node, ast.Constant):
        return isinstance(origin.node.value, bytes)
    makers = ("encode", "pack", "b64decode", "compress", "decompress", "recv", "digest")
    return isinstance(origin.node, ast.Call) and (
        last_name(origin.node) in makers or origin.name == "pickle.dumps"
    )


def hash_of_text(swap: Swap) -> bool:
    data = swap.new.given("", 0)
    return data is not None and swap.new.at(data).is_text()


def base64_lines(swap: Swap) -> bool:
    if swap.mentions("wrap", "fill") or not _constants(swap).isdisjoint((57, 76)):
        return False
    olds, news = _chained(swap.old), _chained(swap.new)
    if any(map(_respells_newline, olds)) or any(map(_drops_last, news)):
        return True
    cleaners = ("replace", "strip", "rstrip", "split", "splitlines", "translate")
    return not any(isinstance(node, ast.Subscript) or last_name(node) in cleaners for _, node in olds)


def _chained(place: Place) -> list[Place]:
    """The methods and slices that are applied to a value, one after another."""

    def step(inner: Place) -> ast.expr | None:
        match inner.parent:
            case ast.Attribute(value) | ast.Subscript(value) as outer if value is inner.node:
                return inner.at(outer).called.node
        return None

    return place.flow(step)


def _respells_newline(step: Place) -> bool:
    return (
        last_name(step.node) == "replace" and step.value("", 0) in ("\n", b"\n") and bool(step.value("", 1))
    )


def _drops_last(step: Place) -> bool:
    return isinstance(step.node, ast.Subscript) and ast.unparse(step.node.slice) == ":-1"


def no_uploads(swap: Swap) -> bool:
    return "multipart" not in swap.new.scope.module.text.lower() and any(
        last_name(node) in ("file", "filename") or "multipart" in str(getattr(node, "value", ""))
        for node in swap.old.scope.nodes
    )


def _constants(swap: Swap) -> set[object]:
    """Those in the new code, and in the module's constants that it reads."""
    origins = (place.origin().node for place in swap.nodes if isinstance(place.node, ast.Name | ast.Constant))
    return {node.value for node in walk(origins) if isinstance(node, ast.Constant)}


def escape_quotes(swap: Swap) -> bool:
    old, new = swap.old.value("quote", 1, False), swap.new.value("quote", 1, True)
    is_mended = not _constants(swap).isdisjoint(("&quot;", "&#34;", "&#x27;"))
    return swap.shows_arguments and UNKNOWN not in (old, new) and bool(old) != bool(new) and not is_mended


def other_quoting(swap: Swap) -> bool:
    old_name = swap.old_name.removeprefix("url")  # as Django spelled them
    is_sibling = old_name.removesuffix("_plus") == swap.new_name.removesuffix("_plus")
    is_mended = not _constants(swap).isdisjoint(("+", "%20"))
    return is_sibling and old_name != swap.new_name and not (is_mended or swap.mentions(old_name))


def evaluated_input(swap: Swap) -> bool:
    given = swap.new.given("", 0)
    was_evaluated = any(last_name(node) == "eval" for node in swap.old.scope.nodes)
    return given is not None and "input" in swap.new.at(given).words() and not was_evaluated


def _tests_same_value(swap: Swap) -> bool:
    def tested(place: Place) -> list[str]:
        calls = (outer for outer in place.scope.ancestors(place.node) if last_name(outer) == "isinstance")
        return [ast.dump(call.args[0]) for call in calls if isinstance(call, ast.Call) and call.args]

    return bool(tested(swap.old)) and tested(swap.old) == tested(swap.new)


def narrower_class(swap: Swap) -> bool:
    is_narrower = swap.new_name in _NARROWER.get(swap.old_name, ())
    return is_narrower and _tests_same_value(swap) and not swap.mentions(swap.old_name)


def text_as_bytes(swap: Swap) -> bool:
    """`not isinstance(x, unicode)` rightly becomes `isinstance(x, bytes)`, and so does the reverse."""

    def negations(place: Place) -> int:
        return sum(isinstance(outer, ast.UnaryOp) for outer in place.scope.ancestors(place.node))

    is_same_sense = negations(swap.old) == negations(swap.new)
    is_converted = swap.mentions("str", "decode", "encode")
    return _tests_same_value(swap) and is_same_sense and not is_converted


def truthy_lookup(swap: Swap) -> bool:
    parent = swap.new.parent
    is_tested = getattr(parent, "test", None) is swap.new.node or isinstance(parent, ast.UnaryOp)
    # `d.has_key(k) and d[k]` asked for a true value too.
    is_alone = not isinstance(swap.old.parent, ast.BoolOp)
    return is_tested and is_alone and swap.has_same_receiver and swap.has_same_argument


def lost_direction(swap: Swap) -> bool:
    match swap.old.given("cmp", 1):
        case ast.Lambda(ast.arguments(args=[_, second]), ast.Call(ast.Name("cmp"), [compared, _])):
            was_descending = second.arg in map(last_name, walk([compared])) and not swap.old.given("reverse")
            is_turned = swap.mentions("reverse", "reversed", "cmp_to_key") or any(
                isinstance(node, ast.UnaryOp) for _, node in swap.nodes
            )
            return was_descending and not is_turned
    return False


def untyped_yaml(swap: Swap) -> bool:
    return last_name(swap.new.given("Loader", 1)) in ("BaseLoader", "CBaseLoader")


def header_split(swap: Swap) -> bool:
    uses_parameters = not any(
        (isinstance(parent, ast.Subscript) and constant(swap.old.scope, parent.slice) == 0)
        or [written(name) for name in unpacked_into(parent)][1:] == ["_"]
        for parent in [swap.old.parent]
    )
    knows_quotes = any(
        isinstance(value, str) and '"' in value and len(value) < 4 for value in _constants(swap)
    )
    return swap.new.value("sep", 0) == ";" and uses_parameters and not knows_quotes


def truthy_text(swap: Swap) -> bool:
    given = swap.new.given("", 0)
    is_raw = isinstance(given, ast.Name | ast.Attribute | ast.Subscript) or last_name(given) in (
        "get",
        "getenv",
    )
    return is_raw and swap.has_same_subject and "true" not in _constants(swap)


def partial_strtobool(swap: Swap) -> bool:
    words = {value.lower() for value in _constants(swap) if isinstance(value, str)}
    raises = any(isinstance(node, ast.Raise) for scope in swap.region for node in scope.nodes)
    return "true" in words and not (words >= _TRUE_WORDS and (raises or swap.old.handlers()))


def raw_config(swap: Swap) -> bool:
    if last_name(swap.old.node) not in ("SafeConfigParser", "ConfigParser") or swap.old.given(
        "interpolation"
    ):
        return False
    is_raw = swap.new_name == "RawConfigParser"
    return swap.new.value("interpolation", default=None if is_raw else "basic") is None


def config_read(swap: Swap) -> bool:
    return swap.has_same_argument


def plist_path(swap: Swap) -> bool:
    given = swap.new.given("fp", 0)
    if given is None or not swap.has_same_argument:
        return False
    return swap.new.at(given).is_text() or any(map(_PATH_WORD.search, swap.new.at(given).words()))


def descendants(swap: Swap) -> bool:
    return swap.has_same_receiver


def children_only(swap: Swap) -> bool:
    path = swap.new.given("", 0)
    searches_deep = path is None or "//" in ast.dump(swap.new.at(path).origin().node)
    return swap.has_same_receiver and not searches_deep


def argspec_fields(swap: Swap) -> bool:
    targets = [unpacked_into(place.parent) for place in swap.new.flow()]
    fits = (len(names) in (0, 7) or ast.Starred in map(type, names) for names in targets)
    return not all(fits) or "keywords" in swap.new.attributes()


def every_parameter(swap: Swap) -> bool:
    """Where the names are counted or cut by position. To look one up is as good as before."""
    is_counted = (
        last_name(place.parent) == "len" or isinstance(place.parent, ast.Subscript)
        for reader in swap.old.flow()
        if isinstance(reader.parent, ast.Attribute) and reader.parent.attr == "args"
        for place in reader.at(reader.parent).flow()
    )
    return any(is_counted) and "parameters" in swap.new.attributes()


def any_constant(swap: Swap) -> bool:
    """Fine where the value's type is looked at, or where every kind of literal was accepted before."""
    old_kinds = {last_name(node) for node in swap.old.scope.nodes} >= {"Num", "Str"}
    calls = (place for place in swap.nodes if last_name(place.node) in ("isinstance", "type"))
    tests_type = any(last_name(call.given("", 0)) in ("value", "s", "n") for call in calls) or swap.mentions(
        "str", "int", "float", "bytes", "bool", "Number", "Ellipsis"
    )
    is_test = any(last_name(outer) == "isinstance" for outer in swap.new.scope.ancestors(swap.new.node))
    return is_test and swap.old_name in ("Num", "Str", "Bytes") and not (old_kinds or tests_type)


def cmp_as_key(swap: Swap) -> bool:
    key = swap.new.given("key")
    if key is None:
        return swap.lacks("key") and swap.lacks("reverse") and last_name(swap.old.given("cmp")) != "cmp"
    function = symbol(swap.new.scope, key).definition
    if function and function.function:
        required = [name for name, default in function.parameters.items() if default is None]
        return len(required) - bool(function.receiver) == 2
    old = swap.old.given("cmp")
    return len(key.args.args) == 2 if isinstance(key, ast.Lambda) else written(key) == written(old) != ""


def gcd_sign(swap: Swap) -> bool:
    divided = [p for p in swap.new.flow() if isinstance(p.parent, ast.BinOp | ast.AugAssign)]
    minds_sign = swap.mentions("abs", "copysign") or any(
        isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.Gt | ast.LtE | ast.GtE)
        for _, node in swap.nodes
    )
    return len(divided) > 1 and not minds_sign
