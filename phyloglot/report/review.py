"""The page on which a person checks a corpus."""

import re
from collections import defaultdict
from itertools import groupby
from typing import Any

from phyloglot.formats.corpus import WINDOW_SECONDS, Corpus, Recording, Window
from phyloglot.formats.tables import to_csv
from phyloglot.report.templating import render


def _state(window: Window) -> str:
    if window.anchor:
        return "speech"
    return "silent" if not window.sound else "face" if window.face else "other"


def _entry(corpus: Corpus, recording: Recording, windows: list[Window]) -> dict[str, Any]:
    files = (corpus.folder / recording.pictures).files() if recording.pictures else []
    stills = {
        int(found[1]) * WINDOW_SECONDS: name for name in files if (found := re.fullmatch(r"window-(\d+)\.jpg", name))
    }
    shown = [window for window in windows if window.start in stills] or [w for w in windows if w.anchor][:1]
    runs = [(state, list(run)) for state, run in groupby(windows, _state)]
    samples = [
        {
            "window": window,
            "still": stills.get(window.start),
            "doubt": "" if window.corrected else window.doubt,
            "row": to_csv([], [(window.recording, window.start, window.end, not window.anchor, "", "")]).strip(),
        }
        for window in sorted(shown, key=lambda w: (not w.doubt or w.corrected, not w.anchor, w.start))
    ]
    doubtful = [window for window in windows if window.doubt and not window.corrected]
    return {
        "recording": recording,
        "timeline": [(state, run[0].start, run[-1].end) for state, run in runs],
        "anchors": list(filter(None, recording.anchors.split("|"))),
        "minutes": sum(window.anchor for window in windows) * WINDOW_SECONDS / 60,
        "samples": samples,
        "doubtful": len(doubtful),
        # A wrong window that counts does more harm than a right one that does not.
        "rank": (not recording.message, -sum(w.anchor for w in doubtful), -len(doubtful), not recording.pictures),
    }


def render_review(corpus: Corpus) -> str:
    windows = defaultdict(list)
    for window in corpus.windows:
        windows[window.recording].append(window)
    entries = [_entry(corpus, recording, windows[recording.recording]) for recording in corpus.recordings]
    return render("review.html", summary=corpus.summary(), entries=sorted(entries, key=lambda entry: entry["rank"]))
