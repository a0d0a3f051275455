"""The HTML pages and tables. Whatever is put into one is escaped, unless the template says not."""

from typing import Any

import jinja2

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("memclinic"), autoescape=True, trim_blocks=True
)


def points(number: float) -> str:
    return f"{round(number, 2):g}"


_environment.filters["points"] = points


def render(name: str, **values: Any) -> str:
    return _environment.get_template(name).render(values)
