"""The `other` class: windows of newscasts without the anchor, cleaned of the narration among them."""

from collections import Counter, defaultdict

import numpy as np

from phyloglot.formats.corpus import OTHER, Corpus
from phyloglot.models.speech.head import Verdicts
from phyloglot.models.speech.splits import Clip
from phyloglot.storage import key_of

FEWEST_OTHERS = 20
VOICE_LAYER = 2
LENIENCE = 1.0  # how far below the floor a window may lie and still be taken for its recording's language


def sample_others(corpus: Corpus, clips: list[Clip], how: str, seed: int) -> list[Clip]:
    """As many windows as the average language has, or twice that before cleaning. None if the corpus has its own."""
    sizes = Counter(clip.language for clip in clips)
    if how == "none" or OTHER in sizes:
        return []
    audio = {recording.recording: recording.audio for recording in corpus.recordings}
    rest = [
        Clip(w.recording, audio[w.recording], w.start, OTHER, "")
        for w in corpus.windows
        if w.sound and not w.anchor and not (w.face and how == "cleaned")
    ]
    # A window's lot does not depend on the others, so adding a recording changes little of the sample.
    drawn = sorted(rest, key=lambda clip: key_of(seed, clip.audio, clip.start))
    drawn = drawn[: len(clips) // len(sizes) * (2 if how == "cleaned" else 1)]
    return sorted(drawn, key=lambda clip: (clip.audio, clip.start)) if len(drawn) >= FEWEST_OTHERS else []


def in_anchors_voice(clips: list[Clip], sampled: list[Clip], known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Whether each sampled window lies as near an anchor of its recording as that anchor's own windows do."""
    members = defaultdict(list)
    for number, clip in enumerate(clips):
        members[clip.audio, clip.speaker].append(number)
    means = {voice: known[own].mean(axis=0) for voice, own in members.items()}
    # Each window against the mean of the others.
    offsets = [
        (known[own] - means[voice]) * len(own) / (len(own) - 1) for voice, own in members.items() if len(own) > 1
    ]
    if not offsets:
        return np.zeros(len(sampled), bool)
    scale = np.concatenate(offsets).std(axis=0) + 1e-9
    reach = np.quantile(np.linalg.norm(np.concatenate(offsets) / scale, axis=1), 0.98)
    anchors = defaultdict(list)
    for (audio, _), mean in means.items():
        anchors[audio].append(mean)
    return np.array(
        [
            any(np.linalg.norm((vector - mean) / scale) <= reach for mean in anchors[clip.audio])
            for clip, vector in zip(sampled, asked, strict=True)
        ]
    )


def sounds_taught(verdicts: Verdicts, expected: np.ndarray) -> np.ndarray:
    """Whether a window is in any taught language, or may be in the `expected` one of its recording."""
    return np.asarray(verdicts.evidence.max(axis=1) > np.where(verdicts.guesses == expected, -LENIENCE, 0))
