"""What a file is for, going by its path."""

import re
from enum import StrEnum

from rescuelint.settings import Settings, matches

_TEST_FOLDER = re.compile(
    r"(^|/)((unit|integration|functional|regression)?_?tests?|test_?suite|test_?data)/", re.I
)
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$|Tests?\.java$")
_TOP_TEST_FOLDER = re.compile(r"(testing|specs?|tests?[_-]\w+|\w+[_-]tests)/")
_AROUND = re.compile(
    r"((docs?|examples?|samples?|demos?|benchmarks?|scripts?|tools|ci|\.\w+)/.*"
    r"|setup\.py|noxfile\.py|fabfile\.py|tasks\.py|versioneer\.py|ez_setup\.py|distribute_setup\.py)$"
)
_OTHER_LANGUAGE = re.compile(
    r"java|kt|scala|groovy|c|h|cc|cpp|cxx|hpp|m|pyx|pxd|pxi|rs|go"
    r"|js|jsx|mjs|ts|tsx|rb|php|pl|cs|swift|lua|f|f90|sh|ipynb"
)


class Role(StrEnum):
    SOURCE = "source"  # code that users run
    TEST = "test"  # tests, their helpers and their data
    OTHER = "other"  # documents, examples, build scripts, settings, data


def role(path: str, settings: Settings) -> Role:
    if (
        _TEST_FOLDER.search(path)
        or _TEST_FILE.search(path)
        or _TOP_TEST_FOLDER.match(path)
        or matches(settings.test_paths, path)
    ):
        return Role.TEST
    return Role.SOURCE if is_code(path) and not _AROUND.match(path) else Role.OTHER


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyw"))


def is_code(path: str) -> bool:
    return is_python(path) or bool(_OTHER_LANGUAGE.fullmatch(path.rpartition(".")[2]))
