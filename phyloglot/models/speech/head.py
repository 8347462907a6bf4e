"""The classifier's head: shrinkage discriminant analysis, scored by cosine, and calibrated on held-out speakers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

SHRINKAGE = 0.4  # of the covariance towards its diagonal
REFUSED = 0.05  # of held-out windows in the model's own languages lie below the floor
HIGHEST_FLOOR = 0.8  # of their median, since very uniform test windows would leave no room for any others
NEW_VOICE = 0.45  # of a known voice's floor, which would refuse most windows of any other speaker


@dataclass(frozen=True)
class Moments:
    """Sums over windows. Those of several folds add up, so a head for any of them needs no new pass."""

    counts: np.ndarray
    sums: np.ndarray
    products: np.ndarray

    @staticmethod
    def of(vectors: np.ndarray, labels: np.ndarray, classes: int) -> "Moments":
        members, exact = np.eye(classes)[labels], vectors.astype(float)
        return Moments(members.sum(axis=0), members.T @ exact, exact.T @ exact)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.counts + other.counts, self.sums + other.sums, self.products + other.products)


@dataclass(frozen=True)
class Head:
    weight: np.ndarray  # class x dimension
    bias: np.ndarray
    centre: np.ndarray
    root: np.ndarray  # the Cholesky factor of the covariance within classes

    @staticmethod
    def fit(moments: Moments) -> "Head":
        counts = moments.counts
        means = moments.sums / np.maximum(counts, 1)[:, None]
        within = (moments.products - moments.sums.T @ means) / max(counts.sum(), 1)
        root = cholesky((1 - SHRINKAGE) * within + np.diag(SHRINKAGE * within.diagonal().clip(0) + 1e-8), lower=True)
        centre = means.sum(axis=0) / max(np.count_nonzero(counts), 1)
        directions = solve_triangular(root, (means - centre).T, lower=True)
        directions /= np.linalg.norm(directions, axis=0) + 1e-12
        weight = solve_triangular(root, directions, lower=True, trans="T").T
        return Head(weight, np.where(counts > 0, -weight @ centre, -np.inf), centre, root)

    def guesses(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray((vectors @ self.weight.T + self.bias).argmax(axis=1))

    def lengths(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.norm(solve_triangular(self.root, (vectors - self.centre).T, lower=True), axis=0))

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """To each class, in all dimensions: what no class explains, such as music, lowers them all."""
        return np.asarray((vectors @ self.weight.T + self.bias) / (self.lengths(vectors)[:, None] + 1e-12))


@dataclass(frozen=True)
class Verdicts:
    guesses: np.ndarray
    confidence: np.ndarray  # that the guess is right, if the window is in one of the model's classes
    evidence: np.ndarray  # window x class: how far above the floor, in standard deviations of true windows


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # turns cosines into log-odds
    floor: float
    spread: float
    on_new_voices: bool  # else it was fitted on other recordings of known ones

    @staticmethod
    def fit(cosines: np.ndarray, labels: np.ndarray, on_new_voices: bool) -> "Calibration":
        """From windows that the head did not learn from."""
        cosines = np.where(np.isfinite(cosines), cosines, -1)
        # Platt's targets: a sample with no errors must not give certainty.
        doubt = 1 / (len(labels) + 2)
        targets = np.eye(cosines.shape[1])[labels] * (1 - doubt) + doubt / cosines.shape[1]

        def loss(log_sharpness: float) -> float:
            return float(-(targets * log_softmax(np.exp(log_sharpness) * cosines, axis=1)).sum())

        best = cosines.max(axis=1)
        sharpness = np.exp(minimize_scalar(loss, bounds=(-3, 8), method="bounded").x)
        floor = min(np.quantile(best, REFUSED), HIGHEST_FLOOR * np.median(best)) * (1 if on_new_voices else NEW_VOICE)
        return Calibration(float(sharpness), float(floor), max(float(best.std()), 0.02), on_new_voices)

    def judge(self, cosines: np.ndarray) -> Verdicts:
        confidence = softmax(self.sharpness * cosines, axis=1).max(axis=1)
        return Verdicts(cosines.argmax(axis=1), confidence, (cosines - self.floor) / self.spread)
