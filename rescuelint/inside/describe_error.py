"""What was raised and where, as JSON can hold it. The scripts beside this one import it."""

import os
import re
import sys
import traceback
from typing import Any, Dict


def describe(error: BaseException, root: str) -> Dict[str, Any]:
    """`frames` are the places under `root`; `libraries` the files in site-packages."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__context__:
        error = error.__context__  # pytest's wrappers round a failed import
    if type(error).__name__ == "Skipped" and type(error.__context__).__name__ == "SkipTest":
        error = error.__context__ or error  # and round a TestCase's skip
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 0))
    places = [(os.path.normpath(os.path.join(root, path)), line or 0) for path, line in places]
    files = [(os.path.realpath(path), line) for path, line in places if os.path.isfile(path)]
    own = [(path, line) for path, line in files if path.startswith(root + "/")]
    try:
        text = str(error).strip().split("\n")[0].replace(root + "/", "")
    except Exception:
        text = ""
    text = re.sub(r" \(/[^()]*\.(py|so)\)$", "", text)  # where this machine keeps a module
    name = type(error).__name__
    return {
        "exception": name,
        "message": "{}: {}".format(name, text[:300]) if text else name,
        "frames": [(path[len(root) + 1 :], line) for path, line in own[-20:]],
        "libraries": sorted(
            {path.split("/site-packages/")[-1] for path, _ in places if "/site-packages/" in path}
        ),
        "owner": owner(error),
    }


def owner(error: BaseException) -> str:
    """The module that is missing, or that defines the object which lacks an attribute."""
    if isinstance(error, ImportError):
        named = re.search(r" from '([\w.]+)'", str(error))
        return error.name or (named.group(1) if named else "")
    if not isinstance(error, AttributeError):
        return ""
    if not getattr(error, "name", None):  # before Python 3.10, or raised by hand
        named = re.match(r"module '([\w.]+)' has no", str(error))
        return named.group(1) if named else ""
    subject = getattr(error, "obj", None)
    if isinstance(subject, type(sys)):
        return subject.__name__
    return str((subject if isinstance(subject, type) else type(subject)).__module__)
