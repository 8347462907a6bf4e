"""Transcriptions as strings of ASJP sound classes (Brown et al. 2008)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

Transcription = Literal["ipa", "asjp"]

VOWELS = "ieE3auo"
CONSONANTS = "pbfvm84tdszcnSZCjT5kgxNqGX7hlLwyr!"
ALPHABET = CONSONANTS + VOWELS

_LETTERS = {
    **{"p": "p ɸ", "b": "b β ɓ ʙ", "f": "f pf", "v": "v ʋ ⱱ", "m": "m ɱ", "8": "θ ð þ", "t": "t ʈ", "d": "d ɖ ɗ đ"},
    **{"s": "s ß", "z": "z", "c": "ts dz ʦ ʣ c", "n": "n ɳ", "S": "ʃ ʂ ɕ ç š ś", "Z": "ʒ ʐ ʑ ʝ ž ź"},
    **{"C": "tʃ tɕ ʈʂ tʂ ʧ ʨ č ć", "j": "dʒ dʑ ɖʐ dʐ ʤ ʥ ǰ", "T": "ɟ ʄ", "5": "ɲ ñ ȵ", "k": "k", "g": "g ɡ ɠ"},
    **{"x": "x ɣ ɧ", "N": "ŋ ɴ", "q": "q", "G": "ɢ ʛ", "X": "χ ʁ ħ ʕ ʜ ʢ", "7": "ʔ ʡ ˀ ɂ", "h": "h ɦ", "l": "l"},
    **{"L": "ʟ ɭ ʎ ɬ ɮ ɫ ł ɺ ȴ", "w": "w ʍ ɥ ɰ", "y": "j", "r": "r ɾ ɹ ɻ ɽ ʀ", "!": "ǀ ǁ ǂ ǃ ʘ"},
    **{"i": "i ɪ y ʏ ɿ ʅ ı", "e": "e ø", "E": "æ ɛ œ ɶ ε", "3": "ɨ ɘ ə ǝ ɜ ʉ ɵ ɞ ɚ", "a": "a ɐ ᴀ", "u": "u ɯ ʊ ɷ"},
    **{"o": "o ɤ ʌ ɑ ɔ ɒ"},
}
_CLASS = {
    unicodedata.normalize("NFD", letter): sound for sound, letters in _LETTERS.items() for letter in letters.split()
}
# What these mean in running spelling, as against segmented IPA.
_SPELLING = _CLASS | {"ng": "N", "'": "7", "’": "7", "ʼ": "7", "ʻ": "7", "‘": "7"}
_LETTER = re.compile("|".join(map(re.escape, sorted(_SPELLING, key=len, reverse=True))) + "|.")


def guess_transcription(forms: Iterable[str]) -> Transcription:
    """ASJP if the forms are ASCII and use its digits as sounds, and not as tones, or its vowel E inside words."""
    forms = list(forms)
    telling = sum(bool(re.search(r"[34578]|[a-z]E", form)) for form in forms)
    foreign = sum(not form.isascii() or bool(re.search(r"[1269]|55|3[45]|[45]4", form)) for form in forms)
    return "asjp" if telling > 0.02 * len(forms) > foreign else "ipa"


def sound_classes(form: str, transcription: Transcription, unknown: Counter[str], segmented: bool = False) -> str:
    """Drops affix marks, length, tone and diacritics. Letters with no class are counted in `unknown`."""
    if transcription == "asjp":
        # A tilde or dollar sign joins two or three symbols into one sound, whose second part is often a glide.
        form = re.sub(r"(?<=[^ieE3auo])[wyh]~", "", form)
        unknown.update(letter for letter in form if (letter.isalnum() or letter == "'") and letter not in ALPHABET)
        return "".join(letter for letter in form if letter in ALPHABET)
    form = re.sub("[\u0361\u035c]", "", unicodedata.normalize("NFD", form).lower())
    if segmented:
        form, classes = re.sub(r"\S+/", "", form), _CLASS | {"c": "T"}
    else:
        # Next to a vowel, y is the glide of practical spellings rather than IPA's rounded vowel.
        form, classes = re.sub("(?<=[aeiouəɛɔ])y|y(?=[aeiouəɛɔ])", "j", form), _SPELLING
    letters = [part for letter in _LETTER.findall(form) for part in ([letter] if letter in classes else letter)]
    unknown.update(c for c in letters if c not in classes and unicodedata.category(c) in ("Ll", "Lo"))
    return "".join(classes.get(letter, "") for letter in letters)
