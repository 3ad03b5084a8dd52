"""Notes what an example reaches for and cannot have, and how it ends.

Installed as `sitecustomize`, so that it loads into every Python process that an example starts. Each note
is a line of JSON in the file that RESCUELINT_EVENTS names.
"""

import dis
import json
import os
import socket
import sys
import threading
import traceback
from types import TracebackType
from typing import Any, Callable, Dict, Iterator, Optional

_EVENTS = os.open(os.environ["RESCUELINT_EVENTS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_LIBRARIES = (sys.prefix, sys.base_prefix)
_access = os.access


def note(kind: str, value: object) -> None:
    try:  # noqa: SIM105 - an example may have closed every descriptor
        os.write(_EVENTS, json.dumps([kind, value]).encode() + b"\n")
    except OSError:
        pass


def describe(error: BaseException) -> Dict[str, Any]:
    chain = list(_causes(error))
    frames = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(error.filename)
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    try:
        message = str(error)
    except Exception:
        message = ""
    modules = [cause.name for cause in chain if isinstance(cause, ModuleNotFoundError)]
    files = [
        cause.filename or "a file"
        for cause in chain
        if isinstance(cause, (FileNotFoundError, PermissionError))
    ]
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": message[:2000],
        "files": [name for name in frames if not name.startswith("<frozen importlib")][-200:],
        "deliberate": _is_from_raise(error.__traceback__),
        "missing_module": str(modules[0] or "") if modules else "",
        "missing_file": str(files[0]) if files else "",
        "traceback": "".join(lines)[-4000:],
    }


def _causes(error: Optional[BaseException]) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_from_raise(trace: Optional[TracebackType]) -> bool:
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _noting_failure(function: Callable[..., Any], position: int) -> Callable[..., Any]:
    def call(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except (BlockingIOError, InterruptedError):
            raise
        except OSError:
            note("network", str(args[position : position + 1]))
            raise

    return call


def _watch_sockets() -> None:
    listen = socket.socket.listen

    def noting_listen(self: socket.socket, *args: Any) -> None:
        listen(self, *args)
        note("listen", "")

    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, name, _noting_failure(getattr(socket, name), 0))
    for name in ("connect", "sendto"):
        setattr(socket.socket, name, _noting_failure(getattr(socket.socket, name), 1))
    setattr(socket.socket, "listen", noting_listen)  # noqa: B010


def _note_if_missing(path: object) -> None:
    if isinstance(path, (str, os.PathLike)):
        name = str(path)
        if name and "\0" not in name and not name.startswith(_LIBRARIES) and not _access(name, os.F_OK):
            note("file", os.path.abspath(name))


def _audit(event: str, args: Any) -> None:
    if (event == "open" and not args[2] & os.O_CREAT) or event in ("os.listdir", "os.scandir"):
        _note_if_missing(args[0])
    elif event == "subprocess.Popen":
        note("program", str(args[0]))


def _watch_files() -> None:
    def watching(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
        def call(path: Any) -> bool:
            found = test(path)
            if not found:
                _note_if_missing(path)
            return found

        return call

    for name in ("exists", "isfile", "isdir"):
        setattr(os.path, name, watching(getattr(os.path, name)))
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_audit)


def _watch_errors() -> None:
    def on_error(kind: Any, error: BaseException, trace: Any) -> None:
        note("error", describe(error))
        sys.__excepthook__(kind, error, trace)

    def on_thread_error(details: Any) -> None:
        if not isinstance(details.exc_value, SystemExit):
            note("thread", describe(details.exc_value))

    sys.excepthook = on_error
    threading.excepthook = on_thread_error


_watch_sockets()
_watch_files()
_watch_errors()
if os.environ.get("RESCUELINT_STARTUP"):
    import runpy

    # Kept, since a script's functions lose their globals once nothing refers to them.
    startup = runpy.run_path(os.environ["RESCUELINT_STARTUP"], run_name="rescuelint_startup")
