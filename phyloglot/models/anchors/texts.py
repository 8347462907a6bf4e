"""What a caption's wording says: a name, a title or a headline."""

import re
import unicodedata
from collections.abc import Iterable

from rapidfuzz import fuzz

HAN = "\u3400-\u9fff"
_TITLE = r"(?:新聞|族語)?(?:主播|主持人)|\b(?:news ?)?(?:anchor|presenter|reader|host)\b"
_PROGRAMME = rf"(?:[{HAN}]{{1,6}}(?:語|新聞)主播|\w+ news (?:anchor|presenter)\b)(?=\W*\w)"
# Inside a line a title is just a word.
ANCHOR_TITLE = re.compile(rf"^\W*(?:{_PROGRAMME}|{_TITLE})|(?:{_TITLE})\W*$", re.IGNORECASE)
_OTHER = (
    r"記者|记者|來賓|教授|[部村縣鄉校局處市]長|議員|立委|頭目|居民|族人"
    r"|\b(?:reporter|correspondent|guest|professor|minister|mayor|resident|dr)\b"
)
STATION = re.compile(r"新聞|電視|原民台|直播|\b(?:news|tv|live|channel)\b", re.IGNORECASE)
OTHER_TITLE = re.compile(rf"^\W*(?:{_OTHER})(?:\W|$)|(?:{_OTHER})\W*$", re.IGNORECASE)


def length(text: str) -> int:
    """In Latin letters; a Chinese character counts for two."""
    return sum(map(str.isalpha, text)) + len(re.findall(f"[{HAN}]", text))


def name_in(text: str) -> str:
    """The text without its title, if that looks like a name: 2 to 4 characters, up to 3 capitalised words, or both."""
    rest = ANCHOR_TITLE.sub(" ", text).strip(" :：|｜/·-,")
    characters = re.findall(f"[{HAN}]", rest)
    words = re.findall(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", re.sub(f"[{HAN}]", " ", rest))
    titled = bool(ANCHOR_TITLE.search(text))
    capitalised = bool(words) and all(word[0].isupper() for word in words[: 1 if titled else 3])
    fits = (
        len(characters) in (0, 2, 3, 4)
        and len(words) <= 3
        and (capitalised or not words)
        and not re.search(r"\d", rest)
    )
    return rest if fits and not STATION.search(rest) and (characters or len(words) > 1 or (words and titled)) else ""


def loosely(name: str) -> str:
    """A name as OCR may read it: without accents, spaces or the bar of ʉ."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("ʉ", "u").replace("ɨ", "i"))
    return "".join(filter(str.isalnum, letters))


def among(text: str, texts: Iterable[str]) -> bool:
    return any(fuzz.ratio(text, other) > 80 for other in texts)


def names(text: str, name: str) -> bool:
    """Whether a line is a card for this name: it holds the name, and little else."""
    line, wanted = loosely(ANCHOR_TITLE.sub("", text)), loosely(name)
    whole = len(line) >= 0.7 * len(wanted) and fuzz.partial_ratio(wanted, line) >= 80
    return whole and (length(line) <= length(wanted) + 4 or bool(name_in(text)))
