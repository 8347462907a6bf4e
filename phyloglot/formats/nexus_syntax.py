"""The commands of a NEXUS file, and the comments and quotes that Newick shares with it.

The reader in commonnexus takes 25 times as long over a large matrix, and refuses DATATYPE=BINARY and typed apostrophes.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from phyloglot.errors import InputError
from phyloglot.formats.tables import read_bytes
from phyloglot.storage import Location

NEXUS_SUFFIXES = (".nex", ".nexus", ".nxs")
MATRIX_BLOCKS = ("DATA", "CHARACTERS")
# An apostrophe within a word, as in Hla'alua or 'Are'are, is a letter.
QUOTED = r"(?<![^\s(),=;\]])'(?:[^'\n]|'')*'(?![^\W\d]|')"
WORD = rf"{QUOTED}|\S+"
MARK = re.compile(rf"[\[;]|{QUOTED}")
BRACKET = re.compile(r"[\[\]]")


@dataclass(frozen=True)
class Command:
    source: Location
    line: int
    block: str  # in capitals, like the name
    name: str
    body: str  # without comments

    def fault(self, message: str) -> InputError:
        return InputError(f"{self.source}, line {self.line}: {self.name} {message}")

    @property
    def options(self) -> dict[str, str]:
        """Such as `INTERLEAVE MISSING=?`, by their names in capitals. One without a value has `yes`."""
        found = re.findall(r"""([^\s=]+)(?:\s*=\s*("[^"]*"|'[^']*'|\([^)]*\)|\S+))?""", self.body)
        return {name.upper(): value.strip("\"'") if value else "yes" for name, value in found}


def unquoted(word: str) -> str:
    return word[1:-1].replace("''", "'") if re.fullmatch(QUOTED, word) else word


def statements(text: str) -> Iterator[tuple[int, str]]:
    """The text between semicolons, without comments, and the line on which each begins.

    Raises `ValueError` if a comment is not closed.
    """
    pieces: list[str] = []
    position = counted = 0
    line, begun = 1, False
    while position < len(text):
        mark = MARK.search(text, position)
        piece = text[position : mark.start() if mark else None]
        if mark and mark[0].startswith("'"):
            piece += mark[0]
        if not begun and piece.strip():
            start = position + len(piece) - len(piece.lstrip())
            line += text.count("\n", counted, start)
            counted, begun = start, True
        pieces.append(piece)
        position = mark.end() if mark else len(text)
        if mark and mark[0] == "[":
            position = _end_of_comment(text, mark.start())
        elif mark and mark[0] == ";" and begun:
            yield line, "".join(pieces).strip()
            pieces, begun = [], False
    if begun:
        yield line, "".join(pieces).strip()


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for bracket in BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    line = text.count("\n", 0, start) + 1
    raise ValueError(f"the comment that opens with [ on line {line} is never closed")


def is_nexus(source: Location) -> bool:
    """Programs also give their NEXUS files suffixes such as .tre."""
    return source.suffix in NEXUS_SUFFIXES or _text(source).lstrip()[:6].upper() == "#NEXUS"


def _text(source: Location) -> str:
    data = read_bytes(source)
    text = data.decode(json.detect_encoding(data), "replace")  # comments are in any encoding
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_commands(source: Location) -> list[Command]:
    """Each block's commands, from its BEGIN on."""
    text = _text(source)
    if heading := re.search("#NEXUS", text, re.IGNORECASE):  # some files have a citation above it
        text = "\n" * text.count("\n", 0, heading.end()) + text[heading.end() :]
    commands, block = [], ""
    try:
        for line, statement in statements(text):
            name, body = re.findall(r"(\w*)(.*)", statement, re.DOTALL)[0]
            name = name.upper()
            if name == "BEGIN":
                block = body.strip().upper()
            commands.append(Command(source, line, block, name, body))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return commands
