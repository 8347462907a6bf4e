"""The words in a word list's cell, apart from its comments and its marks for a gap."""

import re
from collections.abc import Iterable

from phyloglot.formats.marks import is_gap_form
from phyloglot.formats.tables import narrow

BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|\{[^}]*\}"

_DIVIDER = r"[,;/、\r\n]|\s[~∼]\s"
# Where a format has one form to a cell, `|` divides morphemes.
_TYPED_DIVIDER = r"\||\s(?:or|&|\\)\s|\s[~∼]"
# Between shorter parts a tilde marks reduplication or a nasal vowel, and in ASJP it joins two symbols.
_BETWEEN_WORDS = r"(?<=\w{3})\s?[~∼\\]\s?(?=\w{3})"
_NUMBERING = re.compile(r"(?<![^\s,;/])\(?\d[.)]\s*")
_PHONEMIC_BEFORE_PHONETIC = re.compile(r"(?<![^\s,;])(/[^/\s][^/]*)/\s*(?=\[)")
# After a word and a space, angle brackets hold no infix.
_ANGLED = r"(?<=[^\s,;/]\s)<[^\s<>][^<>]*>"
_UNCLOSED = r"(?<=[^,;/])(?<![,;/]\s)[(\[{][^)\]}]{3,}$"
_STANDING_APART = re.compile(rf"(?<!\S)(?:{BRACKETS}|{_ANGLED})(?:[?!]+(?!\S)|(?=$|[\s.]))")
# `s(e)pat`, `(ma)tay` and `lima(-an)` have optional sounds. `lima(hand)`, `lima[pl.]` and `lima(手)` have comments.
_INSIDE = r"[^()\[\]{}]"
_ATTACHED = re.compile(
    rf"(?<=\S)(?:[(\[{{](?:(?!-){_INSIDE}){{3,}}[)\]}}]|<\w{{3,}}>)[.?!]*(?!\S)"
    rf"|[(\[{{]{_INSIDE}*[\s.\u3040-\u9fff]{_INSIDE}*[)\]}}]"
)
# A meaning or an origin that runs to the end: `lima = hand`, `lima < Malay`, `lima (hand`.
_TAIL = re.compile(rf"\s[=>←→–—](?:\s.*)?$|\s<[^>]*$|{_UNCLOSED}")
_GLOSS = re.compile(r"""\s(['‘"“]).+['’"”]\s*$""")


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
        if not cell or is_gap_form(cell, self._asjp):
            return [("", [])]
        if cell.isalpha():
            return [(cell, [])]
        dividers = [_DIVIDER]
        if typed:
            dividers += [_TYPED_DIVIDER] if self._asjp else [_TYPED_DIVIDER, _BETWEEN_WORDS]
        found: list[tuple[str, list[str]]] = []
        cell = _PHONEMIC_BEFORE_PHONETIC.sub(r"\1 ", narrow(cell))
        if re.match(r"\(?1[.)]", cell):
            cell = _NUMBERING.sub(",", cell)
        for part in _divided(cell, "|".join(dividers)):
            form, comments = self._uncommented(part)
            if form:
                found.append(("" if is_gap_form(form, self._asjp) else form, comments))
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
        if (start := _start_of_tail(form)) is not None:
            comments.append(form[start:].strip())
            form = form[:start]
        return form.strip(), comments


def _start_of_tail(form: str) -> int | None:
    """A hyphen between spaces starts one too, unless it divides morphemes, as in `k - um - an` and `m a - t a`."""
    starts = [tail.start()] if (tail := _TAIL.search(form)) else []
    if form.count(" - ") == 1:
        pieces = form.replace(" - ", " ").split()
        if 2 * sum(len(piece) == 1 for piece in pieces) <= len(pieces):
            starts.append(form.index(" - "))
    return min(starts, default=None)


def _divided(cell: str, dividers: str) -> list[str]:
    """A divider inside a comment divides nothing. `[lima, rima]` is two phonetic forms."""
    if re.fullmatch(r"\[[^\]]*\]", cell):
        cell = cell[1:-1]
    comment = rf"{BRACKETS}|{_ANGLED}|{_UNCLOSED}|(?<=\s)(?:‘[^‘’]*’|“[^“”]*”)"
    parts, start = [], 0
    for found in re.finditer(rf"{comment}|(?P<divider>{dividers})", cell):
        if found["divider"]:
            parts.append(cell[start : found.start()])
            start = found.end()
    return [*parts, cell[start:]]
