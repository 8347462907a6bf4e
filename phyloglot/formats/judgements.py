"""What a word list's cells say of cognate sets and loans."""

import re
from collections.abc import Mapping
from functools import lru_cache

from phyloglot.formats.form_cells import BRACKETS
from phyloglot.formats.marks import is_gap, is_no
from phyloglot.formats.tables import header_key, narrow

LOAN_COLUMNS = ("loan", "borrowed", "borrowing", "loanword", "loans", "is_loan", "is_borrowed", "borrowed_from")
SCORE_COLUMNS = ("borrowed_score", "borrowing_score")
DONOR_COLUMNS = ("donor_language", "donor", "loan_source")
# The World Loanword Database counts "probably borrowed" (0.75) as a loan, and "perhaps borrowed" (0.5) as none.
LEAST_LOAN_SCORE = 0.75
_NO_LOAN = r"none|native|inherited|not .*|.*(no|little) evidence.*"
_DOUBT = r"perhaps|maybe|possibl[ey]|uncertain|unclear|unsure|unlikely|doubtful"
_LOAN_REMARK = re.compile(r"(?i)[(\[{](?!not? )(\w+ )?(loan(word)?|borrowed|borrowing)\b[^?]*$")


@lru_cache(2**16)
def cognate_sets(cell: str) -> tuple[str, ...]:
    """Reads `1, 42` and `some:A/L`. A doubtful `3?` is no judgement; LingPy writes 0 for none and -3 for a loan."""
    if is_gap(cell.strip()):
        return ()
    plain = re.sub(BRACKETS, lambda found: "?" * ("?" in found[0]), cell.rpartition(":")[2]).strip()
    parts = plain.split() if re.fullmatch(r"[\d\s]+", plain) else re.split("[,;/]", plain)
    labels = (re.sub(r"^[-–—]*(0+(?=\d+$))?|\.0$", "", part.strip()) for part in parts)
    return tuple(sorted(set(filter(_names_a_set, labels))))


def _names_a_set(label: str) -> bool:
    """Lexibank has datasets whose uncoded words are in a set called None."""
    return not (is_gap(label) or label in ("0", "None") or "?" in label)


def per_synonym(cell: str, count: int) -> list[str]:
    """Synonyms beside as many sets have one each. Otherwise each has the whole cell."""
    if count > 1 and not is_gap(cell):
        cell = cell.replace("、", ",").replace("|", ",").replace("\n", ",")
        for marks in ("[;/]", "[,;/]"):
            if len(parts := re.split(marks, cell)) == count:
                return parts
    return [cell] * count


def morpheme_sets(cell: str) -> tuple[str, ...]:
    """The set of each morpheme in `12 0 7`, in order. It is empty for a morpheme that nobody judged."""
    if is_gap(cell.strip()):
        return ()
    labels = tuple("/".join(cognate_sets(label)) for label in re.split(r"[\s+,]+", narrow(cell).strip()))
    return labels if any(labels) else ()


def whole_word_set(cell: str) -> str:
    """One name for the judged morphemes in their order, so that a compound counts once."""
    return "+".join(label for label in morpheme_sets(cell) if label)


@lru_cache(2**10)
def marks_loan(cell: str) -> bool:
    """For a cell of a loan column: `yes`, `1`, a donor's name and the like."""
    text = narrow(cell).strip().casefold().replace(",", ".")
    if re.fullmatch(r"\d*\.?\d+", text):
        return float(text) >= LEAST_LOAN_SCORE
    return not (is_gap(text) or is_no(text) or re.fullmatch(_NO_LOAN, text) or re.search(_DOUBT, text))


def loan_marks(cells: Mapping[str, str]) -> list[str]:
    """The cells that mark a loan.

    A verdict counts before a score, and a score before a donor, which may be named for a doubtful loan too.
    """
    for columns in _loan_columns(tuple(cells)):
        if filled := [cells[column] for column in columns if not is_gap(cells[column])]:
            return list(filter(marks_loan, filled))
    return []


def remarks_loan(text: str) -> bool:
    """For a comment such as `(Spanish loan)` or `(borrowed from Malay)`."""
    return bool(_LOAN_REMARK.search(text))


@lru_cache(64)
def _loan_columns(header: tuple[str, ...]) -> list[list[str]]:
    kinds = (set(map(header_key, names)) for names in (LOAN_COLUMNS, SCORE_COLUMNS, DONOR_COLUMNS))
    return [[column for column in header if header_key(column) in keys] for keys in kinds]
