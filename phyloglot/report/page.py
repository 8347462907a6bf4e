"""The HTML report."""

import base64
import hashlib
import sys
from functools import partial
from pathlib import Path

from phyloglot.analysis.trees import midpoint_rooted
from phyloglot.formats.relations import FEWEST_CONCEPTS, LEVEL
from phyloglot.formats.trees import Tree
from phyloglot.report.figures import draw_correlations, svg
from phyloglot.report.findings import Findings
from phyloglot.report.references import cited_in
from phyloglot.report.templating import render
from phyloglot.report.tree_figures import draw_dendrogram, draw_tree, ordered
from phyloglot.report.verdicts import verdicts


def _tip_order(tree: Tree) -> dict[str, float]:
    return {min(clade): place for clade, place in ordered(tree, None)[1].items() if len(clade) == 1}


def _beside(findings: Findings, tree: Tree, other: Tree | None) -> str:
    """`tree`, with the splits that `other` has marked, and its tips as near the reference's order as they go."""
    among = tree.languages & other.languages if other else frozenset()
    order = _tip_order(findings.reference) if findings.reference else None
    return svg(draw_tree(tree, findings.styles, other.splits(among) if other else (), among, order))


def tree_figure(findings: Findings, name: str) -> str:
    return _beside(findings, findings.rooted[name], findings.reference)


def reference_figure(findings: Findings, name: str) -> str:
    """The reference, pruned to the languages of the named tree. Empty if they have too few in common."""
    tree, reference = findings.trees[name].tree, findings.reference
    shared = tree.languages & reference.languages if reference else frozenset()
    if not reference or len(shared) < 3:
        return ""
    return _beside(findings, reference.renamed({language: language for language in shared}), tree)


def render_page(findings: Findings) -> str:
    """The page's policy lets it run its own script and load nothing."""
    script = (Path(__file__).parent / "templates/report.js").read_text(encoding="utf-8")
    return render(
        "report.html",
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=sys.modules["phyloglot"].__version__,
        verdicts=list(verdicts(findings)),
        cited_in=cited_in,
        fewest_tested=FEWEST_CONCEPTS,
        relation_level=LEVEL,
        f=findings,
        study=findings.study,
        truth="true tree" if findings.study.simulated else "reference tree",
        tree_figure=partial(tree_figure, findings),
        reference_figure=partial(reference_figure, findings),
        draw_correlations=lambda rows: svg(draw_correlations(rows)),
        draw_placed=lambda tree: svg(draw_tree(midpoint_rooted(tree), findings.styles)),
        draw_dendrogram=lambda dendrogram: svg(draw_dendrogram(dendrogram, findings.styles)),
    )
