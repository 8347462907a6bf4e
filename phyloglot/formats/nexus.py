"""NEXUS matrices. They are written under names that every program reads."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.tables import read_bytes, to_csv
from phyloglot.storage import Location

QUOTED = r"(?<!\S)'(?:[^'\n]|'')*'"
SYMBOLS = "0123456789ABCDEFGHIJKLMNOPQRSTUV"


def plain_names(names: Iterable[str], stem: str = "language") -> dict[str, str]:
    """ASCII letters, digits and underscores, all different whatever their case."""
    plain: dict[str, str] = {}
    taken = {"end", "endblock", "matrix"}
    for number, name in enumerate(names, 1):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().replace("'", "")
        own = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")
        own = own if own[:1].isalpha() else f"{stem}_{own or number}"
        while own.lower() in taken:
            own += f"_{number}"
        taken.add(own.lower())
        plain[name] = own
    return plain


def names_csv(languages: Sequence[str]) -> str:
    return to_csv(["language", "plain_name"], plain_names(languages).items())


def matrix(
    languages: Sequence[str], blocks: Mapping[str, np.ndarray], charsets: bool = True, datatype: str = "STANDARD"
) -> str:
    """`blocks` are named runs of columns, as language x column. A state is a number, or -1 if it is missing."""
    states, names = np.hstack(list(blocks.values())), plain_names(languages)
    rows = dict(zip(languages, map("".join, np.array([*SYMBOLS, "?"])[states].tolist()), strict=True))
    width, symbols = states.shape[1], SYMBOLS[: max(2, states.max() + 1)]
    parts = {name: own.shape[1] for name, own in blocks.items() if own.shape[1] and charsets}
    longest = max(map(len, names.values()))
    lines = ["#NEXUS", "BEGIN DATA;", f"DIMENSIONS NTAX={len(rows)} NCHAR={width};"]
    lines += [f'FORMAT DATATYPE={datatype} MISSING=? GAP=- SYMBOLS="{symbols}";', "MATRIX"]
    lines += [*(f"{names[language]:{longest}} {states}" for language, states in rows.items()), ";", "END;"]
    if parts:
        lines.append("BEGIN ASSUMPTIONS;")
        end = 0
        for name, length in zip(plain_names(parts, "concept").values(), parts.values(), strict=True):
            lines.append(f"CHARSET {name} = {end + 1}-{(end := end + length)};")
        lines.append("END;")
    return "\n".join(lines) + "\n"


def read_matrix(source: Location) -> tuple[dict[str, str], dict[str, list[int]], int]:
    """Each language's states with ? for missing, the columns of each character set, and how many cells had several."""
    data = read_bytes(source)
    text = data.decode(json.detect_encoding(data), "replace")  # comments are in any encoding
    text = re.sub(rf"({QUOTED})|\[[^\]]*\]", lambda found: found[1] or "", text[max(text.upper().find("#NEXUS"), 0) :])
    block = re.search(
        r"begin\s+(?:data|characters)\s*(;.*?;)\s*matrix\b(.*?)(?:;|^\s*end\b|\Z)", text, re.I | re.S | re.M
    )
    if not block or not (size := re.search(r"nchar\s*=\s*(\d+)", block[1], re.I)):
        raise InputError(f"{source}: has no DATA or CHARACTERS block with NCHAR and a MATRIX")
    layout = "".join(re.findall(r";\s*format\b([^;]*)", block[1], re.I))
    if re.search(r"\b(transpose|nolabels|tokens|continuous)\b(?!\s*=\s*no)", layout, re.I):
        raise InputError(f"{source}: only a matrix with a language in each row and one symbol for each state is read")
    width, interleaved = int(size[1]), re.search(r"interleave(?!\s*=\s*no)", layout, re.I)
    rows: dict[str, str] = {}
    name, several = "", 0
    for line in filter(None, map(str.strip, block[2].splitlines())):
        if interleaved or not name or len(rows[name]) >= width:
            typed, line = re.findall(rf"({QUOTED}|\S+)(.*)", line)[0]
            name = typed[1:-1].replace("''", "'") if re.fullmatch(QUOTED, typed) else typed
            if "\ufffd" in name or len(rows.setdefault(name, "")) >= width:
                raise InputError(f"{source}: {name!r} " + ("is not UTF-8" if "\ufffd" in name else "appears twice"))
        states, count = re.subn(r"[{(][^})]*[})]", "?", "".join(line.split()))
        rows[name], several = rows[name] + states, several + count
    if odd := [f"{name} has {len(states)} characters" for name, states in rows.items() if len(states) != width]:
        raise InputError(f"{source}: {odd[0]}, but NCHAR is {width}")
    if (taxa := re.search(r"ntax\s*=\s*(\d+)", text, re.I)) and int(taxa[1]) != len(rows):
        raise InputError(f"{source}: has {len(rows)} languages, but NTAX is {taxa[1]}")
    marks = {
        kind.lower(): mark for kind, mark in re.findall(r"(missing|gap|matchchar)\s*=\s*['\"]?([^\s;])", layout, re.I)
    }
    if same := marks.pop("matchchar", None):
        first = next(iter(rows.values()))
        rows = {n: "".join(f if s == same else s for s, f in zip(own, first, strict=True)) for n, own in rows.items()}
    unknown = str.maketrans(dict.fromkeys(["-", *marks.values()], "?"))
    return {name: states.translate(unknown).upper() for name, states in rows.items()}, _charsets(text, width), several


def _charsets(text: str, width: int) -> dict[str, list[int]]:
    found = {}
    for name, spec in re.findall(rf"charset\s+({QUOTED}|[^\s=]+)\s*=([^;]*);", text, re.I):
        runs = re.findall(r"(\d+)(?:\s*-\s*(\d+|\.))?(?:\s*\\\s*([1-9]\d*))?", spec)
        ends = (
            (int(first), width if last == "." else int(last or first), int(step or 1)) for first, last, step in runs
        )
        found[name.strip("'")] = [
            n - 1 for first, last, step in ends for n in range(max(first, 1), min(last, width) + 1, step)
        ]
    return {name: columns for name, columns in found.items() if columns}
