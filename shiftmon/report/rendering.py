"""The template environment, in which every value is escaped and cut to a length."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shiftmon import formatting
from shiftmon.report import causes, wording

MAX_TEXT = 1000
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(values)


def cut(text: str, length: int = MAX_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _printable(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", cut(value))
    return round(value, 1) if isinstance(value, float) else value  # Only lengths reach a page as floats.


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("shiftmon.report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals.update(causes=causes, formatting=formatting, wording=wording)
    made.filters.update(cut=cut, nats=formatting.nats, number=formatting.number, percent=formatting.percent)
    return made
