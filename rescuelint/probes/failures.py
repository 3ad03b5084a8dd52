"""What a failure says about its cause, for the probes that must tell the project's faults from the lab's."""

import re

from rescuelint.change.snapshot import Snapshot

# Modules that an older Python, or its environments, always had. Their absence is never "optional".
_REMOVED = """aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils dummy_thread
    dummy_threading _dummy_thread formatter fpectl imghdr imp lib2to3 macpath mailcap nis nntplib
    ossaudiodev parser pipes smtpd sndhdr spwd sunau symbol telnetlib uu xdrlib pkg_resources setuptools
    __builtin__ anydbm BaseHTTPServer CGIHTTPServer commands compiler ConfigParser Cookie cookielib copy_reg
    cPickle cStringIO dbhash exceptions htmlentitydefs htmllib HTMLParser httplib md5 mimetools new popen2
    Queue repr rfc822 robotparser sets sgmllib sha SimpleHTTPServer SimpleXMLRPCServer SocketServer StringIO
    thread Tkinter urllib2 urlparse UserDict UserList UserString xmlrpclib"""
REMOVED_MODULES = frozenset(_REMOVED.split())
# What code raises when something that it names has gone or changed.
PORTING_ERRORS = frozenset(
    ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "SyntaxError", "TabError",
     "IndentationError", "TypeError")
)  # fmt: skip
_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|nodename nor servname"
    r"|No address associated with hostname|Could not resolve host|NameResolutionError"
)


def needs_network(text: str) -> bool:
    return bool(_NETWORK.search(text))


def is_bad_call_into(message: str, tree: Snapshot, paths: set[str]) -> bool:
    """Whether a TypeError is about the arguments of a function in these files. It has no frame there."""
    called = re.match(r"TypeError: (?:[\w<>]+\.)*?(?:(\w+)\.)?(\w+)\(\) (got|missing|takes)", message)
    if not called:
        return False
    words = [f"class {called[1]}"] if called[1] else [f"def {called[2]}(", f"class {called[2]}"]
    return not paths.isdisjoint(tree.containing(words))
