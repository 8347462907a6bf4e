"""Figures as SVG. Text stays text, so any script shows in the reader's own fonts."""

import io
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from phyloglot.formats.trees import Clade, Tree, split_of

INK, AGREES, FAINT = "#333333", "#0072b2", "#999999"
BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3}
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "phyloglot", "text.parse_math": False, "font.size": 9}


@contextmanager
def _drawing(width: float, height: float, svg: io.StringIO) -> Iterator[Any]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # only the layout uses matplotlib's font
        figure = Figure((width, height))
        yield figure.add_axes((0, 0, 1, 1))
        figure.savefig(
            svg, format="svg", bbox_inches="tight", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )


def _element(svg: io.StringIO) -> str:
    return "<svg" + svg.getvalue().partition("<svg")[2]


def draw_tree(
    tree: Tree,
    colours: Mapping[str, str] | None = None,
    confirmed: Collection[Clade] = (),
    among: Clade = frozenset(),
    order: Mapping[str, float] | None = None,
) -> str:
    """A rooted tree, with support in percent. Branches that give a `confirmed` split of `among` are marked."""
    below, scaled = tree.children(), all(length is not None for length in tree.lengths.values())
    x = {tree.languages: 0.0}
    y: dict[Clade, float] = {}
    tips: list[Clade] = []

    def height(clade: Clade) -> int:
        return 1 + max(map(height, below[clade]), default=-1)

    def place(clade: Clade) -> None:
        for child in sorted(
            below[clade], key=lambda c: (np.mean([order.get(n, 0) for n in c]) if order else len(c), min(c))
        ):
            x[child] = x[clade] + (max(tree.lengths[child] or 0, 0) if scaled else height(clade) - height(child))
            place(child)
        if not below[clade]:
            tips.append(clade)
        y[clade] = float(np.mean([y[child] for child in below[clade]])) if below[clade] else len(tips) - 1.0

    place(tree.languages)
    depth = max(x.values()) or 1.0
    svg = io.StringIO()
    with _drawing(4.2, 0.21 * (len(tips) + 2), svg) as axes:
        plain, marked = [], []
        for clade, children in below.items():
            for child in children:
                plain.append([(x[clade], y[clade]), (x[clade], y[child]), (x[child], y[child])])
                # Languages outside `among` can make a chain of branches give one split; the last is marked.
                chained = any(lower & among == child & among for lower in below[child])
                if among and not chained and split_of(child, among) in confirmed:
                    marked.append(plain[-1][1:])
            small = {"xy": (x[clade], y[clade]), "textcoords": "offset points", "size": 7, "color": INK}
            if clade in tree.support:
                axes.annotate(f"{100 * tree.support[clade]:.0f}", xytext=(2, -0.5), va="center", bbox=BACKING, **small)
            elif clade in tree.labels:
                axes.annotate(tree.labels[clade], xytext=(-2, 3), ha="right", **small)
        axes.add_collection(LineCollection(plain, colors=INK, linewidths=0.8))
        axes.add_collection(LineCollection(marked, colors=AGREES, linewidths=2.6))
        for tip in tips:
            axes.text(x[tip] + depth / 80, y[tip], min(tip), va="center", color=(colours or {}).get(min(tip), INK))
        if scaled:
            bar = float(f"{depth / 5:.1g}")
            axes.plot([0, bar], [len(tips) + 0.3] * 2, color=INK, linewidth=0.8)
            axes.text(bar + depth / 80, len(tips) + 0.3, f"{bar:g}", va="center", size=7, color=INK)
        axes.set(xlim=(-depth / 20, depth * 1.02), ylim=(len(tips) + 1, -1))
        axes.set_axis_off()
    return _element(svg)


def draw_correlations(rows: list[dict[str, Any]]) -> str:
    """Each feature group's correlation over the draws, above that of its shuffled baseline."""
    svg = io.StringIO()
    with _drawing(3.4, 0.3 * len(rows) + 0.3, svg) as axes:
        for prefix, shift, colour, label in (("", -0.15, AGREES, "features"), ("baseline_", 0.15, FAINT, "shuffled")):
            at = np.arange(len(rows)) + shift
            axes.hlines(at, *([row[prefix + end] for row in rows] for end in ("q05", "q95")), color=colour)
            axes.plot([row[prefix + "mean"] for row in rows], at, "o", color=colour, markersize=4, label=label)
        axes.axvline(0, color=FAINT, linewidth=0.5)
        axes.set_yticks(range(len(rows)), [row["group"] for row in rows])
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Spearman's ρ (mean, Q05 to Q95)")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return _element(svg)


def draw_trials(losses: list[list[float]]) -> str:
    """Each trial's least validation loss so far, until it ended or was stopped."""
    svg, best = io.StringIO(), min(map(min, losses))
    with _drawing(4, 2.6, svg) as axes:
        for number, own in enumerate(losses, 1):
            colour = AGREES if min(own) == best else FAINT
            axes.plot(range(1, len(own) + 1), own, color=colour, marker="o", markersize=3, markevery=[-1])
            axes.annotate(
                str(number), (len(own), own[-1]), (4, 0), textcoords="offset points", color=colour, va="center"
            )
        axes.set(xlabel="Epoch", ylabel="Validation loss")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    return _element(svg)
