"""Redraw report.png and report-dark.png: a real verify of a careless rescue of examples/flatpack.

Run it from the repository's root: python -m docs.images.screenshot
"""

import shutil
import tempfile
from pathlib import Path

from tests.support.repository import ROOT, rescuelint
from tests.support.tools import open_browser, visit

FAITHFUL = "            leaves.extend(flatten(item))\n"
CARELESS = """\
            try:
                leaves.extend(flatten(item))
            except Exception:
                pass
"""

with tempfile.TemporaryDirectory() as scratch, open_browser() as browser:
    project = shutil.copytree(ROOT / "examples/flatpack", Path(scratch, "flatpack"))
    source, page = project / "after/flatpack.py", project / "report.html"
    source.write_text(source.read_text().replace(FAITHFUL, CARELESS))
    rescuelint("verify", "--before=before", "--after=after", "--format=html", f"--output={page}", cwd=project)
    for scheme, name in (("light", "report.png"), ("dark", "report-dark.png")):
        visit(browser, page, scheme, width=1000)
        end_of_diff = browser.execute_script(
            "return document.querySelector('.box').getBoundingClientRect().bottom"
        )
        visit(browser, page, scheme, width=1000, height=round(end_of_diff) + 20)
        browser.save_screenshot(Path(__file__).with_name(name))
