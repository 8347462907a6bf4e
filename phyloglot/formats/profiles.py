"""Orthography profiles: the sounds that a language's letters stand for."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from pathlib import PurePosixPath

from rapidfuzz import process

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import read_table
from phyloglot.storage import Location

PROFILE = {"letters": ("grapheme",), "sounds": ("ipa", "mapping", "clts")}
# A profile writes a form's edges as in `^a` and `a$`. These stand for them, since `^` is also a letter.
_START, _END = "\x02", "\x03"


class Profile:
    def __init__(self, sounds: Mapping[str, str], own_capitals: Collection[str]) -> None:
        """A capital stands for its small letter, unless the profile has it or it is among `own_capitals`."""
        import segments  # takes a second, which only lists with profiles should pay

        given = {_with_edges(unicodedata.normalize("NFD", letters)): sound for letters, sound in sounds.items()}
        capitalised = {
            spelling: sound
            for letters, sound in given.items()
            for spelling in (letters.upper(), letters.title())
            if not set(spelling) & set(own_capitals)
        }
        self._sounds = capitalised | given
        self._tokenizer = segments.Tokenizer(segments.Profile(*({"Grapheme": letters} for letters in self._sounds)))

    def read(self, form: str) -> Iterator[tuple[str, bool]]:
        """The form's sounds and its stretches of letters that the profile lacks, each with whether it is a sound."""
        for word in f"{_START}{unicodedata.normalize('NFD', form)}{_END}".split():
            graphemes = self._tokenizer.transform(word, error=lambda letter: letter)
            for known, run in groupby(graphemes, self._sounds.__contains__):
                if known:
                    yield from ((self._sounds[grapheme], True) for grapheme in run)
                else:
                    yield "".join(run).strip(_START + _END), False


def _with_edges(letters: str) -> str:
    return re.sub(r"(?<=.)\$$", _END, re.sub(r"^\^(?=.)", _START, letters))


def read_profiles(folder: Location, languages: list[str]) -> dict[str, dict[str, str]]:
    """`LANGUAGE.tsv` for one language, and `default.tsv` for what it does not say and for the others."""
    profiles, keys = {}, {name_key(name): name for name in ("default", *languages)}
    for path in map(PurePosixPath, folder.files()):
        if path.suffix.lower() in (".tsv", ".csv", ".txt", ".xlsx", ".prf") and not path.name.startswith("."):
            if name_key(path.stem) not in keys:
                nearest = process.extractOne(path.stem, languages, processor=name_key)
                raise InputError(
                    f"{folder / str(path)}: names no language of the list. The nearest is {nearest and nearest[0]}."
                )
            profiles[keys[name_key(path.stem)]] = _read_profile(folder / str(path))
    if not profiles:
        raise InputError(f"{folder}: holds no orthography profiles. Name each after its language, such as Amis.tsv.")
    return {language: profiles.get("default", {}) | profiles.get(language, {}) for language in languages}


def _read_profile(source: Location) -> dict[str, str]:
    sounds: dict[str, str] = {}
    for number, row in read_table(source, PROFILE).records(PROFILE):
        if row["letters"] and sounds.setdefault(row["letters"], row["sounds"]) != row["sounds"]:
            raise InputError(f"{source}, row {number}: gives {row['letters']!r} a second sound. Keep one row.")
    return sounds
