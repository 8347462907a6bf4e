"""Writes NEXUS matrices, under names that every program reads."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from phyloglot.formats.tables import to_csv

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
