"""The words in a word list's cell, apart from its comments and its marks for a gap."""

import re
from collections.abc import Iterable

from phyloglot.formats.tables import narrow

# Letter case matters here: `na`, `nan` and `null` are words.
GAP = re.compile(r"NA|NaN|NULL|None|<NA>|[Nn]\. ?[Aa]\.?|[Nn]/[Aa]|XX+|xxx+|#[A-Z/0]+[!?]?")
BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|\{[^}]*\}"

_DIVIDER = r"[,;/、\r\n]|\s~\s"
# Where a format has one form to a cell, `|` divides morphemes.
_TYPED_DIVIDER = r"\||\sor\s"
# Between shorter parts a tilde marks reduplication or a nasal vowel, and in ASJP it joins two symbols.
_TILDE = r"(?<=\w{3})~(?=\w{3})"
_STANDING_APART = re.compile(rf"(?<!\S)(?:{BRACKETS})(?=$|[\s.])")
# `s(e)pat`, `(ma)tay` and `lima(-an)` have optional sounds. `lima(hand)`, `lima(pl.)` and `lima(手)` have comments.
_ATTACHED = re.compile(r"\([^()-]{3,}\)\.?$|\([^()]*[\s.\u3040-\u9fff][^()]*\)")
_GLOSS = re.compile(r"""\s(['‘"“]).+['’"”]\s*$""")


def is_gap(text: str, asjp: bool = False) -> bool:
    """In ASJP, `NaN` is the word ŋaŋ."""
    return bool(GAP.fullmatch(text)) and not (asjp and text == "NaN")


class FormCells:
    """How one language's cells are read."""

    def __init__(self, cells: Iterable[str], asjp: bool) -> None:
        self._asjp = asjp
        # Where quotation marks are letters, `mi 'aca'` is two words and no gloss.
        parts = (part for cell in cells if not cell.isalpha() for part in _divided(narrow(cell), _DIVIDER))
        text = "".join(_GLOSS.sub("", _STANDING_APART.sub("", part)) for part in parts)
        self._quotes_as_letters = {mark for mark in "'‘\"“" if mark in text}

    def synonyms(self, cell: str, typed: bool = True) -> list[tuple[str, list[str]]]:
        """Each form with its comments: `lima, rima (hand)` is two. A gap keeps its place, as an empty form."""
        if not cell or is_gap(cell, self._asjp):
            return [("", [])]
        if cell.isalpha():
            return [(cell, [])]
        dividers = [_DIVIDER]
        if typed:
            dividers += [_TYPED_DIVIDER] if self._asjp else [_TYPED_DIVIDER, _TILDE]
        found: list[tuple[str, list[str]]] = []
        for part in _divided(narrow(cell), "|".join(dividers)):
            form, comments = self._uncommented(part)
            if form:
                found.append(("" if is_gap(form, self._asjp) else form, comments))
            elif found:
                found[-1][1].extend(comments)
        return found

    def _uncommented(self, part: str) -> tuple[str, list[str]]:
        comments = _STANDING_APART.findall(part)
        form = _STANDING_APART.sub("", part).strip()
        phonetic = [comment for comment in comments if comment.startswith("[")]
        if phonetic and not re.search(r"\w", form):
            form = phonetic[0][1:-1].strip()
            comments.remove(phonetic[0])
        comments += _ATTACHED.findall(form)
        form = _ATTACHED.sub("", form)
        gloss = _GLOSS.search(form)
        if gloss and gloss[1] not in self._quotes_as_letters:
            comments.append(gloss[0].strip())
            form = form[: gloss.start()]
        return form.strip(), comments


def _divided(cell: str, dividers: str) -> list[str]:
    """A divider inside a comment divides nothing. `[lima, rima]` is two phonetic forms."""
    if re.fullmatch(r"\[[^\]]*\]", cell):
        cell = cell[1:-1]
    parts, start = [], 0
    for found in re.finditer(rf"{BRACKETS}|(?<=\s)(?:‘[^‘’]*’|“[^“”]*”)|(?P<divider>{dividers})", cell):
        if found["divider"]:
            parts.append(cell[start : found.start()])
            start = found.end()
    return [*parts, cell[start:]]
