"""Distances and characters as SplitsTree, PHYLIP, BEAST 2 and IQ-TREE want them. All use plain names."""

from collections.abc import Mapping, Sequence

import numpy as np

from phyloglot.formats import nexus


def distance_files(languages: Sequence[str], distances: np.ndarray) -> dict[str, str]:
    names, row = nexus.plain_names(languages).values(), " ".join(["%.8f"] * len(languages))
    rows = [f"{name:10} {row % tuple(own)}" for name, own in zip(names, distances.tolist(), strict=True)]
    taxa = ["#NEXUS", "BEGIN TAXA;", f"DIMENSIONS NTAX={len(rows)};", f"TAXLABELS {' '.join(names)};", "END;"]
    block = ["BEGIN DISTANCES;", f"DIMENSIONS NTAX={len(rows)};", "FORMAT LABELS DIAGONAL TRIANGLE=BOTH;", "MATRIX"]
    return {
        "names.csv": nexus.names_csv(languages),
        "distances.phy": "\n".join([str(len(rows)), *rows]) + "\n",
        "splitstree.nex": "\n".join([*taxa, *block, *rows, ";", "END;"]) + "\n",
    }


def character_files(languages: Sequence[str], blocks: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Nothing if a feature has more states than NEXUS has symbols."""
    blocks = {name: _numbered(own) for name, own in blocks.items() if own.size}
    states = np.hstack(list(blocks.values()))
    if states.max() >= len(nexus.SYMBOLS):
        return {}
    # IQ-TREE's +ASC refuses a column that could be constant.
    varying = states.max(axis=0) > np.where(states < 0, states.max(), states).min(axis=0)
    files = (
        {"iqtree.nex": nexus.matrix(languages, {"all": states[:, varying]}, charsets=False)} if varying.any() else {}
    )
    if states.max() > 1:
        return files | {"beast.nex": nexus.matrix(languages, blocks, charsets=False)}
    # BEAST corrects for sets that no language has by an absent column at the head of each partition.
    led = {
        name: np.column_stack([own.max(axis=1).clip(max=0), own[:, own.max(axis=0) > 0]])
        for name, own in blocks.items()
    }
    return files | {"beast.nex": nexus.matrix(languages, led, charsets=len(led) > 1, datatype="BINARY")}


def _numbered(states: np.ndarray) -> np.ndarray:
    """With no gaps among each column's states. Those of 0 and 1 stay."""
    states = states.copy()
    for column in np.flatnonzero(states.max(axis=0) > 1):
        coded = states[:, column] >= 0
        states[coded, column] = np.unique(states[coded, column], return_inverse=True)[1]
    return states
