"""What a caption's wording says: a name, a title or a headline."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz, process

SHORTEST_HEADLINE = 5  # see `length`
HAN = "\u3400-\u9fff"
_TITLE = r"(?:新聞|族語)?主播|\b(?:news ?)?(?:anchor|presenter|newsreader)\b"
_PROGRAMME = rf"(?:[{HAN}]{{1,6}}(?:語|新聞)主播|\w+ news (?:anchor|presenter)\b)(?=\W*\w)"
# Inside a line a title is just a word, and 主持人 and host end too many other titles.
ANCHOR_TITLE = re.compile(
    rf"^\W*(?:{_PROGRAMME}|{_TITLE}|主持人|host\b)|(?:{_TITLE}|(?<=[ |])主持人|[,|] *host)\W*$", re.IGNORECASE
)
_OTHER = (
    r"記者|记者|來賓|教授|[部村縣鄉校局處市]長|議員|立委|頭目|居民|族人"
    r"|\b(?:reporter|correspondent|guest|professor|minister|mayor|resident|dr)\b"
)
STATION = re.compile(r"新聞|電視|原民台|直播|\b(?:news|tv|television|live|channel)\b", re.IGNORECASE)
OTHER_TITLE = re.compile(rf"^\W*(?:{_OTHER})(?:\W|$)|(?:{_OTHER})\W*$", re.IGNORECASE)


def length(text: str) -> int:
    """In Latin letters; a Chinese character counts for two."""
    return sum(map(str.isalpha, text)) + len(re.findall(f"[{HAN}]", text))


@lru_cache(4096)
def name_in(text: str) -> str:
    """The text without its title or role, if that looks like a name in Chinese characters, Latin letters or both."""
    rest, titled = ANCHOR_TITLE.sub(" ", text), bool(ANCHOR_TITLE.search(text))
    rest = re.split("[,，|｜]", rest.strip(" :：|｜/-,"))[0].strip()
    characters = re.findall(f"[{HAN}]", rest)
    words = re.findall(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", re.sub(f"[{HAN}]", " ", rest))
    full = [word for word in words if len(word) > 2 or word[0].isupper()]  # without particles, as in Panay a Kolas
    most = 10 if re.search("[·‧•・．.]", rest) else 6 if titled else 4
    capitalised = all(word[0].isupper() for word in full[: 1 if titled else 3]) and len(full) <= 3
    enough = len(characters) > 1 or len(full) > 1 or (full and titled)
    return (
        rest
        if enough
        and capitalised
        and len(characters) <= most
        and not STATION.search(rest)
        and not re.search(r"\d", rest)
        else ""
    )


def is_title(text: str) -> bool:
    """Whether a line calls someone an anchor: the title alone, or with a name or a programme's."""
    rest = ANCHOR_TITLE.sub("", text)
    return rest != text and (length(rest) < 2 or bool(name_in(text) or (STATION.search(rest) and length(rest) < 24)))


def could_be_headline(text: str) -> bool:
    return (
        length(text) > 3
        and length(text) + sum(map(str.isdigit, text)) >= SHORTEST_HEADLINE
        and not (STATION.search(text) and length(text) < 16)
    )


def wordings(lines: list[str]) -> dict[str, str]:
    """Each text's first spelling, since OCR reads one line a little differently each time."""
    first: dict[str, str] = {}
    for text in dict.fromkeys(lines):
        near = process.extractOne(text, list(dict.fromkeys(first.values())), scorer=fuzz.ratio, score_cutoff=85)
        first[text] = near[0] if near else text
    return first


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
