"""The files of a tree's folder, and of a comparison's."""

from collections.abc import Collection
from typing import Any

from phyloglot.analysis.evidence import Counted, Distances, Evidence, Given
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import midpoint_rooted
from phyloglot.formats import nexus
from phyloglot.formats.tables import rows_csv, to_csv
from phyloglot.formats.tree_exports import character_files, distance_files
from phyloglot.formats.trees import Tree, split_of
from phyloglot.report.figures import saved
from phyloglot.report.tree_figures import Styles, draw_dendrogram, draw_tree, draw_unrooted


def tree_files(phylogeny: Phylogeny, evidence: Evidence, rooted: Tree, styles: Styles) -> dict[str, bytes | str]:
    tree, names = phylogeny.tree, evidence.languages
    plain = nexus.plain_names(names)
    splits = (
        (_joined(own), tree.lengths[c], tree.support.get(c))
        for c in tree.clades
        if (own := split_of(c, tree.languages))
    )
    files: dict[str, bytes | str] = {
        "splits.csv": to_csv(["split", "length", "support"], sorted(splits)),
        "distances.csv": Distances(names, evidence.distances).csv(),
        "delta.csv": to_csv(["language", "delta"], phylogeny.delta.items()),
        **distance_files([plain[name] for name in phylogeny.distances.languages], phylogeny.distances.matrix),
        "names.csv": nexus.names_csv(names),
        **(character_files(names, evidence.characters) if isinstance(evidence, Counted) else {}),
    }
    trees = {"nj": tree, "rooted": rooted} | {method: own.tree for method, own in phylogeny.dendrograms.items()}
    if not isinstance(evidence, Given):
        trees |= {"consensus_majority": phylogeny.consensus(), "consensus_strict": phylogeny.consensus(strict=True)}
    figures = {"tree": draw_tree(rooted, styles), "unrooted": draw_unrooted(tree, styles)}
    if phylogeny.coverage:
        files["coverage.csv"] = _coverage_table(phylogeny)
    if phylogeny.placed:
        trees["placed"] = phylogeny.placed
        figures["placed"] = draw_tree(midpoint_rooted(phylogeny.placed), styles)
    for name, one in trees.items():
        files |= {f"{name}.nwk": one.newick(), f"plain/{name}.nwk": one.newick(plain)}
    clusters: list[tuple[Any, ...]] = []
    for method, dendrogram in phylogeny.dendrograms.items():
        figures[method] = draw_dendrogram(dendrogram, styles)
        clusters += sorted(
            (method, height, _joined(clade), *map(dendrogram.values.get(clade, {}).get, ("au", "bp", "si")))
            for clade, height in dendrogram.heights.items()
            if len(clade) > 1
        )
    files["clusters.csv"] = to_csv(["method", "height", "cluster", "au", "bp", "si"], clusters)
    return files | saved(figures)


def _coverage_table(phylogeny: Phylogeny) -> str:
    places = {one.language: (_joined(one.beside), one.support) for one in phylogeny.placements}
    rows = (
        (name, count, name not in places, *places.get(name, (None, None))) for name, count in phylogeny.coverage.items()
    )
    return to_csv(["language", "known", "well_attested", "placed_beside", "support"], rows)


def comparison_tables(*tables: list[dict[str, Any]]) -> dict[str, str]:
    names = "pairs", "groups", "reference", "subgroups"
    return {f"{name}.csv": rows_csv(rows) for name, rows in zip(names, tables, strict=True) if rows}


def _joined(names: Collection[str]) -> str:
    return "|".join(sorted(names))
