"""Writes a first study file for whatever a folder holds."""

import json
import mimetypes
import re
from contextlib import suppress
from pathlib import PurePosixPath

from phyloglot.errors import InputError
from phyloglot.formats import entries, sources
from phyloglot.formats.features import read_features
from phyloglot.formats.languages import NAME
from phyloglot.formats.study import XLSR_53
from phyloglot.formats.tables import read_table
from phyloglot.formats.trees import NEWICK_SUFFIXES
from phyloglot.storage import PRIVATE, Location, StrPath

TABLES = (".csv", ".tsv", ".xlsx", ".txt", ".qlc")
EXAMPLES = {
    "languages": ("languages.csv", "Other spellings, codes, subgroups and coordinates."),
    "recordings": ("recordings/", "LANGUAGE/newscast.ts, LANGUAGE/SPEAKER/audio.wav, or a manifest."),
    "wordlist": ("words.tsv", "CLDF, LingPy or a spreadsheet."),
    "reference_tree": ("glottolog.nwk", "A tree to compare the results with."),
}
SPEECH = f"""
# With no settings, a head on frozen Whisper trains in minutes on a laptop. On GPUs, fine-tune XLSR-53:
# speech:
#   encoder: {XLSR_53}
#   fine_tune: {{epochs: 10, batch_size: 16}}
# Or follow the paper's recipe to the letter:
# speech: {{preset: paper}}
"""


def init(folder: StrPath) -> str:
    """Writes `study.yaml` into the folder, and returns its path. Further candidates are left as comments."""
    root = Location.of(folder)
    if (target := root / "study.yaml").is_file():
        raise InputError(f"{target}: exists already. Move it to get a new one.")
    found = _survey(root)
    if found["corpus"] and not found["recordings"]:
        lines = ["# A folder from `phyloglot ingest`.", f"corpus: {_quoted(found['corpus'][0])}"]
    else:
        lines = []
    for setting, (example, meaning) in EXAMPLES.items():
        given = [f"{setting}: {_quoted(path)}" for path in found[setting]]
        lines += [
            f"# {meaning}",
            *given[:1],
            *(f"# {line}" for line in given[1:] or [f"{setting}: {example}"][len(given) :]),
        ]
    lines.append("# Tables with a language in each row and a feature in each column.")
    lines.append("features:" if found["features"] else "# features: {grammar: grambank.csv}")
    for path in found["features"]:
        name = re.sub(r"\W+", "-", str(PurePosixPath(path).with_suffix(""))).strip("-")
        lines.append(f"  {_quoted(name + '-table' * (name.lower() in ('speech', 'lexicon')))}: {_quoted(path)}")
    target.write("\n".join(lines) + "\n" + SPEECH)
    return str(target)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _survey(root: Location) -> dict[str, list[str]]:
    """The paths that could serve each setting."""
    found: dict[str, list[str]] = {setting: [] for setting in (*EXAMPLES, "corpus", "features")}
    names = root.files()
    found["corpus"] = [name.removesuffix("corpus.json") or "." for name in names if name.endswith("corpus.json")]
    found["wordlist"] = [name for name in names if name.endswith("metadata.json")]
    whole = [name.rpartition("/")[0] + "/" for name in (*found["wordlist"], *found["corpus"])]
    whole += ["audio/", "anchors/"] * ("." in found["corpus"])
    whole += [name.partition(PRIVATE)[0] for name in names if f"/{PRIVATE}/" in name]
    media = []
    for path in (PurePosixPath(name) for name in names if not name.startswith((".", *whole))):
        if path.suffix.lower() in NEWICK_SUFFIXES:
            found["reference_tree"].append(str(path))
        elif path.suffix.lower() in TABLES and (setting := _kind_of_table(root / str(path))):
            found[setting].append(str(path))
        elif path.suffix == ".ts" or (mimetypes.guess_type(path.name)[0] or "").startswith(("audio", "video")):
            media.append(path.parts[:-1])
    if media := [parts for parts in media if parts]:
        # The languages' folders are the first level at which the paths differ.
        levels = list(zip(*media, strict=False))
        shared = next((n for n, level in enumerate(levels) if len(set(level)) > 1), len(levels) - 1)
        found["recordings"].append("/".join(media[0][:shared]) or ".")
    return found


def _kind_of_table(file: Location) -> str | None:
    for setting, columns in (
        ("recordings", sources.REQUIRED),
        ("wordlist", entries.REQUIRED),
        ("wordlist", entries.CONCEPT),
    ):
        with suppress(InputError):
            read_table(file, columns)
            return setting
    with suppress(InputError):
        if len(read_features(file, []).features) > 5:
            return "features"
    with suppress(InputError):
        read_table(file, NAME)
        return "languages"
    return None
