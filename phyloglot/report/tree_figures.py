"""Trees: rooted, unrooted and as dendrograms. A figure grows with its languages, so its text keeps its size."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from phyloglot.analysis.phylogeny import Dendrogram
from phyloglot.analysis.trees import midpoint_rooted
from phyloglot.formats.languages import Language
from phyloglot.formats.trees import Clade, Tree, split_of
from phyloglot.report.figures import AGREES, FAINT, INK, drawing

PALETTE = ("#b3441e", "#00795c", "#7a4fb0", "#a06a00", "#b02a72", "#3f6c00", "#1b4f9c", "#6b4a32")
MARKERS = "os^Dv"  # so that groups stay apart in black and white
BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3}
CROWDED = 60  # languages, above which the unrooted tree shows no numbers


@dataclass(frozen=True)
class Styles:
    groups: dict[str, str] = field(default_factory=dict)  # by language
    kind: str = "Subgroup"

    @staticmethod
    def of(table: Iterable[Language], studied: Collection[str]) -> Styles:
        """By region, else by the subgroups that have two or more of the studied languages."""
        own = [language for language in table if language.name in studied]
        if regions := {language.name: language.region for language in own if language.region}:
            return Styles(regions, "Region")
        sizes = Counter(language.subgroup for language in own)
        return Styles({lang.name: lang.subgroup for lang in own if lang.subgroup and sizes[lang.subgroup] > 1})

    @property
    def looks(self) -> dict[str, tuple[str, str]]:
        """Each group's colour and marker."""
        return dict(
            zip(sorted(set(self.groups.values())), zip(cycle(PALETTE), cycle(MARKERS), strict=False), strict=False)
        )

    def colour(self, language: str) -> str:
        return self.looks[self.groups[language]][0] if language in self.groups else INK


def ordered(tree: Tree, order: Mapping[str, float] | None) -> tuple[dict[Clade, list[Clade]], dict[Clade, float]]:
    """Each group's children, parents first, and each group's place among the tips."""
    below, first = tree.children(), {tree.languages: 0}
    for clade, children in below.items():
        children.sort(key=lambda c: (np.mean([order.get(name, 0) for name in c]) if order else len(c), min(c)))
        first |= dict(zip(children, np.cumsum([first[clade], *map(len, children)]).tolist(), strict=False))
    places: dict[Clade, float] = {}
    for clade, children in reversed(below.items()):
        places[clade] = (places[children[0]] + places[children[-1]]) / 2 if children else first[clade]
    return below, places


def _draw_rooted(
    axes: Any, tree: Tree, styles: Styles, order: Mapping[str, float] | None, x: Mapping[Clade, float], tip_gap: float
) -> tuple[dict[Clade, list[Clade]], dict[Clade, float]]:
    below, y = ordered(tree, order)
    lines = [[(x[clade], y[clade]), (x[clade], y[own]), (x[own], y[own])] for clade in below for own in below[clade]]
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=0.8))
    for name in sorted(tree.languages):
        tip = frozenset([name])
        axes.text(x[tip] + tip_gap, y[tip], name, va="center", color=styles.colour(name))
    return below, y


def _note(axes: Any, text: str, at: tuple[float, float], shift: tuple[float, float], **options: Any) -> None:
    axes.annotate(text, at, shift, textcoords="offset points", **{"size": 7, "color": INK} | options)


def draw_tree(
    tree: Tree,
    styles: Styles,
    confirmed: Collection[Clade] = (),
    among: Clade = frozenset(),
    order: Mapping[str, float] | None = None,
) -> Figure:
    """A rooted tree, with support in percent. Branches that give a `confirmed` split of `among` are marked."""
    below, scaled = tree.children(), all(length is not None for length in tree.lengths.values())
    heights: dict[Clade, int] = {}
    for clade, children in reversed(below.items()):
        heights[clade] = 1 + max(map(heights.__getitem__, children), default=-1)
    x = {tree.languages: 0.0}
    for clade, children in below.items():
        x |= {c: x[clade] + (max(tree.lengths[c] or 0, 0) if scaled else heights[clade] - heights[c]) for c in children}
    depth, tips = max(x.values()) or 1.0, len(tree.languages)
    with drawing(4.2 + min(tips / 80, 4), 0.21 * (tips + 2)) as axes:
        below, y = _draw_rooted(axes, tree, styles, order, x, depth / 80)
        marked = []
        for clade, children in below.items():
            for child in children:
                # Languages outside `among` can make a chain of branches give one split; the last is marked.
                chained = any(lower & among == child & among for lower in below[child])
                if among and not chained and split_of(child, among) in confirmed:
                    marked.append([(x[clade], y[child]), (x[child], y[child])])
            if clade in tree.support:
                _note(
                    axes, f"{100 * tree.support[clade]:.0f}", (x[clade], y[clade]), (2, -0.5), va="center", bbox=BACKING
                )
            elif clade in tree.labels:
                _note(axes, tree.labels[clade], (x[clade], y[clade]), (-2, 3), ha="right")
        axes.add_collection(LineCollection(marked, colors=AGREES, linewidths=2.6))
        if scaled:
            _scale_bar(axes, 0, tips + 0.3, depth)
        axes.set(xlim=(-depth / 20, depth * 1.02), ylim=(tips + 1, -1))
        axes.set_axis_off()
    return axes.figure


def _scale_bar(axes: Any, x: float, y: float, depth: float) -> None:
    bar = float(f"{depth / 5:.1g}")
    axes.plot([x, x + bar], [y, y], color=INK, linewidth=0.8, clip_on=False)
    _note(axes, f"{bar:g}", (x + bar, y), (3, 0), va="center", annotation_clip=False)


def draw_dendrogram(dendrogram: Dendrogram, styles: Styles) -> Figure:
    """The paper's Figures 2 and 4, with each group's values in percent."""
    tree, x = dendrogram.tree, dendrogram.heights
    top, tips = max(x.values()) or 1.0, len(tree.languages)
    shown = [name for name in ("au", "bp", "si") if any(name in own for own in dendrogram.values.values())]
    with drawing(5.2, 0.24 * (tips + 1)) as axes:
        _, y = _draw_rooted(axes, tree, styles, None, x, -top / 80)
        for clade, values in dendrogram.values.items():
            text = "/".join(f"{100 * values[name]:.0f}" for name in shown)
            _note(axes, text, (x[clade], y[clade]), (2, -0.5), va="center", size=6.5, bbox=BACKING)
        label = "Distance" + f". Numbers are {'/'.join(shown).upper()} in percent" * bool(shown)
        axes.set(xlim=(top * 1.03, 0), ylim=(tips, -1), xlabel=label, yticks=[])
        axes.spines[["top", "right", "left"]].set_visible(False)
    return axes.figure


def draw_unrooted(tree: Tree, styles: Styles) -> Figure:
    """The paper's Figure 5, by the equal-angle rule. Names stand on a circle, where they cannot overlap.

    Support under 50% is not shown, since those branches crowd the centre.
    """
    tree, tips = midpoint_rooted(tree), len(tree.languages)
    below, places = ordered(tree, None)
    angles = {clade: 2 * np.pi * np.mean([places[frozenset([name])] + 0.5 for name in clade]) / tips for clade in below}
    at = {tree.languages: 0j}
    for clade, children in below.items():
        at |= {own: at[clade] + max(tree.lengths[own] or 0, 0) * np.exp(1j * angles[own]) for own in children}
    rim, size = 1.08 * max(map(abs, at.values())) or 1.0, max(4.5, 0.15 * tips / np.pi)

    def lines(pairs: Iterable[tuple[complex, complex]], **options: Any) -> None:
        axes.add_collection(LineCollection([[(z.real, z.imag) for z in pair] for pair in pairs], **options))

    with drawing(size, size) as axes:
        lines(((at[clade], at[own]) for clade in below for own in below[clade]), colors=INK, linewidths=0.8)
        ends = {name: rim * np.exp(1j * angles[frozenset([name])]) for name in sorted(tree.languages)}
        lines(((at[frozenset([n])], end) for n, end in ends.items()), colors=FAINT, linewidths=0.4, linestyles=":")
        for name, end in ends.items():
            turn = {"rotation": np.degrees(np.angle(end if end.real > 0 else -end)), "rotation_mode": "anchor"}
            side = "left" if end.real > 0 else "right"
            axes.text(1.01 * end.real, 1.01 * end.imag, name, ha=side, va="center", color=styles.colour(name), **turn)
        keys = []
        for group, (colour, marker) in styles.looks.items():
            points = np.array([at[frozenset([name])] for name in ends if styles.groups.get(name) == group])
            if len(points):
                keys += axes.plot(points.real, points.imag, marker, color=colour, markersize=4, label=group)
        halves = below[tree.languages]
        for clade in tree.support if tips <= CROWDED else []:
            repeated = len(halves) == 2 and clade == halves[1]  # two halves are one branch
            if not repeated and tree.support[clade] >= 0.5:
                middle = at[clade] - max(tree.lengths[clade] or 0, 0) * np.exp(1j * angles[clade]) / 2
                text = f"{100 * tree.support[clade]:.0f}"
                _note(axes, text, (middle.real, middle.imag), (0, 0), ha="center", va="center", size=6, bbox=BACKING)
        _scale_bar(axes, -1.25 * rim, -1.25 * rim, 2 * rim)
        if keys:
            axes.legend(
                handles=keys, title=styles.kind, loc="upper left", bbox_to_anchor=(1 + 1 / size, 1), frameon=False
            )
        axes.set(xlim=(-rim, rim), ylim=(-rim, rim))
        axes.set_axis_off()
    return axes.figure
