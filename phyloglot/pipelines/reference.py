"""Reads a tree that the user gives, and matches its names to the study's languages."""

from phyloglot.analysis.trees import FEWEST_LANGUAGES
from phyloglot.errors import InputError
from phyloglot.formats.languages import Roster, hint
from phyloglot.formats.trees import NEWICK_SUFFIXES, Tree, read_tree
from phyloglot.storage import Location


def is_tree(source: Location) -> bool:
    return source.suffix in NEWICK_SUFFIXES


def read_given_tree(source: Location, roster: Roster) -> Tree:
    """A tree that is evidence itself, with all its languages."""
    tree = read_tree(source)
    return tree.renamed(roster.match(source, sorted(tree.languages)))


def read_reference(source: Location, roster: Roster, studied: set[str]) -> Tree:
    tree = read_tree(source)
    names = roster.match(source, sorted(tree.languages))
    kept = {tip: language for tip, language in names.items() if language in studied}
    if len(kept) < min(FEWEST_LANGUAGES, len(studied)):
        raise InputError(
            f"{source}: only {len(kept)} of its languages are in the study. It has names such as {min(names)!r}."
        )
    unplaced = sorted(studied - set(kept.values()))
    if near := [tip + own for tip in names if tip not in kept and (own := hint(tip, unplaced))]:
        roster.notes.append(f"{source.label}: not in the study: {', '.join(near)}.")
    return tree.renamed(kept)
