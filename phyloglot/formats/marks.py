"""How people and their programs write a gap, a yes and a no in a cell."""

import re

_GAPS = r"NA|NaN|NULL|<NA>|[Nn]\. ?[Aa]\.?|[Nn]/[Aa]|XXX+|xxx+|#N/A|#[A-Z/0]+[!?]"
# Among forms letter case matters, since `na`, `nan` and `null` are words. Elsewhere `None` may be a state and `XX` a
# cognate class.
_GAP_FORM = re.compile(rf"{_GAPS}|None|XX|#[A-Z/0]+")
_GAP_VALUE = re.compile(
    rf"(?i){_GAPS}||\?+|\.+|…|--+|na\.|n/a\.|n[./]d\.?|#[\w/]+[!?]"
    r"|unknown|missing( data)?|no data|not (known|available|applicable)"
)
# A spreadsheet saves TRUE and FALSE in its user's language.
_YES = {
    *("yes", "y", "x", "true", "t", "1", "1.0", "ok", "okay", "✓", "✔", "☑", "✅", "√", "是"),
    *("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "sand", "sann", "tosi"),
    *("prawda", "pravda", "igaz", "doğru", "истина", "ja", "oui", "sí", "sim", "да"),
}
_NO = {
    *("no", "n", "false", "f", "0", "0.0", "-", "–", "—", "☐", "否"),
    *("falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi"),
    *("fałsz", "nepravda", "hamis", "yanlış", "yanliş", "ложь", "nein", "non", "não", "nee", "nej", "нет"),
}


def is_gap(text: str) -> bool:
    """For a cell that holds no word: a state, a cognate set, a number. An empty one is a gap too."""
    return bool(_GAP_VALUE.fullmatch(text))


def is_gap_form(text: str, asjp: bool = False) -> bool:
    """For a cell that may hold a word. In ASJP, `NaN` is the word ŋaŋ."""
    return bool(_GAP_FORM.fullmatch(text)) and not (asjp and text == "NaN")


def is_yes(text: str) -> bool:
    return _plain(text) in _YES


def is_no(text: str) -> bool:
    return _plain(text) in _NO


def _plain(text: str) -> str:
    """Without a stray full stop, or the selector that makes an emoji of a tick."""
    return text.casefold().rstrip(".!\ufe0f")
