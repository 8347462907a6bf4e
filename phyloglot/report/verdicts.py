"""The findings in plain words, each with how far it can be trusted. docs/report.md gives the rules."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import hypot
from typing import Literal

from phyloglot.formats.relations import outcome
from phyloglot.formats.trees import Clade
from phyloglot.report.findings import Findings, Row, Words

Trust = Literal["firm", "tentative", "weak", "open"]
SUPPORTED, SIGNIFICANT = 0.7, 0.05
FEWEST_FOR_FIRM = 8  # languages
UNEVEN_SYNONYMS = 1.5  # times the words for a concept that another language has
CLEAR_LEAD = 2  # standard errors
NAMED_GROUPS, NAMED_LANGUAGES = 5, 4


@dataclass(frozen=True)
class Verdict:
    section: str
    text: str
    trust: Trust
    reason: str


def _judged(section: str, text: str, ground: str, weak: Sequence[str] = (), doubts: Sequence[str] = ()) -> Verdict:
    """Each of `weak` and `doubts` is a reason for less trust, or empty where it does not hold."""
    trust: Trust = "weak" if any(weak) else "tentative" if any(doubts) else "firm"
    return Verdict(section, text, trust, " ".join(filter(None, [ground, *weak, *doubts])))


def _listed(names: Sequence[str]) -> str:
    if len(names) > NAMED_LANGUAGES:
        return f"{', '.join(names[: NAMED_LANGUAGES - 1])} and {len(names) - NAMED_LANGUAGES + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _groups(f: Findings, name: str) -> str:
    """The best-supported splits, each by its smaller side; those that have a name come first."""
    tree = f.trees[name].tree
    names = {members & tree.languages: own for members, own in f.group_names.items()}
    sides: dict[Clade, float] = {}
    for split, support in tree.splits().items():
        if support >= SUPPORTED:
            sides[min(split, tree.languages - split, key=lambda side: (side not in names, len(side)))] = support
    ranked = sorted(sides, key=lambda side: (side not in names, -round(sides[side], 1), -len(side), sorted(side)))
    chosen: list[Clade] = []
    for side in ranked:
        # Cut short, a large group's name would read like that of one inside it.
        if side in names or len(side) <= NAMED_LANGUAGES or all(side.isdisjoint(other) for other in chosen):
            chosen.append(side)
    shown = [f"{names.get(side) or _listed(sorted(side))} ({sides[side]:.0%})" for side in chosen[:NAMED_GROUPS]]
    more = f"; and {len(ranked) - len(shown)} more" * (len(ranked) > len(shown))
    return f"sets apart {'; '.join(shown)}{more}" if shown else "shows no well-supported group"


def _unrelated(words: Words, languages: Clade) -> str:
    families = sum(not languages.isdisjoint(family) for family in words.families)
    return "Not all of its languages show a relation, so it need not be one family's tree." if families > 1 else ""


def _uneven_synonyms(words: Words, languages: Clade) -> str:
    """Any shared word makes two languages agree on a concept, so those with many words agree more often."""
    rates = {row["language"]: row["words"] / row["concepts"] for row in words.given.coverage}
    fewest = min(rates[language] for language in languages)
    rich = sorted(language for language in languages if rates[language] > UNEVEN_SYNONYMS * fewest)
    return f"{_listed(rich)} have more synonyms than others, which draws them together." if len(rich) > 1 else ""


def _tree(f: Findings, name: str) -> Verdict:
    phylogeny, truth = f.trees[name], "true tree" if f.study.simulated else "reference tree"
    count = len(phylogeny.tree.languages)
    supported = sum(support >= SUPPORTED for support in phylogeny.tree.splits().values())
    text = f"The {name} tree of {count} languages {_groups(f, name)}."
    for row in (row for row in f.against_reference[0] if row["evidence"] == name and row["reference_splits"]):
        text += f" Of the {truth}'s splits it has {row['recovered']} of {row['reference_splits']}"
        text += f", and contradicts {row['contradicted']}." if row["contradicted"] else "."
    if count < 4:
        return _judged("trees", text, "", ["Three languages allow only one unrooted tree."])
    if not phylogeny.shows_groups:
        return _judged(
            "trees", text, f"It is from {phylogeny.basis}.", ["They group the languages no more than noise would."]
        )
    lone = sorted(language for language, unit in f.speech_units.items() if unit != "speaker" and name == "speech")
    guessed = f.words.by_model / len(f.words.given.words) if f.words and name == "lexicon" else 0
    weak = [
        "Most of its shape could be chance." * (3 * supported < count - 3),
        f"{_listed(lone)} may be placed by one voice, not by the language." if lone else "",
    ]
    doubts = [
        "Rely on those alone." * (count - 3 <= 3 * supported < 2 * (count - 3)),
        "With so few languages, uneven rates of change alone could give its splits." * (count < FEWEST_FOR_FIRM),
        _unrelated(f.words, phylogeny.tree.languages) if f.words and name == "lexicon" else "",
        _uneven_synonyms(f.words, phylogeny.tree.languages) if f.words and name == "lexicon" else "",
        "It shows how alike the languages sound, which need not come from descent." * (name == "speech"),
        "Shared features can also come from contact." * (name not in ("speech", "lexicon")),
        f"A model placed {guessed:.0%} of the words, and support does not allow for its errors." * (guessed > 0.25),
    ]
    ground = f"Splits with {SUPPORTED:.0%} support or more: {supported} of {count - 3}, from {phylogeny.basis}."
    return _judged("trees", text, ground, weak, doubts)


def _agreement(row: Row, a: str, b: str, weak_trees: Collection[str] = ()) -> Verdict:
    def fails(p: float | None) -> bool:
        return p is not None and p >= SIGNIFICANT

    if row["p_holm"] is None:
        reason = f"Their {row['languages']} shared languages are too few, or all equally far apart."
        return Verdict("agreement", f"The {a} and {b} distances could not be compared.", "open", reason)
    p = "below 0.001" if row["p_holm"] < 0.001 else f"{row['p_holm']:.3f}"
    ground = f"The corrected p is {p}, on {row['languages']} languages."
    rho = f"(ρ = {row['rho']:z.2f})".replace("-", "−")
    if fails(row["p_holm"]):
        text = f"No agreement was shown between {a} and {b} {rho}."
        return Verdict("agreement", text, "open", f"{ground} That does not show that they are unrelated.")
    doubts = [
        *(f"The {name} tree is weak." for name in (a, b) if name in weak_trees),
        "Geography alone could explain it." * fails(row["p_given_geography_holm"]),
        f"It rests on {row['rests_most_on']}." * fails(row["p_without_it"]),
        "So few languages leave its size uncertain." * (row["languages"] < FEWEST_FOR_FIRM),
    ]
    return _judged("agreement", f"Languages that are close in {a} tend to be close in {b} {rho}.", ground, [], doubts)


def _best_group(evidence: str, rows: list[Row], weak_trees: Collection[str]) -> Iterator[Verdict]:
    """Nothing unless a group agrees beyond chance."""
    found = [row for row in rows if (row["p_holm"] or 1) < SIGNIFICANT]
    if not found:
        return
    best = max(found, key=lambda row: row["rho"])
    rivals = [row for row in rows if row is not best and row["rho"] is not None and not _leads(best, row)]
    verdict = _agreement(best, evidence, f"“{best['group']}”", weak_trees)
    text = (
        f"The feature group that agrees best with {evidence} is “{best['group']}” (ρ = {best['rho']:.2f}). "
        f"Groups that agree beyond chance: {len(found)} of {len(rows)}."
    )
    if not rivals:
        yield Verdict("agreement", text, verdict.trust, verdict.reason)
        return
    rival = max(rivals, key=lambda row: row["rho"])
    doubt = f"It is not clearly ahead of “{rival['group']}” (ρ = {rival['rho']:z.2f}), so the order could be chance."
    yield _judged("agreement", text, verdict.reason, [], [doubt])


def _leads(row: Row, other: Row) -> bool:
    return bool(row["rho"] - other["rho"] > CLEAR_LEAD * hypot(row["rho_standard_error"], other["rho_standard_error"]))


def _classifier(f: Findings, scores: Row) -> Verdict:
    known = [name for name, unit in scores["split_by"].items() if unit != "speaker"]
    low, high = scores["accuracy_interval"]
    text = (
        f"The classifier names the language of {scores['accuracy']:.1%} of {scores['n']:,} held-out windows of speech; "
        f"always guessing the commonest language gets {scores['majority_accuracy']:.0%}."
    )
    ground = f"The 95% interval is {low:.0%} to {high:.0%}{'.' if known else ', on voices that it was not trained on.'}"
    weak = [
        f"For {_listed(known)} it may have known the voice, which overstates its accuracy." if known else "",
        "So it is not shown to do better than that guess." * (low <= scores["majority_accuracy"]),
    ]
    doubts = [
        # The folds of a cross-validation err together, so near chance the interval is too narrow.
        "Its lead over that guess is under twice its margin of error."
        * (0 < low - scores["majority_accuracy"] < scores["accuracy"] - low),
        "More speakers would narrow it." * (high - low > 0.15),
        "It was measured on the corpus that the model was made from, not on this one." * bool(f.study.speech.model),
    ]
    return _judged("classifier", text, ground, weak, doubts)


def _cognates(f: Findings, words: Words) -> Verdict:
    model, total = words.model, len(words.given.words)
    text = f"The {total:,} words fall into {len(words.rows):,} cognate sets. "
    text += outcome(words.families, words.given.languages)
    # The test of relation looks at the forms alone, so it is a check on anyone's judgements.
    related = sum(len(family) for family in words.families if len(family) > 1)
    unproven = "The forms show no relation for half of the languages or more." * (
        2 * related <= len(words.given.languages)
    )
    if not words.by_model:
        return _judged("cognates", text, "They are the list's own judgements, and as good as those.", [], [unproven])
    ground = (
        f"A model placed {'all' if words.by_model == total else f'{words.by_model:,}'} of the words. On held-out "
        f"concepts it judges {model['accuracy']:.1%} of word pairs as the experts do; "
        f"always giving the commoner answer gets {model['majority_accuracy']:.0%}."
    )
    doubts = [
        unproven,
        "Check the sets before citing any one of them." * (words.by_model > total / 4),
        "That was measured on the lists that the model was made from."
        * bool(f.study.cognates.model or model["shipped"]),
        "The model had seen some of those words before, which flatters it." * bool(model.get("overlap")),
    ]
    weak = ["So the model adds nothing." * (model["accuracy"] <= model["majority_accuracy"])]
    return _judged("cognates", text, ground, weak if words.by_model > total / 4 else [], doubts)


def verdicts(f: Findings) -> Iterator[Verdict]:
    trees = {name: _tree(f, name) for name in f.trees}
    weak_trees = {name for name, verdict in trees.items() if verdict.trust == "weak"}
    yield from trees.values()
    yield from (_agreement(row, row["a"], row["b"], weak_trees) for row in f.pairs)
    for evidence in f.trees:
        rows = [row for row in f.groups if row["evidence"] == evidence and row["group"] not in f.study.features]
        yield from _best_group(evidence, rows, weak_trees)
    if f.classifier:
        yield _classifier(f, f.classifier)
    if minutes := sum(f.narration.values()):
        text = f"Tagging finds {minutes:,.1f} more minutes of the newscasts in their own languages."
        yield _judged("classifier", text, "", [], ["The labels are the classifier's. Nothing else here uses them."])
    if f.words:
        yield _cognates(f, f.words)
