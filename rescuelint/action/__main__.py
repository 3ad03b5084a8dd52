"""Two steps in two processes, so that the one which runs the project's code never holds the token."""

import sys

from rescuelint.action import runner
from rescuelint.action.judge import judge
from rescuelint.action.locate import locate
from rescuelint.model import InputError, Severity
from rescuelint.report import gfm, github, inert

try:
    sys.exit({"locate": locate, "judge": judge}[sys.argv[1]]())
except InputError as error:
    print(github.annotation(Severity.ERROR, str(error), "rescuelint gave no verdict"))
    runner.summarise(f"## rescuelint gave no verdict\n\n{gfm.fenced(inert.printable_lines(str(error)))}\n")
    sys.exit(2)
