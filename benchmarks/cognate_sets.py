"""B-Cubed F of the default model's cognate sets. Each threshold comes from the training lists.

python benchmarks/cognate_sets.py six [ABLATION ...]   trained on the protocol's six lists
python benchmarks/cognate_sets.py half [SPLITS]        with half of each test list's concepts added
python benchmarks/cognate_sets.py families [FAMILY ...]  the shipped recipe, without one family at a time
python benchmarks/cognate_sets.py lexstat [FAMILY ...]   LingPy's LexStat-Infomap; needs lingpy and igraph
python benchmarks/cognate_sets.py ship                 rebuilds the shipped model
python benchmarks/cognate_sets.py shipped              scores it on the test lists, which it has seen
"""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from cognate_lists import LISTS, Alone, read, scores, trained

from phyloglot.analysis.scores import b_cubed
from phyloglot.formats.models import SHIPPED
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.comparison import Comparison
from phyloglot.models.cognates.course import Course
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.detector import read_detector
from phyloglot.models.cognates.features import FEATURES

TRAINING, TESTS = (sorted((LISTS / "benchmark" / part).iterdir()) for part in ("train", "test"))
SHIPPED_LISTS = [
    *TRAINING,
    *TESTS,
    LISTS / "rama2016" / "Mayan.tsv",
    *(path for path in sorted((LISTS / "cldf").iterdir()) if path.name != "abvd-formosan"),
]
SHIPPED_EPOCHS = 20
GENERAL = [
    0,
    1,
    2,
    17,
    25,
    *range(32, 40),
    *range(41, FEATURES),
]  # use no correspondences from the list
RELATED = {
    **dict.fromkeys(("Bai", "Chinese", "Tujia"), "SinoTibetan"),
    **{"Romance": "IndoEuropean", "ObUgrian": "Uralic", "Bahnaric": "AustroAsiatic", "abvd": "Austronesian"},
}


def name(path):
    return path.stem.split("-")[0].split("_")[-1]


def family(path):
    return RELATED.get(name(path), name(path))


def report(label, results):
    cells = ", ".join(f"{own} {score:.3f}" for own, score in results)
    print(f"{label}: mean {np.mean([score for _, score in results]):.4f} ({cells})", flush=True)


def ablated(ablation):
    design = replace(Design(), **{"with-siamese": {"filters": 8}, "no-context": {"rounds": 0}}.get(ablation, {}))
    if ablation == "no-correspondences":
        measured = Comparison.features
        Comparison.features = lambda *given: measured(*given) * np.isin(range(FEATURES), GENERAL).astype(np.float32)
    detector = trained(list(map(read, TRAINING)), design)
    report(
        f"{ablation}, threshold {detector.threshold}",
        [(name(p), scores(detector, read(p))["b_cubed"]["f"]) for p in TESTS],
    )


def with_half(split):
    with (LISTS / "benchmark" / "extra_training_concepts.tsv").open(encoding="utf-8") as file:
        rows = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if (row["proportion"], row["split"]) == ("50", str(split))
        ]
    lists = {path: read(path) for path in TESTS}
    given = {path: {row["concept"] for row in rows if row["dataset"] == path.stem} for path in TESTS}
    detector = trained([*map(read, TRAINING), *(lists[path].coded_only_in(given[path]) for path in TESTS)], Design())
    rest = {path: set(lists[path].by_concept()) - given[path] for path in TESTS}
    found = [(name(p), scores(detector, lists[p], rest[p], given[p])["b_cubed"]["f"]) for p in TESTS]
    report(f"split {split}, threshold {detector.threshold}", found)


def without(left_out):
    detector = trained([read(p) for p in SHIPPED_LISTS if family(p) != left_out], Design(), epochs=SHIPPED_EPOCHS)
    return [(name(p), scores(detector, read(p))["b_cubed"]["f"]) for p in scored_lists([left_out])]


def scored_lists(families):
    return [path for path in SHIPPED_LISTS if path not in TRAINING and family(path) in families]


def lexstat(path):
    """With the settings of List, Greenhill and Gray (2017)."""
    import logging

    from lingpy import LexStat

    logging.disable(logging.INFO)
    words = [word for word in read(path).words if len(word.sounds)]
    rows = {n: [w.language, w.concept, "".join(w.segments), list(w.segments)] for n, w in enumerate(words, 1)}
    found = LexStat({0: ["doculect", "concept", "ipa", "tokens"]} | rows, check=False)
    found.get_scorer(runs=1000)
    found.cluster(method="lexstat", threshold=0.55, cluster_method="infomap", ref="found")
    coded = [(n, word) for n, word in enumerate(words, 1) if word.sets]
    return name(path), b_cubed([(w.concept, w.sets[0]) for _, w in coded], [found[n, "found"] for n, _ in coded])["f"]


def ship():
    lists = [concepts_of(read(path)) for path in SHIPPED_LISTS]
    Course(lists, Design(), SHIPPED_EPOCHS, seed=0, pretrained=False).fit_into(SHIPPED, Alone())
    metrics = (SHIPPED / "metrics.json").read_json()
    del metrics["split"]
    (SHIPPED / "metrics.json").write_json(metrics)


def shipped():
    detector = read_detector(SHIPPED)
    report("shipped", [(name(path), scores(detector, read(path))["b_cubed"]["f"]) for path in TESTS])


def main(task, *given):
    families = given or sorted({family(path) for path in SHIPPED_LISTS if path not in TRAINING})
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        if task == "six":
            list(pool.map(ablated, given or ["default"]))
        elif task == "half":
            list(pool.map(with_half, range(int(given[0]) if given else 5)))
        elif task == "families":
            report(task, [score for own in pool.map(without, families) for score in own])
        elif task == "lexstat":
            report(task, list(pool.map(lexstat, scored_lists(families))))
        else:
            {"ship": ship, "shipped": shipped}[task]()


if __name__ == "__main__":
    main(*sys.argv[1:])
