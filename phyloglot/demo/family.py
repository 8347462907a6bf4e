"""Evolves words and grammar along a known tree, by regular sound change and replacement."""

import re
from dataclasses import dataclass
from itertools import count

import numpy as np

TREE = {
    "Coastal": {"North Coast": ["Aruna", "Belim"], "South Coast": ["Corvo", "Dashe"]},
    "Highland": {"East Highland": ["Eshka", "Fulan"], "West Highland": ["Gorin", "Hiva"]},
}
CONCEPTS = """
    I you we this that who what not all many one two three four five big long small woman man child mother father
    fish bird dog louse snake tree seed leaf root bark flower grass skin meat blood bone fat egg horn tail feather
    hair head ear eye nose mouth tooth tongue nail foot knee hand belly neck breast heart liver drink eat bite see
    hear know sleep die kill swim fly walk come lie sit stand give say sun moon star water rain river sea salt stone
    sand earth cloud sky wind smoke fire ash burn path mountain red green yellow white black night day year hot cold
    full new old good bad round dry wet name rope wing back sing
""".split()  # noqa: SIM905
V = "aeiouəɛ"
# Each is what changes, where, and what it becomes.
SOUND_LAWS = [
    *[("p", "f"), ("t(?=[ie])", "s"), ("k(?=[ie])", "ʃ"), ("s", "ʃ"), ("^s", "h"), ("k", "x"), ("r", "l"), ("l", "r")],
    *[("w", "v"), ("b", "v"), ("d", "z"), ("d", "r"), ("g", "k"), ("b", "p"), ("d", "t"), ("j", "ʒ"), ("h", "x")],
    *[("n$", "ŋ"), ("m$", "n"), ("ŋ", "n"), ("a$", "ə"), ("a$", "o"), ("e", "i"), ("o", "u"), ("u", "o"), ("i$", "e")],
    *[("a(?=.[ie])", "ɛ"), ("e", "ɛ"), ("t$", "ʔ"), ("k$", "ʔ"), ("f", "h"), ("t", "θ"), ("g", "ʒ"), ("u$", "ə")],
    *[(f"(?<=[{V}]){old}(?=[{V}])", new) for old, new in ("td", "kg", "pb", "sz")],
    (f"(?<=...[^{V}])[{V}]$", ""),
    (f"(?<=..[{V}])[^{V}]$", ""),
]
LAWS_A_BRANCH = 4
REPLACEMENT = 0.1  # the chance that a branch replaces a concept's word
GRAMMAR_FEATURES = 120
GRAMMAR_CHANGE = 0.07


@dataclass(frozen=True)
class Language:
    words: list[str]  # one for each concept
    cognates: list[int]
    grammar: np.ndarray
    laws: tuple[tuple[str, str], ...] = ()
    lineage: tuple[str, ...] = ()


def newick(tree: dict | list = TREE) -> str:
    parts = tree if isinstance(tree, list) else [newick(own) + name.replace(" ", "_") for name, own in tree.items()]
    return f"({','.join(parts)})"


def evolve(seed: int) -> dict[str, Language]:
    rng, new_set = np.random.default_rng(seed), count(1)

    def coin() -> str:
        consonants, vowels = list("ptkbdgmnslrwjh"), list("aaeiiouu")
        syllables = [f"{rng.choice(consonants)}{rng.choice(vowels)}" for _ in range(rng.choice([2, 2, 3]))]
        return "".join(syllables) + str(rng.choice(["", "", "", *"nmŋtks"]))

    def changed(word: str, laws: tuple[tuple[str, str], ...]) -> str:
        for old, new in laws:
            word = re.sub(old, new, word)
        return word

    def descend(parent: Language, name: str) -> Language:
        possible = [law for law in SOUND_LAWS if sum(bool(re.search(law[0], word)) for word in parent.words) > 5]
        laws = tuple(possible[i] for i in rng.choice(len(possible), LAWS_A_BRANCH, replace=False))
        replaced = rng.random(len(CONCEPTS)) < REPLACEMENT
        # A new word has been in the language all along with another meaning, so the older laws shaped it too.
        words = [
            changed(coin(), parent.laws) if new else word for word, new in zip(parent.words, replaced, strict=True)
        ]
        return Language(
            [changed(word, laws) for word in words],
            [next(new_set) if new else old for old, new in zip(parent.cognates, replaced, strict=True)],
            parent.grammar ^ (rng.random(GRAMMAR_FEATURES) < GRAMMAR_CHANGE),
            parent.laws + laws,
            (*parent.lineage, name),
        )

    def grow(ancestor: Language, tree: dict | list) -> dict[str, Language]:
        if isinstance(tree, list):
            return {name: descend(ancestor, name) for name in tree}
        return {leaf: own for name, below in tree.items() for leaf, own in grow(descend(ancestor, name), below).items()}

    return grow(
        Language([coin() for _ in CONCEPTS], [next(new_set) for _ in CONCEPTS], rng.random(GRAMMAR_FEATURES) < 0.5),
        TREE,
    )


def features(language: Language, sounds: list[str]) -> dict[str, tuple[str, bool]]:
    """Each feature's group and value: which sounds the words have, and the grammar."""
    spoken = "".join(language.words)
    found = {f"has {sound}": ("phonology", sound in spoken) for sound in sounds}
    for number, value in enumerate(language.grammar):
        group = ("morphology", "syntax")[number % 2]
        found[f"{group} {number // 2 + 1}"] = group, bool(value)
    return found
