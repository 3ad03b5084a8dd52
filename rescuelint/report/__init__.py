"""One file per format, each with render(Report) -> str."""

from importlib import import_module

from rescuelint.model import Report

FORMATS = ("text", "json", "sarif", "github", "markdown", "html")


def render(report: Report, format_name: str) -> str:
    rendered: str = import_module(f"{__name__}.{format_name}").render(report)
    return rendered
