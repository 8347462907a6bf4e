"""The HTML report."""

from functools import partial

from phyloglot.analysis.trees import midpoint_rooted
from phyloglot.formats.trees import Clade, Tree
from phyloglot.report.figures import draw_correlations, draw_tree
from phyloglot.report.findings import Findings
from phyloglot.report.templating import render


def _tip_order(tree: Tree) -> dict[str, float]:
    below = tree.children()

    def tips(clade: Clade) -> list[str]:
        return [name for child in below[clade] for name in tips(child)] or [min(clade)]

    return {name: place for place, name in enumerate(tips(tree.languages))}


def _beside(findings: Findings, tree: Tree, other: Tree | None) -> str:
    """`tree`, with the splits that `other` has marked, and its tips as near the reference's order as they go."""
    among = tree.languages & other.languages if other else frozenset()
    order = _tip_order(findings.reference) if findings.reference else None
    return draw_tree(tree, findings.colours, other.splits(among) if other else (), among, order)


def tree_figure(findings: Findings, name: str) -> str:
    return _beside(findings, midpoint_rooted(findings.trees[name].tree), findings.reference)


def reference_figure(findings: Findings, name: str) -> str:
    """The reference, pruned to the languages of the named tree. Empty if they have too few in common."""
    tree, reference = findings.trees[name].tree, findings.reference
    shared = tree.languages & reference.languages if reference else frozenset()
    if not reference or len(shared) < 3:
        return ""
    return _beside(findings, reference.renamed({language: language for language in shared}), tree)


def render_page(findings: Findings) -> str:
    return render(
        "report.html",
        f=findings,
        study=findings.study,
        truth="true tree" if findings.study.simulated else "reference tree",
        tree_figure=partial(tree_figure, findings),
        reference_figure=partial(reference_figure, findings),
        draw_correlations=draw_correlations,
    )
