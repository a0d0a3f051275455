"""The HTML pages and tables. Whatever is put into one is escaped, unless the template says not."""

import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("memclinic"), autoescape=True, trim_blocks=True
)


def points(number: float) -> str:
    return f"{round(number, 2):g}"


def _coded(text: str) -> Markup:
    """A message, with what it has in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


_environment.filters |= {"points": points, "coded": _coded}


def render(name: str, **values: Any) -> str:
    return _environment.get_template(name).render(values)
