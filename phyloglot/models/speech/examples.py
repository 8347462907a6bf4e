"""The windows that a classifier learns from and is tested on, and its scores on them."""

from typing import Any

import numpy as np

from phyloglot.analysis.scores import accuracy_interval, calibration_error, classification_scores
from phyloglot.formats.corpus import OTHER
from phyloglot.formats.tables import to_csv
from phyloglot.models.speech.head import Calibration, Verdicts
from phyloglot.models.speech.splits import Clip, split_units

ENOUGH_TO_CALIBRATE = 40  # windows


class Examples:
    """`given` clips have their language from the corpus. `sampled` ones are taken for `other`, and may not be.

    Only the `trusted` of those are learned from. All are tested, so the classifier has no say in its own test.
    """

    def __init__(self, given: list[Clip], sampled: list[Clip], trusted: np.ndarray) -> None:
        self.clips = given + sampled
        self.names = sorted({clip.language for clip in self.clips}, key=lambda name: (name == OTHER, name))
        self.labels = np.array([self.names.index(clip.language) for clip in self.clips])
        self.units, self.kinds = split_units(self.clips)
        self.learnable = np.concatenate([np.ones(len(given), bool), trusted])
        self._spoken = np.array([clip.language != OTHER for clip in self.clips])
        apart = self._spoken & [self.kinds[clip.language] == "speaker" for clip in self.clips]
        self.speakers = np.where(apart, np.unique(self.units, return_inverse=True)[1], -1)

    def calibration(self, cosines: np.ndarray, held_out: np.ndarray | bool = True) -> Calibration:
        """Fitted on new voices if there are enough. Known ones lie far nearer to their language."""
        voices = held_out & (self.speakers >= 0)
        enough = bool(voices.sum() >= min(ENOUGH_TO_CALIBRATE, (held_out & self._spoken).sum()))
        used = voices if enough else held_out & self._spoken
        return Calibration.fit(cosines[used], self.labels[used], enough)

    def accuracy(self, tested: np.ndarray, guesses: np.ndarray) -> float | None:
        hits = (guesses == self.labels[tested])[self._spoken[tested]]
        return float(hits.mean()) if len(hits) else None

    def scores(self, tested: np.ndarray, verdicts: Verdicts, seed: int) -> dict[str, Any]:
        """Windows of `other` count in its row and nowhere else, since some may be in a taught language."""
        truth, given, guesses = self.labels[tested], self._spoken[tested], verdicts.guesses
        scores = classification_scores(truth[given], guesses[given], self.names)
        if not given.all():
            whole = classification_scores(truth, guesses, self.names)
            scores["labels"][OTHER], scores["confusion"] = whole["labels"][OTHER], whole["confusion"]
        hits = (truth == guesses)[given]
        return scores | {
            "accuracy_interval": accuracy_interval(hits, [self.units[n] for n in tested[given]], seed),
            "calibration_error": calibration_error(verdicts.confidence[given], hits),
            "split_by": {name: kind for name, kind in self.kinds.items() if name != OTHER},
        }

    def predictions(self, tested: np.ndarray, verdicts: Verdicts) -> str:
        header = ["recording", "start", "language", "speaker", "predicted", "audio", "confidence", "known"]
        known = verdicts.evidence.max(axis=1) > 0
        rows = (
            (c.recording, c.start, c.language, c.speaker, guess, c.audio, round(sure, 4), sound and guess != OTHER)
            for c, guess, sure, sound in zip(
                (self.clips[number] for number in tested),
                (self.names[number] for number in verdicts.guesses),
                verdicts.confidence.tolist(),
                known.tolist(),
                strict=True,
            )
        )
        return to_csv(header, rows)
