"""Writes a first study file for whatever a folder holds."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath

from phyloglot.errors import InputError
from phyloglot.formats.common_voice import is_listing
from phyloglot.formats.features import read_features, read_groups
from phyloglot.formats.kinds import kind_of
from phyloglot.formats.sources import media_kind
from phyloglot.formats.study import XLSR_53
from phyloglot.storage import PRIVATE, Location, StrPath

EXAMPLES = {
    "languages": ("languages.csv", "Other spellings, codes, subgroups and coordinates."),
    "recordings": ("recordings/", "LANGUAGE/newscast.ts, LANGUAGE/SPEAKER/audio.wav, or a manifest."),
    "corpus": ("corpus/", "Instead of recordings: a folder from `phyloglot ingest`."),
    "wordlist": ("words.tsv", "CLDF, LingPy or a spreadsheet."),
    "reference_tree": ("glottolog.nwk", "A tree to compare the results with."),
}
SPEECH = f"""\
# With no settings, a head on frozen Whisper trains in minutes on a laptop. On GPUs, fine-tune XLSR-53:
# speech:
#   encoder: {XLSR_53}
#   fine_tune: {{epochs: 10, batch_size: 16}}
# Or follow the paper's recipe to the letter:
# speech: {{preset: paper}}"""
Found = dict[str, list[str]]  # the paths of each kind


def init(folder: StrPath) -> str:
    """Writes `study.yaml` into the folder, and returns its path. Further candidates are left as comments."""
    root = Location.of(folder)
    if (target := root / "study.yaml").is_file():
        raise InputError(f"{target}: exists already. Move it to get a new one.")
    found = _survey(root)
    parts = [
        f"# Next: phyloglot check study.yaml, then phyloglot run study.yaml -o results\ntitle: {_quoted(root.name)}"
    ]
    for setting, (example, meaning) in EXAMPLES.items():
        used = 0 if setting == "corpus" and found["recordings"] else 1
        given = [f"{'# ' * (n >= used)}{setting}: {_quoted(path)}" for n, path in enumerate(found[setting])]
        parts.append("\n".join([f"# {meaning}", *(given or [f"# {setting}: {example}"])]))
    parts.append(
        "\n".join(["# Tables with a language in each row and a feature in each column.", *_features(root, found)])
    )
    for profiles in {str(PurePosixPath(path).parent) for path in found["profile"][:1]} - {"."}:
        parts.append(f"# Orthography profiles.\ncognates: {{transcription: {_quoted(profiles)}}}")
    parts += [SPEECH, "# Languages to root the trees on.\n# analysis: {outgroup: [NAME]}"]
    if unused := found["table"] + found["groups"] + found["loose"]:
        parts.append(
            "\n".join(["# Not used, since their part is unclear:", *(f"#   {_quoted(n)}" for n in unused[:20])])
        )
    target.write("\n\n".join(parts) + "\n")
    return str(target)


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[^\W\d][\w ./-]*[\w/]", text) and text.lower() not in ("no", "yes", "on", "off", "null")
    return text if plain and text.lower() not in ("true", "false") else json.dumps(text, ensure_ascii=False)


def _features(root: Location, found: Found) -> list[str]:
    """A table gets the groups file that names most of its features and fewest others."""
    lines, taken, paired = [], {"speech", "lexicon"}, set()
    for path in found["features"]:
        file = PurePosixPath(path.removesuffix("/cldf"))
        name = re.sub(r"\W+", "-", file.stem if file.stem != "." else "features").strip("-") or "features"
        while name.lower() in taken:
            name += "-table"
        taken.add(name.lower())
        fits = {}
        with suppress(InputError):
            features = read_features(root / path).features
            for groups in found["groups"]:
                with suppress(InputError):
                    members, notes = read_groups(root / groups, features)
                    fits[groups] = len(set().union(*members.values())) / len(features), -len("".join(notes))
        source = _quoted(path)
        if fits and fits[best := max(fits, key=fits.__getitem__)][0] >= 0.5:
            source = f"{{table: {source}, groups: {_quoted(best)}}}"
            paired.add(best)
        lines.append(f"  {_quoted(name)}: {source}")
    found["groups"] = [path for path in found["groups"] if path not in paired]
    return ["features:", *lines] if lines else ["# features: {grammar: grambank.csv}"]


def _survey(root: Location) -> Found:
    found: Found = defaultdict(list)
    every = root.files()
    results = tuple({name.partition(PRIVATE)[0] for name in every if f"/{PRIVATE}/" in name})
    names = [name for name in every if not re.search(r"(^|/)(\.|~\$|__MACOSX)", name)]
    paths = list(map(PurePosixPath, names))
    found["corpus"] = [str(path.parent) for path in paths if path.name == "corpus.json"]
    releases = [f"{path.parent}/" for path in paths if is_listing(path.name)]
    whole = [
        *results,
        *releases,
        *(f"{own}/" for own in found["corpus"]),
        *["audio/", "anchors/"] * ("." in found["corpus"]),
    ]
    datasets = []
    for path in (path for path in paths if path.name.endswith("metadata.json") and not str(path).startswith(results)):
        if b"cldf.clld.org/v1.0/terms.rdf" in (described := (root / str(path)).read()):
            datasets.append(str(path))
            whole += [str(path.parent / own.decode()) for own in re.findall(rb'"url":\s*"([^"]+)"', described)]
            if path.parent.name == "cldf":  # with the raw material of a published dataset beside it
                whole += [f"{path.parent.parent / own}/" for own in ("raw", "etc")]
    for name in datasets:
        folder = str(PurePosixPath(name).parent)
        alone = folder != "." and sum(other.startswith(f"{folder}/") for other in datasets) == 1
        found[kind_of(root / name)].append(folder if alone else name)
    media = [PurePosixPath(release).parts for release in releases]
    for name in (name for name in names if not name.startswith(tuple(whole)) and name not in datasets):
        if name.endswith(".json"):
            continue
        if not media_kind(name):
            found[kind_of(root / name)].append(name)
        elif "/" in name:
            media.append(PurePosixPath(name).parts[:-1])
        else:
            found["loose"].append(name)
    if media := [parts for parts in media if parts[0].lower() == "recordings"] or media:
        # The languages' folders are the first level at which the paths differ.
        levels = list(zip(*media, strict=False))
        shared = next((n for n, level in enumerate(levels) if len(set(level)) > 1), len(levels) - 1)
        found["recordings"].append("/".join(media[0][:shared]) or ".")
    return found
