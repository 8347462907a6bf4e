"""Transcriptions as segments, and segments as ASJP sound classes (Brown et al. 2008)."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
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
    **{"C": "tʃ tɕ ʈʂ tʂ ʧ ʨ č ć", "j": "dʒ dʑ ɖʐ dʐ ʤ ʥ ǰ", "5": "ɲ ñ ȵ", "k": "k", "g": "g ɡ ɠ"},
    **{"x": "x ɣ ɧ ǥ", "N": "ŋ ɴ", "q": "q", "G": "ɢ ʛ", "X": "χ ʁ ħ ʕ ʜ ʢ", "7": "ʔ ʡ ˀ ɂ", "h": "h ɦ", "l": "l"},
    **{"L": "ʟ ɭ ʎ ɬ ɮ ɫ ł ɺ ȴ", "w": "w ʍ ɥ ɰ", "y": "j", "r": "r ɾ ɹ ɻ ɽ ʀ", "!": "ǀ ǁ ǂ ǃ ʘ"},
    **{"i": "i ɪ y ʏ ɿ ʅ ʮ ʯ ı", "e": "e ø", "E": "æ ɛ œ ɶ ε", "3": "ɨ ɘ ə ǝ ɜ ʉ ɵ ɞ ɚ", "a": "a ɐ ᴀ", "u": "u ɯ ʊ ɷ"},
    **{"o": "o ɤ ʌ ɑ ɔ ɒ", "T": "ɟ ʄ ȶ ȡ"},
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
_SOUND = rf"[ᵐᶬⁿᶮᶯᵑ]?(?:{_AFFRICATES}|[^\W\d_ˈˌːˑʼ])(?:{_TIE}[^\W\d_]|(?!ⁿ\w){_MARK})*"
# Spaces, boundaries, stress, a reconstruction's star and LingPy's sign for nasality. None of them is a sound.
_NO_SOUND = r"[-\s<>=()\[\]+_#.|*ˈˌ‿◦∼⁻…\u00ad\u200b-\u200f\u2060\ufeff\u0361\u035c]"
# Any other symbol is a segment too, so that it can be seen and reported.
_SEGMENT = re.compile(rf"{_TONE}+|{_SOUND}|(?!{_NO_SOUND}).")
_ASJP_SEGMENT = re.compile(rf"""\w{{3}}\$|\w{{2}}~|[\w!'][*"]?|(?!{_NO_SOUND})[^~$"%]""")
Segments = tuple[str, ...]


def guess_transcription(forms: Iterable[str]) -> Transcription:
    """ASJP if the forms are ASCII and use its digits as sounds, and not as tones, or its vowel E inside words."""
    forms = list(forms)
    telling = sum(bool(re.search(r"[34578]|[a-z]E", form)) for form in forms)
    foreign = sum(not form.isascii() or bool(re.search(r"[1269]|55|3[45]|[45]4", form)) for form in forms)
    return "asjp" if telling > 0.02 * len(forms) > foreign else "ipa"


def ipa_segments(text: str) -> Segments:
    """Of text in NFD."""
    return tuple(unicodedata.normalize("NFC", segment) for segment in _SEGMENT.findall(text))


def asjp_segments(text: str) -> Segments:
    return tuple(_ASJP_SEGMENT.findall(text))


@cache
def sound_classes(segment: str, asjp: bool, tonal: bool) -> tuple[str, str, str]:
    """A segment's classes, its symbols that have none, and its capitals, which have their small letters' classes."""
    capitals = ""
    if asjp:
        # A tilde joins two symbols into one sound, whose second part is often a glide.
        letters = list(re.sub(r"(?<=[^ieE3auo])[wyh]~", "", segment))
        classes = "".join(letter for letter in letters if letter in ALPHABET)
        strange = [letter for letter in letters if letter not in ALPHABET + '~$*"']
    else:
        known = _CLASS | {"c": "T"}
        written = re.sub(_TIE, "", unicodedata.normalize("NFD", segment))
        found = _LETTER.findall(written.lower())
        letters = [part for letter in found for part in ([letter] if letter in known else letter)]
        classes = "".join(known.get(letter, "") for letter in letters)
        capitals = "".join(
            letter for letter in written if letter.isupper() and letter.lower() in known and letter != "Ɂ"
        )
        if classes:  # what else it has are diacritics, unless they are letters
            strange = [own for own in letters if own not in known and unicodedata.category(own) in ("Ll", "Lo")]
        elif re.fullmatch(f"{_TONE}+", segment) and (tonal or not segment.isascii()):
            strange = []
        else:
            strange = list(segment)
    return classes, re.sub(_NO_SOUND, "", "".join(strange)), capitals
