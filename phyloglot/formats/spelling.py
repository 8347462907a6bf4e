"""How one language's letters are read as sounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from phyloglot.formats.profiles import Profile
from phyloglot.formats.sounds import Segments, Transcription, asjp_segments, ipa_segments, sound_classes

_APOSTROPHE = "['’ʼʻ‘]"
_VOWEL = "[aeiouəɛɔɨʉɪʊæ]"
_MAY_BE_EJECTIVE = "[ptkqcsʃʦʧɬ\u030c]"


class Rule(NamedTuple):
    letters: str
    pattern: str
    sound: str


class Spelling:
    """By the language's orthography profile, else by the stated transcription, else by what its own forms show."""

    def __init__(
        self, forms: Sequence[str], transcription: Transcription | None, profile: Mapping[str, str] | None
    ) -> None:
        self.unknown: Counter[str] = Counter()  # symbols that were not compared
        self.capitals: Counter[str] = Counter()  # which were compared as their small letters
        self._asjp = transcription == "asjp" and not profile
        self._as_written = transcription == "ipa"
        self._own_capitals = _own_capitals(forms)
        self._profile = Profile(profile, self._own_capitals) if profile else None
        self._used_profile = False
        text = unicodedata.normalize("NFD", ",".join(forms)).lower().replace(" ", "")
        # Digits on a few words only are no tones, but letters such as 7 for a glottal stop.
        self._tonal = 2 * sum(any(map(str.isdigit, form)) for form in forms) >= len(forms)
        if self._as_written:
            self._rules = [Rule("'", f"(?<={_MAY_BE_EJECTIVE})['’]", "ʼ")]
        else:
            self._rules = [] if self._asjp else _practical_rules(text)
        practical = re.sub(_APOSTROPHE, "", text).isascii()
        self._segment_rules = {rule.letters: rule for rule in self._rules if practical or rule.letters in ("ng", "'")}
        self._used_rules: set[Rule] = set()

    def __str__(self) -> str:
        """What was done to the forms that have been read."""
        rules = ", ".join(f"{rule.letters} as {rule.sound}" for rule in self._rules if rule in self._used_rules)
        parts = ["by its profile"] if self._used_profile else []
        if rules:
            parts.append(f"with {rules}")
        return ", and ".join(parts)

    def segments(self, form: str) -> Segments:
        """Without affix marks and spaces. Letters that a profile lacks are read as they would be without it."""
        if self._asjp:
            return asjp_segments(form)
        if self._profile is None:
            return self._by_rules(form)
        self._used_profile = True
        parts = (_split(text) if is_sound else self._by_rules(text) for text, is_sound in self._profile.read(form))
        return tuple(segment for part in parts for segment in part)

    def given(self, text: str, verbatim: bool = False) -> Segments:
        """Segments that the list gives. They are IPA, but for `ng` and `'`, unless the language has no IPA letter."""
        segments = _split(text)
        if verbatim or self._as_written:
            return segments
        read = []
        for segment in segments:
            rule = self._segment_rules.get("'" if segment in _APOSTROPHE[1:-1] else segment)
            if rule is None:
                read.append(segment)
            elif rule.sound == "ng":  # as one segment it cannot be n and g
                read.append("ŋ")
            else:
                self._used_rules.add(rule)
                read.append(rule.sound)
        return tuple(read)

    def _by_rules(self, form: str) -> Segments:
        text = re.sub(r"[-<>=()\[\]]", "", unicodedata.normalize("NFD", form))
        if not self._as_written and text != text.lower():
            self.capitals.update(letter for letter in text if letter.isupper() and letter not in self._own_capitals)
            text = "".join(letter if letter in self._own_capitals else letter.lower() for letter in text)
        for rule in self._rules:
            text, times = re.subn(rule.pattern, rule.sound, text)
            if times:
                self._used_rules.add(rule)
        return ipa_segments(text)

    def classes(self, segments: Segments) -> tuple[str, ...]:
        """Each segment's classes: none for a tone, two for a diphthong."""
        found = []
        for segment in segments:
            classes, strange, capitals = sound_classes(segment, self._asjp, self._tonal)
            found.append(classes)
            if strange or capitals:
                self.unknown.update(strange)
                self.capitals.update(capitals)
        return tuple(found)


def _practical_rules(text: str) -> list[Rule]:
    """For the letters whose value differs between spellings. `text` is all the language's forms."""
    glide = len(re.findall(f"y{_VOWEL}|{_VOWEL}y", text)) > text.count("y") / 2
    # Only ever after a voiceless stop or affricate, an apostrophe marks an ejective.
    ejective = not re.search(f"(?<!{_MAY_BE_EJECTIVE}){_APOSTROPHE}", text)
    rules = [
        Rule("ng", "ng", "ng" if "ŋ" in text else "ŋ"),
        Rule("'", _APOSTROPHE, "ʼ" if ejective else "ʔ"),
        Rule("c", "c(?![\u0300-\u036f])", "c" if "ɟ" in text or ("ts" in text and "ʃ" in text) else "ts"),
        Rule("j", "j(?!\u030c)", "dʒ" if glide and text.count("y") > text.count("j") and "ʒ" not in text else "j"),
        Rule("y", f"(?<={_VOWEL})y|y(?={_VOWEL})", "j" if glide else "y"),
    ]
    return [rule for rule in rules if re.search(rule.pattern, text)]


def _own_capitals(forms: Sequence[str]) -> set[str]:
    """Capitals that mark sounds: they stand inside a word, as in `daLan`, or tell `Sibo` from `sibo`."""
    known, capitals = set(forms), set()
    for form in known:
        if form == form.lower():
            continue
        letters = unicodedata.normalize("NFD", form)
        capitals |= {second for first, second in pairwise(letters) if first.islower() and second.isupper()}
        if form[0].isupper() and form[0].lower() + form[1:] in known:
            capitals.add(letters[0])
    return capitals


def _split(text: str) -> Segments:
    """In `a/b`, the source has a and the sound is b."""
    segments = (segment.rpartition("/")[2] for segment in unicodedata.normalize("NFC", text).split())
    return tuple(segment for segment in segments if segment not in ("", "NULL", "-", "∅"))
