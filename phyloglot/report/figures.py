"""Figures as SVG, whose text stays text, and as PDF with its fonts."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

INK, AGREES, FAINT = "#333333", "#0072b2", "#999999"
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "phyloglot", "text.parse_math": False, "font.size": 9}
FONT = "DejaVu Sans"


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # see `without_font`
        yield


@contextmanager
def drawing(width: float, height: float) -> Iterator[Any]:
    with _styled():
        yield Figure((width, height)).add_axes((0, 0, 1, 1))


@cache
def _letters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _font_with(letters: frozenset[int]) -> str | None:
    """An installed font that has all these letters, a plain sans-serif one if there is any."""
    fonts = (f for f in font_manager.fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name)
    ranked = sorted(fonts, key=lambda font: (font.weight != 400, "Sans" not in font.name, font.name))
    return next((font.name for font in ranked if letters <= _letters(font.fname)), None)


def _lacking(text: str) -> frozenset[int]:
    return frozenset() if text.isascii() else frozenset(map(ord, text)) - _letters(font_manager.findfont(FONT))


def without_font(names: list[str]) -> list[str]:
    """A note, if a PDF cannot show some of these names."""
    boxed = [name for name in names if _lacking(name) and not _font_with(_lacking(name))]
    return [f"No installed font has the letters of {', '.join(boxed)}, so PDF figures show boxes. SVG ones do not."][
        : len(boxed)
    ]


def _rendered(figure: Figure, formats: tuple[str, ...]) -> list[bytes]:
    for text in figure.findobj(Text):
        if (lacking := _lacking(text.get_text())) and (font := _font_with(lacking)):
            text.set_fontfamily([FONT, font, "sans-serif"])
    blank = {"svg": ("Date", "Creator", "Format", "Type"), "pdf": ("CreationDate",)}
    files = []
    with _styled():
        box = figure.get_tightbbox().padded(0.08)
        for kind in formats:
            figure.savefig(file := io.BytesIO(), format=kind, bbox_inches=box, metadata=dict.fromkeys(blank[kind]))
            files.append(file.getvalue())
    return files


def svg(figure: Figure) -> str:
    """As an element for a page."""
    return "<svg" + _rendered(figure, ("svg",))[0].decode().partition("<svg")[2]


def saved(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    """NAME.svg and NAME.pdf for each."""
    kinds = ("svg", "pdf")
    return {
        f"{n}.{kind}": file
        for n, own in figures.items()
        for kind, file in zip(kinds, _rendered(own, kinds), strict=True)
    }


def draw_correlations(rows: list[dict[str, Any]]) -> Figure:
    """Each feature group's correlation over the draws, above that of its shuffled baseline."""
    with drawing(3.4, 0.3 * len(rows) + 0.3) as axes:
        for prefix, shift, colour, label in (("", -0.15, AGREES, "features"), ("baseline_", 0.15, FAINT, "shuffled")):
            at = np.arange(len(rows)) + shift
            axes.hlines(at, *([row[prefix + end] for row in rows] for end in ("q05", "q95")), color=colour)
            axes.plot([row[prefix + "mean"] for row in rows], at, "o", color=colour, markersize=4, label=label)
        axes.axvline(0, color=FAINT, linewidth=0.5)
        axes.set_yticks(range(len(rows)), [row["group"] for row in rows])
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Spearman's ρ (mean, Q05 to Q95)")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return axes.figure


def draw_trials(losses: list[list[float]]) -> Figure:
    """Each trial's least validation loss so far, until it ended or was stopped."""
    best = min(map(min, losses))
    with drawing(4, 2.6) as axes:
        for number, own in enumerate(losses, 1):
            colour = AGREES if min(own) == best else FAINT
            axes.plot(range(1, len(own) + 1), own, color=colour, marker="o", markersize=3, markevery=[-1])
            axes.annotate(
                str(number), (len(own), own[-1]), (4, 0), textcoords="offset points", color=colour, va="center"
            )
        axes.set(xlabel="Epoch", ylabel="Validation loss")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    return axes.figure
