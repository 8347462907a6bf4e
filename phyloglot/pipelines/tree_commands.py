"""`tree` and `compare`, which run in process."""

import sys
from dataclasses import dataclass
from typing import Any

from phyloglot.analysis.bootstrap import count_groups
from phyloglot.analysis.correlations import FEWEST_LANGUAGES
from phyloglot.analysis.evidence import great_circles
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import against_reference, rooted, tree_distances
from phyloglot.errors import InputError
from phyloglot.formats.features import Measure, Orientation
from phyloglot.formats.languages import Roster, read_languages
from phyloglot.formats.study import AnalysisSettings, validated
from phyloglot.formats.tables import rows_csv
from phyloglot.pipelines.evidence import chosen_group, read_evidence, read_reference, tree_side
from phyloglot.pipelines.phylogeny import Row, analyse, in_process, planned
from phyloglot.pipelines.tree_files import tree_files
from phyloglot.report.figures import draw_correlations, saved, without_font
from phyloglot.report.tree_figures import Styles
from phyloglot.storage import Location, Output, StrPath


@dataclass(frozen=True)
class Comparison:
    scores: Row  # the tests and the distances between the two trees
    groups: list[Row]  # A against each of B's feature groups
    reference: list[Row]  # each side against the reference tree
    subgroups: list[Row]  # which of the reference's groups each side recovers

    def __str__(self) -> str:
        own = self.scores
        lines = [f"{own['languages']} languages in common. A rests on {own['basis_a']}, B on {own['basis_b']}."]
        if own["p"] is None:
            lines.append(f"No test: it needs {FEWEST_LANGUAGES} languages, not all equally far apart.")
        else:
            lines.append(f"Mantel test: rho {own['rho']:.3f}, p {own['p']:.4f}")
        if own["p_given_geography"] is not None:
            lines.append(f"Given geography: rho {own['rho_given_geography']:.3f}, p {own['p_given_geography']:.4f}")
        if own["p_without_it"] is not None:
            lines.append(
                f"Without {own['rests_most_on']}: rho {own['rho_without_it']:.3f}, p {own['p_without_it']:.4f}"
            )
        if own["quartet_distance"] is not None:
            lines.append(
                f"The trees share {own['shared_splits']} of their {own['splits_a']} and {own['splits_b']} splits. "
                f"Robinson-Foulds {own['robinson_foulds']}, quartet distance {own['quartet_distance']:.3f}"
            )
        return "\n".join(lines)


def _roster(languages: StrPath | None) -> Roster:
    return Roster(read_languages(Location.of(languages)) if languages else ())


def _say(notes: list[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def tree(
    table: StrPath,
    output: StrPath,
    bootstrap: int = AnalysisSettings().bootstrap,
    groups: StrPath | None = None,
    group: str | None = None,
    seed: int = 0,
    languages: StrPath | None = None,
    outgroup: list[str] | None = None,
    distance: Measure = "share",
    multiscale: bool | None = None,
    languages_in: Orientation | None = None,
) -> Phylogeny:
    """Builds the trees of features, cognate sets or speech vectors, or of one `group` of features."""
    settings = validated(AnalysisSettings, {"bootstrap": bootstrap, "multiscale": multiscale, "outgroup": outgroup})
    if groups and not group:
        raise InputError("Give the name of a group in the groups file as well.")
    roster = _roster(languages)
    side = read_evidence(table, roster, {"groups": groups, "distance": distance, "languages_in": languages_in})
    evidence = chosen_group(side, group) if group else side.evidence
    if side.tree:
        raise InputError(f"{table}: is a tree already")
    _say([*roster.notes, *without_font(evidence.languages), f"{len(evidence.languages)} languages, {evidence.basis}."])
    plan = planned(evidence, settings)
    phylogeny = Phylogeny.of(evidence, plan, in_process([(count_groups, evidence, block, seed) for block in plan]))
    with_root = rooted(phylogeny.tree, roster.known(settings.outgroup))
    out = Output(output, "tree")
    out.write_all(tree_files(phylogeny, evidence, with_root, Styles.of(roster.table, evidence.languages)))
    out.remove_stale()
    return phylogeny


def compare(
    a: StrPath,
    b: StrPath,
    output: StrPath,
    languages: StrPath | None = None,
    reference: StrPath | None = None,
    groups: StrPath | None = None,
    seed: int = 0,
    distance: Measure = "share",
    languages_in: Orientation | None = None,
    **settings: Any,
) -> Comparison:
    """Compares two kinds of evidence on the languages that both have. `groups` divides the features of `b`.

    `settings` are those of a study's `analysis`.
    """
    chosen, roster = validated(AnalysisSettings, settings | {"multiscale": False}), _roster(languages)
    options = {"distance": distance, "languages_in": languages_in}
    sides = {"a": read_evidence(a, roster, options), "b": read_evidence(b, roster, options | {"groups": groups})}
    first, second = (set(side.evidence.languages) for side in sides.values())
    roster.notes += [
        f"Only {n} has {', '.join(sorted(own))}." for n, own in ((a, first - second), (b, second - first)) if own
    ]
    if len(first & second) < 3:
        raise InputError(
            "\n".join([f"{a} and {b} share {len(first & second)} languages, and a comparison needs 3.", *roster.notes])
        )
    shared = {language: language for language in first & second}
    # A tree's distances must not count the splits that only other languages make.
    evidence = {n: (tree_side(side.tree.renamed(shared)) if side.tree else side).evidence for n, side in sides.items()}
    known = read_reference(Location.of(reference), roster, first | second) if reference else None
    _say(roster.notes)
    out, places = Output(output, "compare"), great_circles(roster.places(first | second))
    grouped = {("a", f"b: {name}"): own for name, own in sides["b"].groups.items() if groups}
    analysis = analyse(in_process, out.work, evidence, grouped, places, chosen, seed)
    trees = {name: side.tree or analysis.trees[name].tree for name, side in sides.items()}
    scores = analysis.pairs[0] | tree_distances(trees["a"], trees["b"]) | {"a": str(a), "b": str(b)}
    scores |= {f"delta_{name}": None if side.tree else analysis.trees[name].mean_delta for name, side in sides.items()}
    result = Comparison(scores, analysis.groups, *against_reference(trees, known))
    tables = {"pairs": [scores], "groups": result.groups, "reference": result.reference, "subgroups": result.subgroups}
    out.write_all({f"{name}.csv": rows_csv(rows) for name, rows in tables.items() if rows})
    out.write_json("metrics.json", scores)
    if drawn := [row for row in result.groups if "mean" in row]:
        out.write_all(saved({"correlations": draw_correlations(drawn)}))
    out.remove_stale()
    return result
