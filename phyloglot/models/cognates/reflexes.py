"""The case for each cognate set: its alignment, and the sound correspondences that recur."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.formats.exported_sets import columns_of, sounds_of
from phyloglot.formats.sounds import ALPHABET, Segments
from phyloglot.formats.wordlists import Word
from phyloglot.models.cognates.alignment import GAP, SYMBOLS

MARK = SYMBOLS  # a segment with no sound class, such as a tone
REGULAR = 3  # sets in which a correspondence must recur
RELATIVES = 15  # of each language, with which its correspondences are listed
EXAMPLES = 3
Aligned = list[tuple[Word, Segments]]  # a set's words, with "-" for gaps
_NUMBERS = {sound: number for number, sound in enumerate(ALPHABET)} | {"": MARK}


def aligned(sets: list[list[Word]], scores: np.ndarray) -> list[Aligned]:
    """Adds a set's words to a growing profile, those of the commonest length first. Edited alignments stay."""
    table = np.pad(scores, (0, 1), constant_values=-20.0)
    table[MARK, MARK], table[MARK, GAP], table[GAP, MARK], table[GAP, GAP] = 1, -0.5, -0.5, 0
    found = []
    for members in sets:
        if len(members) == 1 and not members[0].alignment:
            found.append([(members[0], members[0].segments)])
            continue
        usual = sorted(len(word.classes) for word in members)[len(members) // 2]
        words = sorted(members, key=lambda word: (not _is_edited(word), abs(len(word.classes) - usual)))
        symbols = np.array([_NUMBERS[classes[:1]] for word in words for classes in word.classes])
        lengths = np.array([len(word.classes) for word in words])
        places = _profile(symbols, lengths, table, _edited_cells(words)).tolist()
        padded = ((*word.segments, "-") for word in words)
        found.append([(word, tuple(own[n] for n in row)) for word, own, row in zip(words, padded, places, strict=True)])
    return found


def _is_edited(word: Word) -> bool:
    return bool(word.alignment) and len(sounds_of(word.alignment)) == len(word.segments)


def _edited_cells(words: list[Word]) -> np.ndarray:
    """Edited word x column: whether it has a sound there. Short rows end in gaps."""
    rows = [columns_of(word.alignment) for word in words if _is_edited(word)]
    cells = np.zeros((len(rows), max(map(len, rows), default=0)), bool)
    for number, row in enumerate(rows):
        cells[number, : len(row)] = [segment != "-" for segment in row]
    return cells


@compiled
def _profile(symbols: np.ndarray, lengths: np.ndarray, table: np.ndarray, edited: np.ndarray) -> np.ndarray:
    """Word x column: the number of the word's segment there, or -1. The first words have their `edited` cells."""
    width = edited.shape[1]
    most = lengths.sum() + width
    merit = np.zeros((most, len(table)))  # of each symbol in a column, summed over the words in it so far
    order = np.arange(most)
    held = np.zeros(most, np.int64)  # the column of each segment
    first = 0
    for word in range(len(edited)):
        for column in range(width):
            if edited[word, column]:
                merit[column] += table[symbols[first]]
                held[first] = column
                first += 1
            else:
                merit[column] += table[GAP]
    for word in range(len(edited), len(lengths)):
        own, share = symbols[first : first + lengths[word]], 1 / max(word, 1)
        totals, steps = np.zeros((width + 1, len(own) + 1)), np.zeros((width + 1, len(own) + 1), np.int8)
        for i in range(width + 1):
            for j in range(len(own) + 1):
                paired = totals[i - 1, j - 1] + merit[order[i - 1], own[j - 1]] * share if i and j else -np.inf
                skipped = totals[i - 1, j] + merit[order[i - 1], GAP] * share if i else -np.inf
                added = totals[i, j - 1] + table[GAP, own[j - 1]] if j else -np.inf
                if i or j:
                    totals[i, j] = max(paired, skipped, added)
                    steps[i, j] = 0 if paired == totals[i, j] else 1 if skipped == totals[i, j] else 2
        i, j, backwards = width, len(own), [0][:0]
        while i or j:
            step = steps[i, j]
            column, symbol = order[i - 1] if step < 2 else width, own[j - 1] if step != 1 else GAP
            for other in range(len(table)):
                merit[column, other] += table[symbol, other] + (word * table[GAP, other] if step == 2 else 0)
            if step != 1:
                held[first + j - 1] = column
            backwards.append(column)
            i, j, width = i - (step < 2), j - (step != 1), width + (step == 2)
        for place in range(width):
            order[place] = backwards[width - 1 - place]
        first += len(own)
    places, rank, first = np.full((len(lengths), width), -1), np.zeros(width, np.int64), 0
    for place in range(width):
        rank[order[place]] = place
    for word in range(len(lengths)):
        for segment in range(lengths[word]):
            places[word, rank[held[first + segment]]] = segment
        first += lengths[word]
    return places


def correspondences(sets: list[Aligned], languages: list[str], distances: np.ndarray) -> Iterator[tuple[object, ...]]:
    """Two languages, a sound of each, the sets that show it, its share of the first sound's reflexes, and examples."""
    rows = {language: row for row, language in enumerate(languages)}
    sounds: dict[str, int] = defaultdict(lambda: len(sounds) + 1, {"-": 1})
    shown = [{word.language: (word, row) for word, row in reversed(own)} for own in sets if len(own) > 1]
    widths = [len(next(iter(own.values()))[1]) for own in shown]
    grid, first = np.zeros((len(languages), sum(widths)), np.int32), 0
    for own, width in zip(shown, widths, strict=True):
        grid[[rows[name] for name in own], first : first + width] = [
            [sounds[s] for s in row] for _, row in own.values()
        ]
        first += width
    names, owner = ["", *sounds], np.repeat(np.arange(len(shown)), widths)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : RELATIVES + 1].tolist()
    for a, b in sorted({(min(a, b), max(a, b)) for a, own in enumerate(nearest) for b in own if a != b}):
        columns = np.flatnonzero((grid[a] > 0) & (grid[b] > 0) & (grid[a] + grid[b] > 2))
        kinds, where = np.divmod(
            np.unique((grid[a, columns] * len(names) + grid[b, columns]).astype(int) * len(shown) + owner[columns]),
            len(shown) or 1,
        )
        found, starts, counts = np.unique(kinds, return_index=True, return_counts=True)
        totals, one, other, listed = (
            np.bincount(found // len(names), counts).tolist(),
            languages[a],
            languages[b],
            where.tolist(),
        )
        regular = np.column_stack([found // len(names), found % len(names), starts, counts])[counts >= REGULAR]
        for x, y, start, count in regular[np.argsort(-regular[:, 3], kind="stable")].tolist():
            words = ((shown[n][one][0], shown[n][other][0]) for n in listed[start : start + EXAMPLES])
            examples = "; ".join(f"{v.concept}: {v.form} ~ {w.form}" for v, w in words)
            yield one, other, names[x], names[y], count, round(count / totals[x], 2), examples
