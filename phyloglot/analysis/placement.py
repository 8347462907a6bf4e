"""Places poorly attested languages on the finished tree of the others, by the likelihood of their own few characters.

Along a branch a character either stays or is replaced by a random state, at one of several rates. Each branch's
probability is averaged over bootstrap replicates, which allows for characters that fit that model badly.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import prod

import numpy as np

from phyloglot.analysis.evidence import Counted
from phyloglot.analysis.kernels import compiled
from phyloglot.formats.trees import Clade, Tree, split_of

RATES = np.array([0.25, 1, 2.5, 6])
POSITIONS = np.array([1, 3, 5]) / 6  # along a branch
OWN_BRANCHES = np.array(
    [0.02, 0.06, 0.2, 0.6, 6]
)  # as multiples of the mean distance; the last is as good as unrelated
SHORTEST_BRANCH = 0.005  # of the mean distance, so that no change is impossible
REPLICATES = 500
CAUTION = 0.5  # a power of the odds, chosen on real lists: 70% support needs a place that is 5.4 times as likely


@dataclass(frozen=True)
class Placement:
    language: str
    beside: list[str]  # the smaller side of its likeliest branch
    support: float  # for that very branch


@dataclass(frozen=True)
class _Fit:
    """How well a language fits on each branch, which is known by the languages below it."""

    chances: dict[Clade, float]  # likeliest first
    own_branch: float  # its length

    @property
    def likeliest(self) -> Clade:
        return next(iter(self.chances))

    def support(self, clade: Clade, inside: bool) -> float:
        """That it lies on the given side of a clade's branch. On the branch itself, it lies on both."""
        against = [chance for branch, chance in self.chances.items() if branch != clade and (branch < clade) != inside]
        # A language that fits anywhere is probably outside each small group, and yet belongs in one of them.
        # So the best place against the split must also be much worse than the best of all.
        odds_against = (max(against, default=0) / self.chances[self.likeliest]) ** CAUTION
        return max(0.0, min(1 - sum(against), float(1 / (1 + odds_against))))


@compiled
def _move(partial: np.ndarray, shares: np.ndarray, length: float, moved: np.ndarray) -> None:
    """Fills `moved` with the likelihoods (rate x state) at one end of a branch, as seen from the other."""
    for rate in range(len(RATES)):
        stays, replaced = np.exp(-RATES[rate] * length), 0.0
        for state in range(len(shares)):
            replaced += shares[state] * partial[rate, state]
        for state in range(len(shares)):
            moved[rate, state] = max(stays * partial[rate, state] + (1 - stays) * replaced, 1e-100)


@compiled
def _combine(partial: np.ndarray, other: np.ndarray, divide: bool) -> None:
    """Multiplies or divides `partial` by `other`, and rescales it so that long products do not vanish."""
    largest = 0.0
    for rate in range(len(partial)):
        for state in range(partial.shape[1]):
            partial[rate, state] *= 1 / other[rate, state] if divide else other[rate, state]
            largest = max(largest, partial[rate, state])
    for rate in range(len(partial)):
        for state in range(partial.shape[1]):
            partial[rate, state] /= largest


@compiled
def _expected_states(
    tips: np.ndarray, shares: np.ndarray, parents: np.ndarray, lengths: np.ndarray, own_branches: np.ndarray
) -> np.ndarray:
    """The odds of each state in a language that leaves the tree, as branch x position x own branch x state.

    Felsenstein's pruning, up and then down. `tips` is node x state; the root is node 0, and parents come first.
    """
    nodes, states = tips.shape
    below, sent = np.ones((nodes, len(RATES), states)), np.ones((nodes, len(RATES), states))
    for node in range(nodes - 1, 0, -1):
        for rate in range(len(RATES)):
            for state in range(states):
                below[node, rate, state] *= tips[node, state]
        _move(below[node], shares, lengths[node], sent[node])
        _combine(below[parents[node]], sent[node], divide=False)
    # From here on, `below` holds what the whole tree says of each node that has been passed.
    above, lower, upper = np.empty_like(sent[0]), np.empty_like(sent[0]), np.empty_like(sent[0])
    expected = np.zeros((nodes - 1, len(POSITIONS), len(own_branches), states))
    for node in range(1, nodes):
        _move(below[parents[node]], shares, 0.0, above)
        _combine(above, sent[node], divide=True)
        for position in range(len(POSITIONS)):
            _move(below[node], shares, POSITIONS[position] * lengths[node], lower)
            _move(above, shares, (1 - POSITIONS[position]) * lengths[node], upper)
            _combine(lower, upper, divide=False)
            for branch in range(len(own_branches)):
                _move(lower, shares, own_branches[branch], upper)
                for rate in range(len(RATES)):
                    for state in range(states):
                        expected[node - 1, position, branch, state] += upper[rate, state] * shares[state]
        _move(above, shares, lengths[node], upper)
        _combine(below[node], upper, divide=False)
    return expected


def _fits(evidence: Counted, tree: Tree) -> dict[str, _Fit]:
    ranks = dict(zip(evidence.languages, np.argsort(evidence.order).tolist(), strict=True))
    rows = {name: row for row, name in enumerate(evidence.languages)}
    nodes = sorted([tree.languages, *tree.lengths], key=lambda clade: (-len(clade), min(ranks[name] for name in clade)))
    parent_of = {child: parent for parent, children in tree.children().items() for child in children}
    numbers = {clade: number for number, clade in enumerate(nodes)}
    parents = np.array([numbers[parent_of.get(clade, clade)] for clade in nodes])
    scale = max(evidence.well_attested.distances.mean(), 0.01)
    lengths = np.array([max(tree.lengths.get(clade) or 0, SHORTEST_BRANCH * scale) for clade in nodes])
    tip_rows = [rows[min(clade)] for clade in nodes if len(clade) == 1]
    poor = [name for name in evidence.languages if name not in tree.languages]
    poor_rows, unit_ranks = [rows[name] for name in poor], np.argsort(evidence.unit_order)

    fits: dict[str, dict[int, np.ndarray]] = {name: defaultdict(float) for name in poor}  # type: ignore[arg-type]
    states = evidence.state_table
    by_character = np.split(states.has, np.searchsorted(states.character, np.arange(1, len(states.unit))), axis=1)
    for has, unit in zip(by_character, states.unit, strict=True):
        if not has[poor_rows].any():
            continue
        # One last state stands for all that no language has.
        share = 1 / evidence.possible_states(has.shape[1])
        shares = np.append(np.full(has.shape[1], share), max(0, 1 - share * has.shape[1]))
        seen = np.pad(has, [(0, 0), (0, 1)])
        tips = np.ones((len(nodes), len(shares)))
        tips[-len(tip_rows) :] = seen[tip_rows] | ~seen[tip_rows].any(axis=1, keepdims=True)
        expected = _expected_states(tips, shares, parents, lengths, OWN_BRANCHES * scale)
        for name, row in zip(poor, poor_rows, strict=True):
            if seen[row].any():
                fits[name][unit_ranks[unit]] += np.log(expected @ seen[row] / expected.sum(axis=-1)).astype(np.float32)

    found = {}
    for name, by_unit in fits.items():
        chances = _bagged(np.array([by_unit[unit] for unit in sorted(by_unit)]))
        by_branch = chances.sum(axis=(1, 2)).round(6)
        ranked = {nodes[1 + branch]: float(by_branch[branch]) for branch in np.argsort(-by_branch, kind="stable")}
        own_branch = np.exp(chances.sum(axis=(0, 1)) @ np.log(OWN_BRANCHES * scale))
        found[name] = _Fit(ranked, float(min(own_branch, scale)))
    return found


def _bagged(log_likelihoods: np.ndarray) -> np.ndarray:
    """The probability of each place, from unit x place, averaged over replicates that draw the units anew."""
    units = len(log_likelihoods)
    weights = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), REPLICATES)
    totals = weights @ log_likelihoods.reshape(units, -1)
    chances = np.exp(totals - totals.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return np.asarray(chances.mean(axis=0).reshape(log_likelihoods.shape[1:]))


def place(evidence: Counted, tree: Tree, trusted: bool) -> tuple[Tree, list[Placement]]:
    """The tree of all languages, and where each that `tree` lacks fits best. Support is 0 unless `tree` is `trusted`.

    A split's support is that in `tree`, times that for each added language's lying on its side of it.
    """
    fits = _fits(evidence, tree)
    branches = {name: fit.likeliest for name, fit in fits.items()}

    def held(clade: Clade) -> float:
        return tree.support.get(clade, 1.0) if trusted else 0.0

    languages = frozenset(evidence.languages)
    lengths: dict[Clade, float | None] = {frozenset([name]): fit.own_branch for name, fit in fits.items()}
    support = {}
    for clade, length in tree.lengths.items():
        lower = clade | {name for name, branch in branches.items() if branch < clade}
        upper = lower | {name for name, branch in branches.items() if branch == clade}
        for part in dict.fromkeys((lower, upper)):
            lengths[part] = length if lower == upper else (length or 0) / 2
            if split_of(part, languages):
                support[part] = held(clade) * prod(
                    sorted(fit.support(clade, name in part) for name, fit in fits.items())
                )

    placements = []
    for name, branch in branches.items():
        beside = min(branch, tree.languages - branch, key=len)
        placements.append(Placement(name, sorted(beside), held(branch) * fits[name].chances[branch]))
    return Tree(languages, lengths, support), placements
