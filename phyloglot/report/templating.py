"""Fills the HTML templates. Users' text is escaped."""

from typing import Any

import jinja2

FILTERS: dict[str, Any] = {
    "percent": lambda share, digits=0: "–" if share is None else f"{share:.{digits}%}",
    "fixed": lambda value, digits=2: "–" if value is None else f"{value:z.{digits}f}".replace("-", "−"),
    "p": lambda value: "–" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}",
    "thousands": "{:,}".format,
    "counted": lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
    "clock": lambda seconds: f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60 // 1:02.0f}",
}


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phyloglot.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    return environment.get_template(template).render(values)
