"""Decides who the anchors are, and in which windows one of them reads a headline."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz

from phyloglot.formats.corpus import WINDOW_SECONDS
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.watching import Sample, same_scene

HAN = "\u3400-\u9fff"
_TITLE = r"(?:新聞|族語)?(?:主播|主持人)|\b(?:news ?)?(?:anchor|presenter|reader|host)\b"
ANCHOR_TITLE = re.compile(rf"^\W*(?:{_TITLE})|(?:{_TITLE})\W*$", re.IGNORECASE)  # inside a line it is just a word
OTHER_TITLE = re.compile(r"記者|记者|來賓|\b(reporter|correspondent|guest)\b", re.IGNORECASE)
SHORTEST_HEADLINE = 12  # in Latin letters; a Chinese character counts for two
FIXTURE = 0.9  # text in this share of the samples is part of the programme's frame
OPENING_SECONDS = 20


@dataclass(frozen=True)
class Anchor:
    name: str
    introduced: Sample  # a sample with the name card

    def appears(self, sample: Sample) -> bool:
        """Needs the studio as well as the face, since the face alone can be mistaken."""
        face = self.introduced.face
        return bool(face and sample.face and face.matches(sample.face)) and same_scene(
            self.introduced.scene, sample.scene
        )


@dataclass(frozen=True)
class Sighting:
    anchor: int | None  # which anchor is on screen for the whole window
    headline: str  # empty unless one is on screen for most of it


def decide(samples: list[Sample], windows: int) -> tuple[list[Anchor], list[Sighting]]:
    fixtures = _fixtures(samples)
    captions = [[line for line in sample.lines if not _among(line.text, fixtures)] for sample in samples]
    anchors = _anchors(samples, captions)
    headlines = _headlines(samples, captions, anchors)
    inside = defaultdict(list)
    for sample, headline in zip(samples, headlines, strict=True):
        inside[int(sample.time // WINDOW_SECONDS)].append((sample, headline))
    sightings = []
    for seen in (inside[window] for window in range(windows)):
        present = (i for i, anchor in enumerate(anchors) if len(seen) > 1 and all(anchor.appears(s) for s, _ in seen))
        shown = Counter(headline for _, headline in seen if headline)
        sightings.append(
            Sighting(next(present, None), shown.most_common(1)[0][0] if 2 * shown.total() > len(seen) else "")
        )
    return anchors, sightings


def _length(text: str) -> int:
    return sum(map(str.isalpha, text)) + len(re.findall(f"[{HAN}]", text))


def _among(text: str, texts: list[str]) -> bool:
    return any(fuzz.ratio(text, other) > 80 for other in texts)


def _fixtures(samples: list[Sample]) -> list[str]:
    """Logos and programme titles: text that is nearly always there, and stays while other text is shown."""
    texts = Counter(line.text for sample in samples for line in sample.lines)
    read = sum(sample.face is not None for sample in samples)
    common = [text for text, _ in texts.most_common(5)]
    lasting = [text for text in common if sum(n for t, n in texts.items() if _among(t, [text])) >= FIXTURE * read]
    shown = ([line.text for line in sample.lines] for sample in samples)
    busy = [lines for lines in shown if any(_length(text) > 3 and not _among(text, lasting) for text in lines)]
    return [text for text in lasting if 2 * sum(_among(text, lines) for lines in busy) > len(busy)]


def _name_in(text: str) -> str:
    """The text without its title, if that looks like a name: 2 to 4 characters, up to 3 capitalised words, or both."""
    rest = ANCHOR_TITLE.sub(" ", text).strip(" :：|/·-,")
    characters = re.findall(f"[{HAN}]", rest)
    words = re.findall(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", re.sub(f"[{HAN}]", " ", rest))
    capitalised = all(word[0].isupper() or word[0] == "ʉ" for word in words)
    fits = len(characters) in (0, 2, 3, 4) and len(words) <= 3 and capitalised and not re.search(r"\d", rest)
    return rest if fits and (characters or len(words) > 1 or (words and rest != text)) else ""


def _anchors(samples: list[Sample], captions: list[list[Line]]) -> list[Anchor]:
    """Those whose card calls them anchors. Failing that, the carded person who reads the most headlines."""
    titled: list[Anchor] = []
    carded: list[Anchor] = []
    for sample, lines in zip(samples, captions, strict=True):
        names = [line for line in lines if _name_in(line.text)]
        if not names or any(OTHER_TITLE.search(line.text) for line in lines):
            continue
        titles = [
            line for line in lines if ANCHOR_TITLE.search(line.text) and (line in names or _length(line.text) < 14)
        ]
        card = min(names, key=lambda line: _gap(line, titles[0]) if titles else line.box[1] - line.box[3])
        found = titled if titles else carded
        if not any(anchor.appears(sample) for anchor in found):
            found.append(Anchor(_name_in(card.text), sample))
    if titled:
        return titled

    def stories(anchor: Anchor) -> int:
        read = _headlines(samples, captions, [anchor])
        return len({text[:8] for sample, text in zip(samples, read, strict=True) if text and anchor.appears(sample)})

    counts = [stories(anchor) for anchor in carded]
    best = int(np.argmax(counts)) if counts else None
    # One story is what a guest has, so it convinces only in the opening, where the paper finds its anchors.
    if best is None or counts[best] < (1 if carded[best].introduced.time < OPENING_SECONDS else 2):
        return []
    return [carded[best]]


def _gap(one: Line, other: Line) -> int:
    return abs(one.box[0] - other.box[0]) + abs(one.box[1] - other.box[1])


def _headlines(samples: list[Sample], captions: list[list[Line]], anchors: list[Anchor]) -> list[str]:
    """Each sample's headline: a long line in the row where the anchors' largest long lines stand."""
    names = [anchor.name for anchor in anchors]

    def long(line: Line) -> bool:
        return _length(line.text) >= SHORTEST_HEADLINE and not _among(_name_in(line.text), names)

    candidates = [[line for line in lines if long(line)] for lines in captions]
    largest = [
        max(lines, key=lambda line: line.box[3] - line.box[1]).box
        for sample, lines in zip(samples, candidates, strict=True)
        if lines and any(anchor.appears(sample) for anchor in anchors)
    ]
    if not largest:
        return [""] * len(samples)
    _, top, _, bottom = sorted(largest, key=lambda box: box[3] - box[1])[len(largest) * 3 // 4]
    return [
        next((line.text for line in lines if top < (line.box[1] + line.box[3]) / 2 < bottom), "")
        for lines in candidates
    ]
