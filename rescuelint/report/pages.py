"""Fills the HTML templates. A page has no script, loads nothing, and tells the browser to allow neither."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rescuelint import __version__
from rescuelint.model import plural
from rescuelint.report import inert, wording


def _visible(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return "\n".join(inert.printable_lines(value)) if is_text else value


_TEMPLATES = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(template: str, **values: Any) -> str:
    html = _TEMPLATES.get_template(template).render(
        wording=wording, plural=plural, version=__version__, **values
    )
    return inert.without_commands(html, colon="&#58;", bracket="&#91;") + "\n"
