"""Counts the groups in bootstrap replicates, and turns counts at several sizes into AU and SI values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from phyloglot.analysis import joining
from phyloglot.analysis.evidence import Counted, Evidence, Given, condensed
from phyloglot.formats.trees import Clade

Method = Literal["nj", "average", "divisive"]
BUILDERS = {"nj": joining.join, "average": joining.agglomerate, "divisive": joining.divide}
DENDROGRAMS: tuple[Method, ...] = ("average", "divisive")
BLOCK_CELLS = 3_000_000  # of the distances and weights that are held at once
Counts = dict[Method, Counter[bytes]]  # a group is the bits of its languages


@dataclass(frozen=True)
class Block:
    """Replicates that depend on the seed and these numbers alone, whichever worker draws them."""

    number: int
    replicates: int
    drawn: int  # units in each; 0 for as many as there are
    methods: tuple[Method, ...]


def sample_sizes(units: int) -> list[int]:
    """From half of the units to 1.4 times as many, as in pvclust."""
    return sorted({max(1, units * tenths // 10) for tenths in range(5, 15)})


def blocks(evidence: Evidence, replicates: int, dendrograms: bool) -> list[Block]:
    if isinstance(evidence, Given):
        return []
    evidence = evidence.well_attested
    plans: list[tuple[int, tuple[Method, ...]]] = [(0, ("nj", *DENDROGRAMS) if dendrograms else ("nj",))]
    size = 125  # speech is slow to resample, so it is worth spreading
    if isinstance(evidence, Counted):
        states = evidence.state_table.has.shape[1]
        size = int(np.clip(BLOCK_CELLS // (len(evidence.languages) ** 2 // 2 + 4 * states) // 32 * 32, 32, 2048))
        plans += [(n, DENDROGRAMS) for n in sample_sizes(evidence.size) if dendrograms and n != evidence.size]
    starts = range(0, replicates, size)
    return [Block(n, min(size, replicates - start), *plan) for plan in plans for n, start in enumerate(starts)]


def count_groups(evidence: Evidence, block: Block, seed: int) -> Counts:
    """Among the well-attested languages."""
    evidence = evidence.well_attested
    rng, size = np.random.default_rng([seed, block.drawn, block.number]), len(evidence.languages)
    if block.drawn and isinstance(evidence, Counted):
        distances = evidence.resampled(rng, block.replicates, block.drawn)
    else:
        distances = evidence.resampled(rng, block.replicates)
    # A fixed order would break every tie the same way, and that would pass for support.
    orders = rng.permuted(np.tile(evidence.order, (block.replicates, 1)), axis=1)
    counts, distances = {}, np.ascontiguousarray(distances)
    for method in block.methods:
        groups, values = BUILDERS[method](distances, orders)
        inner = groups[:, size:][~np.isnan(values[:, size:])]
        if method == "nj":  # a split is its side without the first language
            inner ^= (inner[:, :1] & np.uint64(1)) * np.bitwise_or.reduce(groups[0, :size])
        rows = inner[:, 0] if inner.shape[1] == 1 else inner.view(f"V{inner.shape[1] * 8}")[:, 0]
        kinds, times = np.unique(rows, return_counts=True)
        counts[method] = Counter(dict(zip(kinds.view(f"V{kinds.itemsize}").tolist(), times.tolist(), strict=True)))
    return counts


def members(group: bytes, languages: Sequence[str]) -> Clade:
    places = np.flatnonzero(np.unpackbits(np.frombuffer(group, np.uint8), bitorder="little"))
    return frozenset(languages[place] for place in places.tolist())


def built(
    method: Method, languages: Sequence[str], distances: np.ndarray, order: np.ndarray | None = None
) -> dict[bytes, float]:
    """Each group's length or height. Ties go by `order`, else by the rows."""
    order = np.arange(len(languages)) if order is None else order
    groups, values = BUILDERS[method](condensed(distances).astype(float)[None], order[None])
    return {bytes(g.data): value for g, value in zip(groups[0], values[0].tolist(), strict=True) if not np.isnan(value)}


def multiscale_fit(shares: np.ndarray, scales: np.ndarray) -> dict[str, float]:
    """AU (Shimodaira 2002), BP and SI (Shimodaira and Terada 2019), from a group's share at each scale."""
    normal, usable = NormalDist(), (shares > 0.001) & (shares < 0.999)
    if usable.sum() < 3:
        return dict.fromkeys(("au", "bp", "si"), float(shares.mean() >= 0.5))
    shares, roots = shares[usable], np.sqrt(scales[usable])
    z = -np.array([normal.inv_cdf(share) for share in shares])
    weights = np.exp(-(z**2) / 2) / np.sqrt(shares * (1 - shares))
    distance, curvature = np.linalg.lstsq((np.array([roots, 1 / roots]) * weights).T, z * weights)[0].tolist()
    selective = 1 - normal.cdf(distance - curvature) / max(normal.cdf(-curvature), 1e-300)
    return {"au": normal.cdf(curvature - distance), "bp": normal.cdf(-distance - curvature), "si": max(selective, 0.0)}
