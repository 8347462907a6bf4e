"""Tables 3, 4 and 5 of Rama (2016), beside the published figures.

    python benchmarks/cognate_paper.py [--seeds 3] [--systems char joint ...] [--published]

Each cell is accuracy / weighted F / the cognate class's F, then the paper's accuracy / F. `--published` trains the CNNs
with Adadelta on 128 pairs a step, which takes some ten times as long.
"""

import argparse
import csv
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from cognate_lists import LISTS, read, scores, trained

from phyloglot.formats.tables import to_csv
from phyloglot.models.cognates.design import default_design
from phyloglot.models.cognates.pairs import judged_pairs, judgements

FAMILIES = {"ielex": "IELex-2016.tsv.asjp", "abvd": "abvd2-part2.tsv.asjp", "mayan": "Mayan.tsv"}
TABLE_3 = {
    "ielex": [162818, 62120, 80537, 21283],
    "abvd": [244978, 125018, 113287, 42658],
    "mayan": [17740, 10482, 8047, 4297],
}
PUBLISHED = {
    "train": {
        "svm": ["78.9/80.1", "76.5/77.1", "81.0/81.3"],
        "phonetic": ["86.6/85.8", "79.2/77.6", "85.6/85.4"],
        "phonetic+langs": ["86.4/86.1", "79.8/78.3", "86.2/86.2"],
        "char": ["85.1/84.6", "80.1/79.1", "86.4/86.3"],
        "char+langs": ["86.0/85.7", "80.9/80.3", "87.5/87.5"],
    },
    "train20": {
        "svm": ["81.1/81.8", "77.7/77.9", "80.0/80.5"],
        "phonetic": ["84.0/83.0", "75.9/73.6", "84.6/84.6"],
        "phonetic+langs": ["83.8/83.0", "75.8/73.1", "84.3/84.1"],
        "char": ["81.6/79.6", "76.7/74.3", "85.6/85.6"],
        "char+langs": ["82.6/80.9", "77.8/76.0", "81.4/81.2"],
    },
}
ABLATIONS = {"joint-with-siamese": {"filters": 8}, "joint-no-context": {"rounds": 0}}


def table(name):
    with (LISTS / "rama2016" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def as_published(family):
    """By the paper's rules: a cell's first form alone, and labels compared as strings."""
    rows, labels = table(FAMILIES[family]), {}
    cleaned = [
        (
            row["language"],
            row["global_id"],
            re.sub(r'[%~*$" ]', "", row["transcription"].split(",")[0]),
            labels.setdefault(re.sub("[?-]", "", row["cognate_class"]), len(labels) + 1),
        )
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "list.csv")).write_text(to_csv(["language", "concept", "form", "cogid"], cleaned))
        return read(path)


def concepts(family, part):
    return {row["global_id"] for row in table(f"{family}.{part}.txt")}


def pair_counts(family):
    counts, by_concept = [], as_published(family).by_concept()
    for part in ("train", "test"):
        own = [by_concept[name] for name in concepts(family, part)]
        counts += np.bincount(np.concatenate([judgements(c)[judged_pairs(c)] for c in own]).astype(int)).tolist()
    return counts


def run(job):
    part, system, family, seed, published = job
    design = replace(default_design(system.partition("-")[0], published), **ABLATIONS.get(system, {}))
    detector = trained([as_published(family).coded_only_in(concepts(family, part))], design, seed)
    found = scores(detector, as_published(family), concepts(family, "test"))
    return [100 * own for own in (found["accuracy"], found["weighted_f1"], found["labels"]["cognate"]["f1"])]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--systems", nargs="+", default=[*PUBLISHED["train"], "joint"], help=f"also {list(ABLATIONS)}")
    parser.add_argument("--parts", nargs="+", default=list(PUBLISHED))
    parser.add_argument("--published", action="store_true")
    parser.add_argument("--cores", type=int)
    options = parser.parse_args()
    print("Table 3: unrelated and cognate pairs in training, then in testing")
    for family, counts in TABLE_3.items():
        print(f"{family:16} {pair_counts(family)}   paper {counts}")
    with ProcessPoolExecutor(options.cores) as pool:
        jobs = product(options.parts, options.systems, FAMILIES, range(options.seeds), [options.published])
        results = pool.map(run, jobs)
        for part in options.parts:
            print(f"\nTable {4 if part == 'train' else 5}: {', '.join(FAMILIES)}; mean of {options.seeds} seeds")
            for system in options.systems:
                cells = []
                for paper in PUBLISHED[part].get(system, "---"):
                    seeds = np.array([next(results) for _ in range(options.seeds)])
                    cells.append("{:.1f}/{:.1f}/{:.1f} ".format(*seeds.mean(0)) + f"±{seeds[:, 0].std():.1f} ({paper})")
                print(f"{system:16}", "   ".join(cells), flush=True)


if __name__ == "__main__":
    main()
