"""Scores of classifiers and of cognate sets."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np


def _ratio(part: Any, whole: Any) -> np.ndarray:
    return np.asarray(part / np.maximum(whole, 1e-12))


def classification_scores(truth: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """Accuracy, each label's precision, recall and F1, and the confusion matrix with the truth in rows."""
    confusion = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(confusion, (truth, predicted), 1)
    hits, sizes, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    columns = {
        "precision": _ratio(hits, claimed),
        "recall": _ratio(hits, sizes),
        "f1": _ratio(2 * hits, sizes + claimed),
    }
    return {
        "n": len(truth),
        "accuracy": float(hits.sum() / len(truth)),
        "majority_accuracy": float(sizes.max() / len(truth)),
        "weighted_f1": float(columns["f1"] @ sizes / len(truth)),
        "labels": {
            label: {name: float(column[i]) for name, column in columns.items()} | {"n": int(sizes[i])}
            for i, label in enumerate(labels)
        },
        "confusion": confusion.tolist(),
    }


def accuracy_interval(hits: np.ndarray, units: Sequence[str], seed: int, replicates: int = 2000) -> list[float]:
    """A 95% interval that resamples whole units, since one voice's windows succeed and fail together."""
    _, unit = np.unique(np.asarray(units), return_inverse=True)
    sizes, right = np.bincount(unit), np.bincount(unit, hits)
    by_content = np.lexsort((right, sizes))  # so that no draw follows a speaker's name
    sizes, right = sizes[by_content], right[by_content]
    weights = np.random.default_rng(seed).multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), replicates)
    low, high = np.quantile(weights @ right / (weights @ sizes), [0.025, 0.975])
    # A few voices may all succeed, or all fail, by luck. This share of voices could do otherwise and not be met.
    unmet, accuracy = 1 - 0.025 ** (1 / len(sizes)), right.sum() / sizes.sum()
    return [float(min(low, accuracy * (1 - unmet))), float(max(high, accuracy + (1 - accuracy) * unmet))]


def calibration_error(confidence: np.ndarray, hits: np.ndarray) -> float:
    """How far confidence lies from the share that is right, on average over ten bands of confidence."""
    bands = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bands, confidence - hits)).sum() / len(hits))


def b_cubed(truth: Sequence[Hashable], found: Sequence[Hashable]) -> dict[str, float]:
    """B-Cubed precision, recall and F over all items (Bagga and Baldwin 1998)."""
    both, true_sizes, found_sizes = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(n * n / found_sizes[label] for (_, label), n in both.items()) / len(truth)
    recall = sum(n * n / true_sizes[label] for (label, _), n in both.items()) / len(truth)
    return {"precision": precision, "recall": recall, "f": 2 * precision * recall / (precision + recall)}
