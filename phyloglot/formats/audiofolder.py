"""Exports a corpus's speech in the Hugging Face `audiofolder` layout."""

import csv
import io
from itertools import groupby

import soundfile

from phyloglot.formats.corpus import SAMPLE_RATE, Corpus, read_windows
from phyloglot.storage import Output

WINDOWS_AT_ONCE = 200


def export_clips(corpus: Corpus, output: Output) -> int:
    """Writes a clip for each window that counts, and returns how many there are."""
    audio = {recording.recording: recording.audio for recording in corpus.recordings}
    metadata = io.StringIO()
    # The file is for a program, so its text is not escaped as it would be for a spreadsheet.
    rows = csv.writer(metadata, lineterminator="\n")
    rows.writerow(["file_name", "language", "speaker", "recording", "start", "end"])
    counted = [window for window in corpus.windows if window.anchor]
    for recording, grouped in groupby(counted, lambda window: window.recording):
        windows, digest = list(grouped), audio[recording].split("/")[1]
        for first in range(0, len(windows), WINDOWS_AT_ONCE):
            part, clips = windows[first : first + WINDOWS_AT_ONCE], {}
            for w, samples in zip(
                part, read_windows(corpus.folder / audio[recording], [w.start for w in part]), strict=True
            ):
                soundfile.write(flac := io.BytesIO(), (samples * 2**15).astype("int16"), SAMPLE_RATE, format="FLAC")
                # A language or file called "test" in the path would make the clips a test split.
                clips[name := f"clips/{digest}/{w.start:06}.flac"] = flac.getvalue()
                rows.writerow([name, w.language, w.speaker, recording, w.start, w.end])
            output.write_all(clips)
    output.write("metadata.csv", metadata.getvalue())
    return len(counted)
