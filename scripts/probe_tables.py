"""Answers questions about the interpreter that runs it, which may be as old as Python 2.7.

Reads a JSON list of [kind, subject, detail] and prints one answer for each.
"""

import importlib
import inspect
import json
import os
import re
import sys
import tempfile
import warnings


def resolve(name):
    parts = name.split(".")
    builtins = importlib.import_module("builtins" if sys.version_info[0] > 2 else "__builtin__")
    value = getattr(builtins, parts[0], None) or importlib.import_module(parts[0])
    for count, part in enumerate(parts[1:], 2):
        value = (
            getattr(value, part) if hasattr(value, part) else importlib.import_module(".".join(parts[:count]))
        )
    return value


def run(code):
    """The value of the code's last line. What it names with a dot is imported first."""
    namespace = {}
    for name in re.findall(r"(?<![\w.])[A-Za-z_]\w*(?:\.\w+)+", code):
        try:
            namespace[name.split(".")[0]] = resolve(name.split(".")[0])
            resolve(name)
        except Exception:  # a variable, or the very thing that is gone
            pass
    statements, _, last = code.strip().rpartition("\n")
    exec(statements, namespace)
    return eval(last, namespace)


def has(kind, subject, detail):
    if kind == "example":
        run(subject)
    elif kind == "module":
        importlib.import_module(subject)
    elif kind == "name":
        resolve(subject)
    else:
        return detail in inspect.signature(resolve(subject)).parameters
    return True


def answer(kind, subject, detail):
    os.chdir(tempfile.mkdtemp(dir=sys.argv[1]))
    try:
        return repr(run(subject)) if kind == "value" else has(kind, subject, detail)
    except Exception as error:
        return "raises " + type(error).__name__ if kind == "value" else False


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    answers = [answer(*question) for question in json.load(sys.stdin)]
    print("\n" + json.dumps(answers))
