"""Reads a tree that the user gives, and matches its names to the study's languages."""

from collections import Counter
from collections.abc import Collection, Sequence

from phyloglot.analysis.trees import FEWEST_LANGUAGES
from phyloglot.errors import InputError
from phyloglot.formats.glottolog import Classification, is_glottolog
from phyloglot.formats.kinds import is_tree
from phyloglot.formats.languages import Roster, hint, words_key
from phyloglot.formats.newick_nodes import Node, read_nodes
from phyloglot.formats.trees import Tree, tip_places
from phyloglot.storage import Location

__all__ = ["is_tree", "read_given_tree", "read_reference"]

Places = dict[str, int]  # each language's node


def read_given_tree(source: Location, roster: Roster) -> Tree:
    """A tree that is evidence itself, with all its languages. Glottolog's is cut to those that are known, if any."""
    nodes = read_nodes(source)
    if not is_glottolog(nodes):
        return Tree.of_places(nodes, _tips(source, nodes, roster))
    classification = Classification(nodes)
    known = [language.name for language in roster.table] + roster.met
    places = _in_glottolog(source, classification, roster, known)
    if len(places) < FEWEST_LANGUAGES:
        places = _all_languages(source, classification, roster)
    return Tree.of_places(nodes, places)


def read_reference(source: Location, roster: Roster, studied: set[str]) -> Tree:
    """The tree of the `studied` languages."""
    nodes = read_nodes(source)
    if is_glottolog(nodes):
        places = _in_glottolog(source, Classification(nodes), roster, studied)
    else:
        tips = _tips(source, nodes, roster)
        places = {language: place for language, place in tips.items() if language in studied}
        places |= _inner_nodes(source, nodes, roster, studied - set(places))
        unplaced = sorted(studied - set(places))
        if near := [tip + hint(tip, unplaced) for tip in tips if tip not in studied and hint(tip, unplaced)]:
            roster.notes.append(f"{source.label}: not in the study: {', '.join(near)}.")
    if len(places) < min(FEWEST_LANGUAGES, len(studied)):
        example = min(node.label for node in nodes if node.is_tip)
        mend = " Give each language's `glottocode` in a languages table." if is_glottolog(nodes) else ""
        raise InputError(
            f"{source}: only {len(places)} of its languages are in the study. It has names such as {example!r}.{mend}"
        )
    return Tree.of_places(nodes, places)


def _tips(source: Location, nodes: Sequence[Node], roster: Roster) -> Places:
    try:
        places = tip_places(nodes)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return {language: places[tip] for tip, language in roster.match(source, sorted(places)).items()}


def _inner_nodes(source: Location, nodes: Sequence[Node], roster: Roster, wanted: Collection[str]) -> Places:
    """Languages that the tree has only as a group of dialects."""
    places = {}
    for name in sorted(wanted):
        keys = {words_key(name), *roster.language(name).spellings}
        found = [place for place, node in enumerate(nodes) if not node.is_tip and words_key(node.label) in keys]
        if len(found) == 1:
            places[name] = found[0]
            roster.notes.append(f"{source.label}: {name} is placed at the group {nodes[found[0]].label}.")
    return places


def _in_glottolog(source: Location, classification: Classification, roster: Roster, wanted: Collection[str]) -> Places:
    places = {}
    for name in sorted(wanted):
        found, how = classification.find(roster.language(name))
        fitting = " and ".join(
            f"{classification.languoids[place].name} [{classification.languoids[place].glottocode}]" for place in found
        )
        if len(found) > 1:
            roster.notes.append(f"{source.label}: {name} is left out, since it fits {fitting}. Give its Glottocode.")
        elif found:
            places[name] = found[0]
            if how != "its Glottocode":
                roster.notes.append(f"{source.label}: {name} is taken for {fitting}, by {how}.")
    return places


def _all_languages(source: Location, classification: Classification, roster: Roster) -> Places:
    """Under Glottolog's names, with the Glottocode where a name recurs."""
    languages = {place: own for place, own in enumerate(classification.languoids) if own.is_language}
    uses = Counter(words_key(own.name) for own in languages.values())
    places = {
        own.name if uses[words_key(own.name)] == 1 else f"{own.name} ({own.glottocode})": place
        for place, own in languages.items()
    }
    codes = {name: [languages[place].glottocode, languages[place].iso] for name, place in places.items()}
    return {language: places[name] for name, language in roster.match(source, sorted(places), codes).items()}
