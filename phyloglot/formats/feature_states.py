"""The states of features, as people write them."""

import re
from dataclasses import dataclass, field

import numpy as np

from phyloglot.formats.marks import is_gap
from phyloglot.formats.tables import narrow
from phyloglot.storage import Location

DASHES = ("-", "−", "–", "—")
SAME_STATE = {
    **dict.fromkeys(("+", "yes", "true", "present"), "1"),
    **dict.fromkeys((*DASHES, "no", "false", "absent"), "0"),
}
INITIALS = ({"y": "yes", "n": "no"}, {"t": "true", "f": "false"})
MEASUREMENT = r"[-+−]?(\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|\d+e-\d+|[\d.,]+ ?%)"


@dataclass(frozen=True)
class Cells:
    """A feature table as it is written."""

    languages: list[str]
    features: list[str]
    texts: np.ndarray  # language x feature, each `folded`
    lines: np.ndarray  # each text's row in the file, or 0
    notes: list[str] = field(default_factory=list)
    codes: dict[str, list[str]] = field(default_factory=dict)


def folded(text: str) -> str:
    return narrow(text).strip().casefold()


def state_of(text: str) -> str:
    """One spelling for each state. It is empty for a gap, and for several states such as 0/1."""
    text = re.sub(r"(?<=\w\w)\.$", "", text)  # a stray full stop
    if re.fullmatch(r"\d+([.,]0+)?(e\+?0+)?", text):  # as a spreadsheet's number formats write it
        return re.split("[.,e]", text)[0]
    if is_gap(text) or re.fullmatch(r"\d+([/&]\d+)+", text):
        return ""
    return SAME_STATE.get(text, text)


def numbered_states(source: Location, cells: Cells, faults: list[str]) -> tuple[np.ndarray, list[str]]:
    """The state numbers, and the features that stand out from a table of numbers by having words.

    0 and 1 keep their meaning, and -1 is missing.
    """

    def refuse(row: int, column: int, why: str) -> None:
        place = f"{source}, row {cells.lines[row, column]}" if cells.lines[row, column] else source
        text, feature = cells.texts[row, column], cells.features[column]
        faults.append(f"{place}: {cells.languages[row]} has {text!r} for {feature}, {why}")

    texts = _spelt_out(cells.texts)
    spellings = set(texts.flat)
    reasons = _reasons_to_refuse(spellings)
    if reasons:
        for row, column in np.argwhere(np.vectorize(reasons.__contains__)(texts)):
            refuse(row, column, reasons[texts[row, column]])
    states = {text: "" if text in reasons else state_of(text) for text in spellings}
    words = {text for text, state in states.items() if state and not state.isdecimal()}
    worded = []
    for place, column in enumerate(texts.T):
        if words.isdisjoint(column):
            continue
        worded.append(cells.features[place])
        rows = [row for row, text in enumerate(column) if text in words]
        # Beside yes and no, another word is a further state.
        answers_in_words = any(text.isalpha() for text in SAME_STATE.keys() & set(column))
        if not answers_in_words and 2 * len(rows) <= sum(bool(states[text]) for text in column):
            for row in rows:
                refuse(row, place, "unlike the other languages' values. Write one of theirs, or ? if it is unknown.")
    others = sorted(set(states.values()) - {"", "0", "1"})
    numbers = {state: number for number, state in enumerate(["", "0", "1", *others], -1)}
    numbered = np.array([[numbers[states[text]] for text in row] for row in texts], np.int32)
    return numbered, worded if 2 * len(worded) < len(cells.features) else []


def _spelt_out(texts: np.ndarray) -> np.ndarray:
    """With yes and no for Y and N, and so for T and F. Among other letters, as in M, F and N, they are categories."""
    texts, spellings = texts.copy(), set(texts.flat)
    for words in INITIALS:
        affirmative = next(iter(words.items()))
        if spellings.isdisjoint(words) or spellings.isdisjoint(affirmative):
            continue
        for column in texts.T:
            letters = {text for text in column if len(text) == 1 and text.isalpha()}
            if letters <= words.keys() or not set(column).isdisjoint(words.values()):
                column[:] = [words.get(text, text) for text in column]
    return texts


def _reasons_to_refuse(spellings: set[str]) -> dict[str, str]:
    reasons = {
        text: "but states are categories. Give each a name or a whole number."
        for text in spellings
        if re.fullmatch(MEASUREMENT, text)
    }
    rivals = spellings & {"0", "no", "false", "absent"}
    if not rivals and "+" not in spellings:
        rivals = spellings & {"2"}
    if rivals:
        why = f"which beside {min(rivals)} may mean absent or unknown. Write 0 or ?."
        reasons |= dict.fromkeys(spellings & set(DASHES), why)
    return reasons
