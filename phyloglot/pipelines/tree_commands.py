"""`tree` and `compare`, which run in process."""

from typing import Any

from phyloglot.analysis.bootstrap import count_groups
from phyloglot.analysis.correlations import FEWEST_LANGUAGES
from phyloglot.analysis.evidence import great_circles
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import against_reference, tree_distances
from phyloglot.errors import InputError
from phyloglot.formats.features import Measure, Orientation
from phyloglot.formats.languages import Roster, read_languages
from phyloglot.formats.results import Results, TableSource, as_file
from phyloglot.formats.sets_folder import list_file
from phyloglot.formats.study import AnalysisSettings
from phyloglot.formats.study_file import validated
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlist_files import has_coding
from phyloglot.pipelines.evidence import chosen_group, read_evidence, refuse_unused, tree_side
from phyloglot.pipelines.phylogeny import Row, analyse, in_process, planned
from phyloglot.pipelines.reference import read_reference
from phyloglot.pipelines.tree_files import comparison_tables, tree_files
from phyloglot.report.figures import draw_correlations, saved, without_font
from phyloglot.report.tree_figures import Styles
from phyloglot.storage import Location, StrPath, recorded, to_json


def _described(own: Row) -> str:
    lines = [f"{own['languages']} languages in common. A rests on {own['basis_a']}, B on {own['basis_b']}."]
    if own["p"] is None:
        lines.append(f"No test: it needs {FEWEST_LANGUAGES} languages, not all equally far apart.")
    else:
        lines.append(f"Mantel test: rho {own['rho']:.3f}, p {own['p']:.4f}")
    if own["p_given_geography"] is not None:
        lines.append(f"Given geography: rho {own['rho_given_geography']:.3f}, p {own['p_given_geography']:.4f}")
    if own["p_without_it"] is not None:
        lines.append(f"Without {own['rests_most_on']}: rho {own['rho_without_it']:.3f}, p {own['p_without_it']:.4f}")
    if own["quartet_distance"] is not None:
        lines.append(
            f"The trees share {own['shared_splits']} of their {own['splits_a']} and {own['splits_b']} splits. "
            f"Robinson-Foulds {own['robinson_foulds']}, quartet distance {own['quartet_distance']:.3f}"
        )
    return "\n".join(lines)


def _optional(output: StrPath, *given: TableSource | Tree | None) -> list[Location | None]:
    return [None if own is None else as_file(own, output) for own in given]


def _unless_default(distance: Measure) -> Measure | None:
    return None if distance == "share" else distance


def _roster(languages: Location | None) -> Roster:
    return Roster(read_languages(languages) if languages else ())


def tree(
    table: TableSource,
    output: StrPath,
    bootstrap: int | None = None,
    groups: TableSource | None = None,
    group: str | None = None,
    seed: int = 0,
    languages: TableSource | None = None,
    outgroup: list[str] | None = None,
    distance: Measure = "share",
    multiscale: bool | None = None,
    languages_in: Orientation | None = None,
    coding: str | None = None,
) -> Results:
    """Builds the trees of features, cognate sets or speech vectors, or of one `group` of features."""
    settings = validated(AnalysisSettings, {"bootstrap": bootstrap, "multiscale": multiscale, "outgroup": outgroup})
    groups_file, listed = _optional(output, groups, languages)
    if groups_file and not group:
        raise InputError("Give the name of a group in the groups file as well.")
    source, roster = as_file(table, output), _roster(listed)
    options = {"groups": groups_file, "distance": distance, "languages_in": languages_in}
    side = read_evidence(source, roster, options, coding)
    evidence = chosen_group(side, group) if group else side.evidence
    if side.tree:
        raise InputError(f"{source}: is a tree already")
    refuse_unused(
        {source: side},
        distance=_unless_default(distance),
        languages_in=languages_in,
        coding=coding,
        bootstrap=bootstrap,
        multiscale=multiscale or None,
    )
    record: dict[str, Any] = {
        "table": source,
        "group": group,
        "languages": listed,
        "seed": seed,
        "coding": coding,
        **options,
    }
    record["settings"] = settings.model_dump(include={"bootstrap", "multiscale", "outgroup"})
    with recorded(output, "tree", record, [list_file(source), groups_file, listed]) as out:
        out.note(*roster.notes, *without_font(evidence.languages))
        out.note(f"{len(evidence.languages)} languages, {evidence.basis}.")
        plan = planned(evidence, settings)
        phylogeny = Phylogeny.of(evidence, plan, in_process([(count_groups, evidence, block, seed) for block in plan]))
        out.note(*phylogeny.notes)
        with_root = phylogeny.rooted(roster.known(settings.outgroup))
        out.write_all(tree_files(phylogeny, evidence, with_root, Styles.of(roster.table, evidence.languages)))
    return Results.of(out, phylogeny.tree.newick().strip())


def compare(
    a: TableSource | Tree,
    b: TableSource | Tree,
    output: StrPath,
    languages: TableSource | None = None,
    reference: StrPath | Tree | None = None,
    groups: TableSource | None = None,
    seed: int = 0,
    distance: Measure = "share",
    languages_in: Orientation | None = None,
    coding: str | None = None,
    **settings: Any,
) -> Results:
    """Compares two kinds of evidence on the languages that both have. `groups` divides the features of `b`.

    `settings` are `bootstrap`, `permutations` and `draws`, as in a study's `analysis`.
    """
    if unused := [name for name in ("outgroup", "multiscale") if settings.get(name)]:
        raise InputError(f"A comparison is of unrooted trees, so it has no use for {', '.join(unused)}. `tree` has.")
    if settings.get("draws") and groups is None:
        raise InputError("draws are made for the groups of B's features. Give groups, or leave it out.")
    listed, known_file, groups_file = _optional(output, languages, reference, groups)
    chosen, roster = validated(AnalysisSettings, settings | {"multiscale": False}), _roster(listed)
    options = {"distance": distance, "languages_in": languages_in}
    one, other = as_file(a, output), as_file(b, output)
    # A coding is for the sides that have it. If neither has, the reader says so.
    with_coding = [own for own in (one, other) if coding and has_coding(list_file(own), coding)] or [one, other]
    codings = {own: coding if own in with_coding else None for own in (one, other)}
    sides = {
        "a": read_evidence(one, roster, options, codings[one]),
        "b": read_evidence(other, roster, options | {"groups": groups_file}, codings[other]),
    }
    refuse_unused(
        {one: sides["a"], other: sides["b"]},
        distance=_unless_default(distance),
        languages_in=languages_in,
        coding=coding,
        bootstrap=settings.get("bootstrap"),
    )
    first, second = (set(side.evidence.languages) for side in sides.values())
    roster.notes += [
        f"Only {n} has {', '.join(sorted(own))}." for n, own in ((one, first - second), (other, second - first)) if own
    ]
    if len(first & second) < 3:
        raise InputError(
            "\n".join(
                [f"{one} and {other} share {len(first & second)} languages, and a comparison needs 3.", *roster.notes]
            )
        )
    shared = {language: language for language in first & second}
    # A tree's distances must not count the splits that only other languages make.
    evidence = {n: (tree_side(side.tree.renamed(shared)) if side.tree else side).evidence for n, side in sides.items()}
    known = read_reference(known_file, roster, first | second) if known_file else None
    grouped = {("a", f"b: {name}"): own for name, own in sides["b"].groups.items() if groups_file}
    inputs: dict[str, Any] = {"a": one, "b": other, "languages": listed, "reference": known_file, "groups": groups_file}
    used = chosen.model_dump(exclude={"outgroup", "multiscale"})
    record = {**inputs, **options, "coding": coding, "settings": used, "seed": seed}
    with recorded(
        output, "compare", record, [list_file(one), list_file(other), listed, known_file, groups_file]
    ) as out:
        out.note(*roster.notes)
        places = great_circles(roster.places(first | second))
        analysis = analyse(in_process, out.work, evidence, grouped, places, chosen, seed)
        trees = {name: side.tree or analysis.trees[name].tree for name, side in sides.items()}
        for name, source in (("a", one), ("b", other)):
            out.note(*(f"{source.label}: {note}" for note in analysis.trees[name].notes if "placed.nwk" not in note))
        scores = analysis.pairs[0] | tree_distances(trees["a"], trees["b"]) | {"a": str(one), "b": str(other)}
        scores |= {f"delta_{n}": None if side.tree else analysis.trees[n].mean_delta for n, side in sides.items()}
        files = comparison_tables([scores], analysis.groups, *against_reference(trees, known))
        files |= {f"tree_{name}.nwk": trees[name].newick() for name, side in sides.items() if not side.tree}
        figures = (
            {"correlations": draw_correlations(drawn)} if (drawn := [r for r in analysis.groups if "mean" in r]) else {}
        )
        out.write_all({**files, "metrics.json": to_json(scores), **saved(figures)})
    return Results.of(out, _described(scores))
