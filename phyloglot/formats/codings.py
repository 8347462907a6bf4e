"""Chooses one coding where a word list holds several people's or programs' cognate sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.storage import Location

EXPERT = "expert"
_BY_HAND = re.compile(r"(?i)expert|manual")
_PROGRAM = re.compile(
    r"(?i)lingpy|lingrex|lexstat|infomap|turchin|phyloglot|algorithm|^\w+\.\w+\.\w+$"
    r"|(?<![a-z])(auto(matic|mated)?|machine|model|sca|pmi|svm|edit.?dist(ance)?)(?![a-z])"
)
FEWEST_RIVAL_WORDS = 10  # below this, two sources for a word are citations, and no two codings


@dataclass(frozen=True)
class Judgement:
    form: str  # the word's id
    label: str  # of the set; empty if the judgement is doubtful
    part: str  # where the morpheme stands; empty for a whole word
    method: str
    source: str
    guessed: bool  # by `cognates detect`


def is_program(method: str) -> bool:
    return bool(_PROGRAM.search(method)) and not _BY_HAND.search(method)


def named_coding(source: Location, coding: str, choices: Collection[str]) -> str:
    """The choice that the user means."""
    for choice in sorted(choices, key=lambda choice: choice != coding):
        if name_key(choice) == name_key(coding):
            return choice
    if choices:
        mend = f"Set --coding, or cognates.coding in a study, to one of: {', '.join(sorted(choices))}."
    else:
        mend = "It offers no choice, so leave out --coding, or cognates.coding in a study."
    raise InputError(f"{source}: has no coding called {coding!r}. {mend}")


def choice_needed(source: Location, choices: Collection[str]) -> InputError:
    return InputError(
        f"{source}: holds several codings of cognate sets: {', '.join(sorted(choices))}. "
        "Choose one with --coding, or with cognates.coding in a study."
    )


def one_coding(source: Location, judgements: list[Judgement], coding: str | None, notes: list[str]) -> list[Judgement]:
    """The coding that the user names, else the only one that people made."""
    by_method = _grouped(judgements, [own.method for own in judgements])
    by_people = {method: own for method, own in by_method.items() if not is_program(method)}
    judged = [judgement for own in by_people.values() for judgement in own]
    by_source = _grouped(judged, [own.source or own.method for own in judged])
    # A method with an unknown name may be a program's, so it never joins another unasked.
    if len(by_people) > 1 and (_are_rivals(by_people) or not all(map(_BY_HAND.search, by_people))):
        rivals = by_people
    else:
        rivals = by_source if _are_rivals(by_source) else {}
    if coding is not None:
        programs = {method: own for method, own in by_method.items() if method not in by_people}
        choices = programs | (rivals or by_people)
        return choices[named_coding(source, coding, choices)]
    if rivals:
        raise choice_needed(source, rivals)
    if unused := sorted(by_method.keys() - by_people.keys()):
        notes.append(f"{source.label}: the cognate sets that programs made are left out: {', '.join(unused)}.")
    return judged


def _grouped(judgements: list[Judgement], names: Sequence[str]) -> dict[str, list[Judgement]]:
    groups = defaultdict(list)
    for name, judgement in zip(names, judgements, strict=True):
        groups[name].append(judgement)
    return dict(groups)


def _are_rivals(codings: dict[str, list[Judgement]]) -> bool:
    """Whether two of them judge the same words. Otherwise they are shares of one coding."""
    coders = defaultdict(set)
    for name, judgements in codings.items():
        for judgement in judgements:
            coders[judgement.form, judgement.part].add(name)
    in_common = Counter(pair for names in coders.values() for pair in combinations(sorted(names), 2))
    return any(count >= min(FEWEST_RIVAL_WORDS, len(coders) / 2) for count in in_common.values())
