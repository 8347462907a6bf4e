"""Transcriptions as segments, and segments as ASJP sound classes (Brown et al. 2008)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Literal

Transcription = Literal["ipa", "asjp"]

VOWELS = "ieE3auo"
CONSONANTS = "pbfvm84tdszcnSZCjT5kgxNqGX7hlLwyr!"
ALPHABET = CONSONANTS + VOWELS

# The features of the paper's Table 2, with the palatal nasal voiced and the labial stops no fricatives.
PHONETIC_FEATURES = {
    "voiced": "bvm84dzcnZjT5gxNGXhlLwyr!" + VOWELS,
    "labial": "pbfvmw",
    "dental": "fv84",
    "alveolar": "tdszcn",
    "palatal": "SZCjT5y",
    "velar": "kgxNw",
    "uvular": "qGX",
    "glottal": "7h",
    "stop": "pbtdTkgqG7",
    "fricative": "fv8szSZxXh",
    "affricate": "cCj",
    "nasal": "m4n5N",
    "click": "!",
    "approximant": "lwy",
    "lateral": "lL",
    "rhotic": "r",
}

_LETTERS = {
    **{"p": "p ɸ", "b": "b β ɓ ʙ", "f": "f pf", "v": "v ʋ ⱱ", "m": "m ɱ", "8": "θ ð þ", "t": "t ʈ", "d": "d ɖ ɗ đ"},
    **{"s": "s ß", "z": "z", "c": "ts dz ʦ ʣ c", "n": "n ɳ", "S": "ʃ ʂ ɕ ç š ś", "Z": "ʒ ʐ ʑ ʝ ž ź"},
    **{"C": "tʃ tɕ ʈʂ tʂ ʧ ʨ č ć", "j": "dʒ dʑ ɖʐ dʐ ʤ ʥ ǰ", "T": "ɟ ʄ", "5": "ɲ ñ ȵ", "k": "k", "g": "g ɡ ɠ"},
    **{"x": "x ɣ ɧ ǥ", "N": "ŋ ɴ", "q": "q", "G": "ɢ ʛ", "X": "χ ʁ ħ ʕ ʜ ʢ", "7": "ʔ ʡ ˀ ɂ", "h": "h ɦ", "l": "l"},
    **{"L": "ʟ ɭ ʎ ɬ ɮ ɫ ł ɺ ȴ", "w": "w ʍ ɥ ɰ", "y": "j", "r": "r ɾ ɹ ɻ ɽ ʀ", "!": "ǀ ǁ ǂ ǃ ʘ"},
    **{"i": "i ɪ y ʏ ɿ ʅ ʮ ʯ ı", "e": "e ø", "E": "æ ɛ œ ɶ ε", "3": "ɨ ɘ ə ǝ ɜ ʉ ɵ ɞ ɚ", "a": "a ɐ ᴀ", "u": "u ɯ ʊ ɷ"},
    **{"o": "o ɤ ʌ ɑ ɔ ɒ"},
}
_CLASS = {
    unicodedata.normalize("NFD", letter): sound for sound, letters in _LETTERS.items() for letter in letters.split()
}
_LETTER = re.compile("|".join(map(re.escape, sorted(_CLASS, key=len, reverse=True))) + "|.")
_TIE, _TONE, _MARK = (
    "[\u0361\u035c]",
    "[0-9⁰¹²³⁴⁵⁶₀-₉˥-˩]",
    "[\u0300-\u035b\u035d-\u0360\u0362-\u036f\u1dc0-\u1dffʰʱʲʷˠˤːˑ:ʼⁿˡ˞]",
)
_AFFRICATES = "|".join(letter for letter in _CLASS if len(letter) == 2 and letter.isalpha())
# A raised nasal belongs to the sound after it.
_SEGMENT = re.compile(rf"{_TONE}+|[ᵐᶬⁿᶮᶯᵑ]?(?:{_AFFRICATES}|[^\W\d_ˈˌːˑʼ])(?:{_TIE}[^\W\d_]|(?!ⁿ\w){_MARK})*")
_APOSTROPHE = "['’ʼʻ‘]"
_VOWEL = "[aeiouəɛɔɨʉɪʊæ]"
Segments = tuple[str, ...]


def guess_transcription(forms: Iterable[str]) -> Transcription:
    """ASJP if the forms are ASCII and use its digits as sounds, and not as tones, or its vowel E inside words."""
    forms = list(forms)
    telling = sum(bool(re.search(r"[34578]|[a-z]E", form)) for form in forms)
    foreign = sum(not form.isascii() or bool(re.search(r"[1269]|55|3[45]|[45]4", form)) for form in forms)
    return "asjp" if telling > 0.02 * len(forms) > foreign else "ipa"


class Spelling:
    """How one language's letters are read: by its orthography profile, else by what its own forms show."""

    def __init__(self, forms: Iterable[str], transcription: Transcription, profile: Mapping[str, str] | None) -> None:
        self._asjp = transcription == "asjp" and not profile
        # Capitals are other letters only where the profile has both.
        cased = len(set(map(_plain, profile or ()))) < len(profile or ())
        self._letters = partial(unicodedata.normalize, "NFD") if cased else _plain
        self._profile = {self._letters(letters): sounds for letters, sounds in (profile or {}).items()}
        self._graphemes = f"({'|'.join(map(re.escape, sorted(self._profile, key=len, reverse=True)))})"
        text = ",".join(map(_plain, forms)).replace(" ", "")
        self._practical = re.sub(_APOSTROPHE, "", text).isascii()
        glide = len(re.findall(f"y{_VOWEL}|{_VOWEL}y", text)) > text.count("y") / 2
        # Only ever after a voiceless stop or affricate, an apostrophe marks an ejective.
        ejective = not re.search(f"(?<![ptkqcsʃʦʧɬ\u030c]){_APOSTROPHE}", text)
        rules = [
            ("ng", "ng", "ng" if "ŋ" in text else "ŋ"),
            ("'", _APOSTROPHE, "ʼ" if ejective else "ʔ"),
            ("c", "c(?![\u0300-\u036f])", "c" if "ɟ" in text or ("ts" in text and "ʃ" in text) else "ts"),
            ("j", "j(?!\u030c)", "dʒ" if glide and text.count("y") > text.count("j") and "ʒ" not in text else "j"),
            ("y", f"(?<={_VOWEL})y|y(?={_VOWEL})", "j" if glide else "y"),
        ]
        self._rules = [] if self._asjp else [rule for rule in rules if re.search(rule[1], text)]

    def __str__(self) -> str:
        if self._profile:
            return "by its profile"
        return "with " * bool(self._rules) + ", ".join(f"{letters} as {sound}" for letters, _, sound in self._rules)

    def segments(self, form: str, unknown: Counter[str]) -> Segments:
        """Without affix marks and spaces. Letters that a profile lacks are read as they would be without it."""
        if self._asjp:
            return tuple(re.findall(r"""\w{3}\$|\w{2}~|[\w!'][*"]?""", form))
        unknown.update(re.findall(r"(?<=\w)\?(?=\w)", form))
        parts = re.split(self._graphemes, f"^{self._letters(form)}$") if self._profile else [form]
        read = (_split(self._profile[part]) if odd % 2 else self._by_rules(part) for odd, part in enumerate(parts))
        return tuple(segment for own in read for segment in own)

    def given(self, text: str) -> Segments:
        """Segments that the list gives. They are IPA, but for `ng` and `'`, unless the language has no IPA letter."""
        sounds = {letters: sound for letters, _, sound in self._rules if self._practical or letters in ("ng", "'")}
        sounds |= {"ng": "ŋ"} if "ng" in sounds else {}
        return tuple(sounds.get(re.sub(f"^{_APOSTROPHE}$", "'", segment), segment) for segment in _split(text))

    def _by_rules(self, form: str) -> Segments:
        text = re.sub(r"[-<>=()\[\]]", "", _plain(form))
        for _, pattern, sound in self._rules:
            text = re.sub(pattern, sound, text)
        return tuple(unicodedata.normalize("NFC", segment) for segment in _SEGMENT.findall(text))

    def classes(self, segments: Segments, unknown: Counter[str]) -> tuple[str, ...]:
        """Each segment's classes: none for a tone, two for a diphthong. Letters without are counted in `unknown`."""
        found = [_classes(segment, self._asjp) for segment in segments]
        for _, strange in found:
            if strange:
                unknown.update(strange)
        return tuple(classes for classes, _ in found)


def _split(text: str) -> Segments:
    """In `a/b`, the source has a and the sound is b."""
    segments = (segment.rpartition("/")[2] for segment in unicodedata.normalize("NFC", text).split())
    return tuple(segment for segment in segments if segment not in ("", "NULL", "-", "∅"))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFD", text).lower()


@cache
def _classes(segment: str, asjp: bool) -> tuple[str, str]:
    if asjp:
        # A tilde joins two symbols into one sound, whose second part is often a glide.
        letters = list(re.sub(r"(?<=[^ieE3auo])[wyh]~", "", segment))
        strange = (letter for letter in letters if (letter.isalnum() or letter == "'") and letter not in ALPHABET)
        return "".join(letter for letter in letters if letter in ALPHABET), "".join(strange)
    classes = _CLASS | {"c": "T"}
    found = _LETTER.findall(re.sub(_TIE, "", _plain(segment)))
    letters = [part for letter in found for part in ([letter] if letter in classes else letter)]
    strange = (letter for letter in letters if letter not in classes and unicodedata.category(letter) in ("Ll", "Lo"))
    return "".join(classes.get(letter, "") for letter in letters), "".join(strange)
