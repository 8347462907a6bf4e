"""Reads any one kind of evidence: features, cognate sets, speech vectors, distances or a tree."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phyloglot.analysis.evidence import Distances, Evidence, Features, Given, Lexicon
from phyloglot.analysis.trees import FEWEST_LANGUAGES, splits_between
from phyloglot.errors import InputError, all_faults, noting
from phyloglot.formats.features import GROUPS, read_features, read_groups
from phyloglot.formats.kinds import any_table, is_square, is_wordlist
from phyloglot.formats.languages import Roster, name_key, repeated
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import Families, outcome
from phyloglot.formats.sets_folder import SetsFolder, list_file, read_list
from phyloglot.formats.study import FeatureSource, SpeechSettings
from phyloglot.formats.study_file import validated
from phyloglot.formats.tables import Table, read_table
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import WordList
from phyloglot.pipelines.reference import is_tree, read_given_tree
from phyloglot.storage import Location

MOST_LANGUAGES = 5000


@dataclass(frozen=True)
class Side:
    evidence: Evidence
    groups: dict[str, Features] = field(default_factory=dict)
    tree: Tree | None = None  # if that is what was given


def read_evidence(source: Location, roster: Roster, options: dict[str, Any], coding: str | None = None) -> Side:
    """Tells the kind by the file, or by what a command left in the folder. `options` are a feature table's."""
    if (source / "windows.safetensors").is_file():
        side = Side(_speech(source, roster))
    elif SetsFolder.of(source):
        side = Side(_lexicon(source, roster, coding))
    elif (source / "distances.csv").is_file():
        side = Side(_distances_of_tree(source, roster))
    elif source.name == "distances.csv" and (source.parent / "placed.nwk").is_file():
        side = Side(_distances_of_tree(source.parent, roster))
    elif is_tree(source):
        side = tree_side(read_given_tree(source, roster))
    elif (table := any_table(source)) and is_square(table):
        side = Side(_distances(table, roster))
    elif is_wordlist(source, table, bool(options.get("languages_in"))):
        side = Side(_lexicon(source, roster, coding))
    else:
        return Side(*read_feature_source(validated(FeatureSource, {"table": source} | options), roster))
    if options.get("groups"):
        raise InputError(f"{source}: is not a feature table, so it has no groups")
    require_enough(source, side.evidence.languages)
    return side


def refuse_unused(sides: Mapping[Location, Side], **options: Any) -> None:
    """Each of the `options` that is not None must bear on one of the sides."""
    kinds = {
        "distance": (Features, "a feature table"),
        "languages_in": (Features, "a feature table"),
        "coding": (Lexicon, "a word list"),
    }
    sources = " or ".join(map(str, sides))
    for name in (name for name, value in options.items() if value is not None):
        option = f"{name} (--{name.replace('_', '-')})"
        if name in kinds and not any(isinstance(side.evidence, kinds[name][0]) for side in sides.values()):
            raise InputError(f"{option} is for {kinds[name][1]}, and has no effect on {sources}. Leave it out.")
        if all(isinstance(side.evidence, Given) for side in sides.values()):
            raise InputError(f"{option} has no effect on {sources}, which cannot be resampled. Leave it out.")


def tree_side(tree: Tree) -> Side:
    apart = Distances(names := sorted(tree.languages), splits_between(tree, names))
    return Side(Given(apart, f"the {len(tree.splits())} splits of a tree"), tree=tree)


def require_enough(source: Location, languages: list[str]) -> None:
    if len(languages) < FEWEST_LANGUAGES:
        raise InputError(f"{source}: a tree needs {FEWEST_LANGUAGES} languages, not only {', '.join(languages)}")
    if len(languages) > MOST_LANGUAGES:
        raise InputError(f"{source}: has {len(languages):,} languages, and a tree's limit is {MOST_LANGUAGES:,}.")


def read_feature_source(source: FeatureSource, roster: Roster) -> tuple[Features, dict[str, Features]]:
    """A table and its groups."""
    known = [name for language in roster.table for name in (language.name, *language.spellings)]
    with all_faults() as faults:
        with noting(faults):
            if source.groups:  # so that its faults are listed with the table's
                read_table(source.groups, GROUPS)
        table = read_features(source.table, [*known, *roster.met], source.languages_in)
    require_enough(source.table, table.languages)
    if source.distance != "share" and table.states.max() > 1:
        raise InputError(f"{source.table}: the {source.distance} distance needs features that are all 0 or 1")
    features = Features.of(table, roster.match(source.table, table.languages, table.codes), source.distance)
    features.require_overlap(source.table)
    groups, notes = read_groups(source.groups, table.features) if source.groups else (table.groups, [])
    roster.notes += table.notes + notes
    return features, {name: features.group(members) for name, members in groups.items()}


def chosen_group(side: Side, group: str) -> Features:
    if not (chosen := [own for name, own in side.groups.items() if name_key(name) == name_key(group)]):
        raise InputError(
            f"There is no group {group!r}. "
            + (f"There are {', '.join(side.groups)}." if side.groups else "Give a groups file.")
        )
    if lost := sorted(set(side.evidence.languages) - set(chosen[0].languages)):
        raise InputError(f"Too few features of {group!r} are coded for {', '.join(lost)}.")
    return chosen[0]


def _lexicon(source: Location, roster: Roster, coding: str | None) -> Lexicon:
    """A folder of cognate sets gives the distances that it holds, as corrected since."""
    wordlist, sets = read_list(source, coding=coding), SetsFolder.of(list_file(source))
    names = roster.match(source, wordlist.languages, wordlist.codes)
    wordlist = wordlist.renamed(names)
    require_enough(source, wordlist.languages)
    roster.notes += wordlist.notes
    families = sets.families if sets else None
    if families is not None:
        families = [[names.get(language, language) for language in family] for family in families]
    if families is None or not all(word.sets for word in wordlist.words):
        wordlist, families = _coded_and_tested(source, wordlist, roster.notes)
    if len(families) > 1:
        roster.notes.append(
            f"{source.label}: {outcome(families, wordlist.languages)} A tree joins them all the same, "
            "and that is no evidence of kinship."
        )
    if sets and not sets.loans and (loans := sum(word.loan for word in wordlist.words)):
        roster.notes.append(f"{source.label}: loans left out, as when its sets were found: {loans:,}.")
        wordlist = wordlist.without_loans()
    (lexicon := Lexicon(wordlist)).require_overlap(source)
    return lexicon


def _coded_and_tested(source: Location, wordlist: WordList, notes: list[str]) -> tuple[WordList, Families]:
    from phyloglot.pipelines.cognates.detection import Detection, tested_families

    if not (uncoded := sum(not word.sets for word in wordlist.words)):
        return wordlist, tested_families(wordlist)
    notes.append(f"{source.label}: {uncoded} uncoded words were put in sets by the shipped model.")
    detection = Detection(wordlist, SHIPPED, keep_expert=True)
    return detection.found, detection.relations.families


def _speech(folder: Location, roster: Roster) -> Evidence:
    from safetensors import numpy as safetensors

    from phyloglot.models.speech.splits import Clip
    from phyloglot.pipelines.speech.vectors import SpeechVectors

    columns = {name: [name] for name in ("recording", "start", "language", "speaker", "correct")}
    rows = [row for _, row in read_table(folder / "windows.csv", columns).records(columns)]
    vectors = safetensors.load((folder / "windows.safetensors").read())["vectors"]
    if len(rows) != len(vectors):
        raise InputError(f"{folder}: has {len(vectors)} vectors, but {len(rows)} rows in windows.csv")
    stored = folder / "settings.json"
    settings = validated(SpeechSettings, stored.read_json() if stored.is_file() else {})
    names = roster.match(folder, [row["language"] for row in rows], merge=True, stored=True)
    clips = [Clip(r["recording"], r["recording"], int(r["start"]), names[r["language"]], r["speaker"]) for r in rows]
    return SpeechVectors(clips, vectors, np.array([r["correct"].lower() == "true" for r in rows]), settings).evidence


def _distances_of_tree(folder: Location, roster: Roster) -> Given:
    """Without the poorly attested languages, which the folder's tree left out too."""
    poor = []
    if (folder / "placed.nwk").is_file():
        columns = {name: [name] for name in ("language", "well_attested")}
        rows = read_table(folder / "coverage.csv", columns).records(columns)
        poor = [row["language"] for _, row in rows if row["well_attested"].lower() == "false"]
        roster.notes.append(f"{folder.label}: left out, as poorly attested: {', '.join(poor)}.")
    return _distances(read_table(folder / "distances.csv", corners=["language"]), roster, poor)


def _distances(table: Table, roster: Roster, left_out: Collection[str] = ()) -> Given:
    source, names = table.source, table.header[1:]
    rows = {cells[0]: cells[1:] for _, cells in table.rows}
    if table.faults or len(rows) < len(table.rows) or repeated(names) or not is_square(table):
        raise InputError("\n".join(table.faults) or f"{source}: should have each language once in its rows and columns")
    kept = [place for place, name in enumerate(names) if name not in left_out]
    names = [names[place] for place in kept]
    try:
        matrix = np.array([[rows[name][place] for place in kept] for name in names], float)
    except ValueError as error:
        raise InputError(f"{source}: every two languages need a distance: {error}") from None
    if not (np.isfinite(matrix).all() and np.allclose(matrix, matrix.T)) or matrix.min() < -1e-9:
        raise InputError(f"{source}: distances should be numbers from 0 up, and the same both ways")
    if not np.allclose(matrix.diagonal(), 0, atol=1e-6):
        raise InputError(f"{source}: a language's distance from itself should be 0. Does it hold similarities?")
    roster.notes.append(f"{source}: distances alone cannot be resampled, so their tree has no support values.")
    matched = roster.match(source, names)
    return Given(Distances([matched[name] for name in names], matrix), "given distances")
