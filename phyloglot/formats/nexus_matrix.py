"""Reads a NEXUS matrix. Each command that bears on it is followed, or refused by name."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.nexus_sets import Characters
from phyloglot.formats.nexus_syntax import MATRIX_BLOCKS, QUOTED, WORD, Command, read_commands, unquoted
from phyloglot.storage import Location

STATE_SET = r"[{(][^{}()]*[})]"  # an uncertain or polymorphic cell
RUN_OF_CELLS = re.compile(rf"{QUOTED}|(?:[^\s{{(]+|{STATE_SET}|\S)+")
SEVERAL = "\ue000"  # stands for a cell with several states; no file has this letter
# The options of FORMAT, with the values that are read. None stands for any.
FORMAT_VALUES = {
    **dict.fromkeys(("MISSING", "GAP", "SYMBOLS", "EQUATE", "MATCHCHAR")),
    **dict.fromkeys(("RESPECTCASE", "INTERLEAVE"), ("YES", "NO")),
    **dict.fromkeys(("TRANSPOSE", "TOKENS"), ("NO",)),
    "DATATYPE": ("STANDARD", "BINARY", "RESTRICTION", "INTEGER"),
    "LABELS": ("YES", "LEFT"),
    "NOTOKENS": ("YES",),
    "ITEMS": ("STATES", "(STATES)"),
    "STATESFORMAT": ("STATESPRESENT",),
}


@dataclass(frozen=True)
class Matrix:
    languages: list[str]
    characters: list[str]  # their numbers in the file
    states: np.ndarray  # language x character; 0 and 1 keep their meaning, and -1 is missing
    sets: dict[str, list[int]]  # columns of `states`
    notes: list[str]


def read_matrix(source: Location) -> Matrix:
    commands = read_commands(source)
    if sum(command.name == "BEGIN" and command.block in MATRIX_BLOCKS for command in commands) > 1:
        raise InputError(f"{source}: has several DATA or CHARACTERS blocks. Give each a file of its own.")
    block = {command.name: command for command in commands if command.block in MATRIX_BLOCKS}
    taxa = {command.name: command for command in commands if command.block == "TAXA"}
    width = _dimension(block, "NCHAR")
    if "MATRIX" not in block or not width:
        raise InputError(f"{source}: has no DATA or CHARACTERS block with NCHAR and a MATRIX")
    layout = _layout(block["FORMAT"]) if "FORMAT" in block else {}
    rows = _rows(block["MATRIX"], width, interleaved=layout.get("INTERLEAVE", "no").upper() == "YES")
    if (count := _dimension(block, "NTAX") or _dimension(taxa, "NTAX")) and count != len(rows):
        raise InputError(f"{source}: has {len(rows)} languages, but NTAX is {count}")
    languages = _languages(list(rows), (taxa | block).get("TAXLABELS"))
    characters = Characters(commands, width)
    if not (kept := characters.kept):
        raise InputError(f"{source}: leaves out all its characters")
    letters = np.array(list(rows.values())).view(np.uint32).reshape(len(rows), width)[:, kept]
    states, several = _states(block["MATRIX"], languages, letters, layout)

    notes = characters.notes
    if len(kept) < width:
        notes.append(f"{width - len(kept)} of its {width} characters are left out, as the file asks")
    if several:
        notes.append(f"{several} cells with several states are read as missing")
    places = {column: place for place, column in enumerate(kept)}
    sets = {name: [places[c] for c in columns if c in places] for name, columns in characters.sets.items()}
    return Matrix(
        languages,
        [str(column + 1) for column in kept],
        states,
        {name: columns for name, columns in sets.items() if columns},
        [f"{source.label}: {note}." for note in notes],
    )


def _dimension(block: dict[str, Command], name: str) -> int | None:
    if "DIMENSIONS" not in block or name not in block["DIMENSIONS"].options:
        return None
    if not (value := block["DIMENSIONS"].options[name]).isdecimal():
        raise block["DIMENSIONS"].fault(f"should give {name} as a number, not {value}")
    return int(value)


def _layout(command: Command) -> dict[str, str]:
    for option, value in command.options.items():
        allowed = FORMAT_VALUES.get(option, ())
        if allowed is not None and value.upper() not in allowed:
            written = option if value == "yes" else f"{option}={value}"
            raise command.fault(
                f"has {written}, which is not read. Give a named row for each language, and one symbol for each state."
            )
    return command.options


def _rows(matrix: Command, width: int, interleaved: bool) -> dict[str, str]:
    """Each language's cells, one letter for each."""
    body = re.sub(r"\n\s*end(block)?\Z", "", matrix.body, flags=re.IGNORECASE)  # where its own semicolon is lacking
    rows: dict[str, str] = {}
    name = ""

    def wrong_length(language: str) -> InputError:
        return matrix.fault(f"gives {language} {len(rows[language])} characters, but NCHAR is {width}")

    for line in body.split("\n"):
        for place, word in enumerate(RUN_OF_CELLS.findall(line)):
            starts_row = place == 0 if interleaved else not name or len(rows[name]) >= width
            if starts_row:
                name = unquoted(word)
                if "\ufffd" in name:
                    raise matrix.fault(f"has the name {name!r}, which is not UTF-8. Save the file as UTF-8.")
                if len(rows.setdefault(name, "")) >= width:
                    raise matrix.fault(f"has {name!r} twice. Keep one, or rename one.")
                continue
            cells = _cells(word)
            if place == 0 and rows[name] and len(rows[name]) + len(cells) > width:
                raise wrong_length(name)  # the word is the next row's name
            rows[name] += cells
    for name, cells in rows.items():
        if len(cells) != width:
            raise wrong_length(name)
    if not rows:
        raise matrix.fault("is empty")
    return rows


def _cells(text: str) -> str:
    def one_letter(cell: re.Match[str]) -> str:
        states = set(re.sub(r"[\s,]", "", cell[0][1:-1]))
        return states.pop() if len(states) == 1 else SEVERAL

    return re.sub(STATE_SET, one_letter, text)


def _languages(names: Sequence[str], taxlabels: Command | None) -> list[str]:
    """A row may give its language's number in TAXLABELS."""
    labels = [unquoted(word) for word in re.findall(WORD, taxlabels.body)] if taxlabels else []
    numbered = {str(number): label for number, label in enumerate(labels, 1)}
    return [name if name in labels else numbered.get(name, name) for name in names]


def _states(
    matrix: Command, languages: Sequence[str], letters: np.ndarray, layout: dict[str, str]
) -> tuple[np.ndarray, int]:
    """The state numbers of the cells' code points, and how many cells have several states."""
    fold = str if layout.get("RESPECTCASE", "no").upper() == "YES" else str.upper
    if len(same := layout.get("MATCHCHAR", "")) == 1:
        letters = np.where(letters == ord(same), letters[0], letters)
    equated = re.findall(rf"(\S)\s*=\s*({STATE_SET}|\S)", fold(layout.get("EQUATE", "")))
    equates = {letter: _cells(meaning) for letter, meaning in equated}
    symbols = set(fold(_expanded(layout.get("SYMBOLS", ""))))
    gaps = {fold(layout[option]) for option in ("MISSING", "GAP") if option in layout} | ({"?", "-"} - symbols)
    symbols = symbols or set(string.digits + string.ascii_letters)

    counts = np.bincount(letters.ravel())
    meanings = {point: equates.get(fold(chr(point)), fold(chr(point))) for point in np.flatnonzero(counts)}
    others = sorted(set(meanings.values()) - gaps - {"0", "1", SEVERAL})
    numbers = {state: number for number, state in enumerate(["0", "1", *others])}
    state_of = np.full(len(counts), -1, np.int32)
    for point, meaning in meanings.items():
        if meaning in gaps or meaning == SEVERAL:
            continue
        if meaning not in symbols:
            language = languages[np.argwhere(letters == point)[0, 0]]
            raise matrix.fault(f"gives {language} the state {chr(point)!r}. List it in SYMBOLS, or write ? for a gap.")
        state_of[point] = numbers[meaning]
    return state_of[letters], int(sum(counts[point] for point in meanings if meanings[point] == SEVERAL))


def _expanded(symbols: str) -> str:
    """With each range, such as 0~9, spelt out."""
    unspaced = "".join(symbols.split())
    return re.sub(r"(.)~(.)", lambda ends: "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))), unspaced)
