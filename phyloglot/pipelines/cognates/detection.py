"""A word list to cognate sets, and to the files that present them. It runs in process, without Ray or torch."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from phyloglot.analysis.evidence import Distances, Lexicon
from phyloglot.errors import InputError
from phyloglot.formats import nexus
from phyloglot.formats.cognate_sets import CognateSets, Membership
from phyloglot.formats.edictor import Kept, as_listed
from phyloglot.formats.exported_sets import WORDLIST, WRITTEN
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import Families
from phyloglot.formats.set_corrections import Corrections
from phyloglot.formats.sets_folder import written_json
from phyloglot.formats.tables import rows_csv, to_csv
from phyloglot.formats.wordlists import WordList
from phyloglot.models.cognates import reflexes
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.clustering import cluster, standing
from phyloglot.models.cognates.comparison import Comparison, unwatched
from phyloglot.models.cognates.detector import Detector, Show, read_detector
from phyloglot.models.cognates.pairs import Concept, is_coded, judgements
from phyloglot.storage import Location

LEAST_DOUBT = 0.25


class Detection:
    """Without `keep_expert`, only the sets that `corrections` has judged are kept."""

    def __init__(
        self,
        given: WordList,
        model: Location,
        keep_expert: bool,
        show: Show = unwatched,
        corrections: Corrections | None = None,
    ) -> None:
        self._given, self._detector = given, read_detector(model)
        self._corrections = corrections or Corrections()
        self._fixed = with_kept_sets(given, keep_expert, self._corrections)
        self._comparison = Comparison(concepts_of(self._fixed))
        self._concepts = self._comparison.concepts
        self._scored = self._detector.score(self._comparison, judged=True, show=show)
        self.relations = self._comparison.relations
        self._sets = [cluster(*own, self._detector.threshold, keep_expert=True) for own in self._scored]
        sets = dict(zip((word.id for concept in self._concepts for word in concept), chain(*self._sets), strict=True))
        self.found = replace(given, words=[replace(word, sets=sets[word.id]) for word in given.words])

    @property
    def overlap(self) -> float:
        """The share of the words that the model was trained on."""
        return self._detector.overlap(self._concepts)

    def _confidence(self) -> dict[str, float]:
        confidence: dict[str, float] = {}
        for (concept, probability), sets in zip(self._scored, self._sets, strict=True):
            inside, rival, _ = standing(probability, sets)
            own = np.where(np.isnan(inside), 1 - rival, inside).astype(float).round(3)
            confidence |= zip((word.id for word in concept), own.tolist(), strict=True)
        return confidence

    def files(self, loans: bool) -> dict[str, str]:
        """Without `loans`, the matrix and the distances leave them out."""
        found, grouped, confidence = self.found, defaultdict(list), self._confidence()
        by_id = {word.id: word for word in found.words}
        for word in (by_id[word.id] for concept in self._concepts for word in concept):
            for name in word.sets:
                grouped[word.concept, name].append(word)
        scores = self._comparison.scores if self._detector.design.arch == "joint" else self._detector.prior
        aligned = reflexes.aligned(list(grouped.values()), scores)
        rows = {(word.id, name): row for (_, name), own in zip(grouped, aligned, strict=True) for word, row in own}
        members = [
            Membership(word, name, "expert" if judged else "model", confidence[word.id], rows[word.id, name])
            for word, before in zip(found.words, self._fixed.words, strict=True)
            for judged in [before.sets and not before.guessed]
            for name in word.sets
        ]
        results, lexicon = CognateSets(members, found.codes), Lexicon(found if loans else found.without_loans())
        regular = reflexes.correspondences(aligned, found.languages, (lexicon if loans else Lexicon(found)).distances)
        as_given = {word.id: word for word in self._given.words}
        doubts = [
            doubt
            for concept, probability in self._scored
            for doubt in _doubts([as_given[word.id] for word in concept], probability)
        ]
        kept = {word.id: self._corrections.kept.get(word.id) or Kept(as_listed(word)) for word in found.words}
        return {
            "cognates.csv": results.csv(),
            WORDLIST: results.edictor(kept),
            WRITTEN: written_json([own.listed_as for own in kept.values()], loans, self.relations.families),
            "matrix.nex": nexus.matrix(lexicon.languages, lexicon.characters),
            "coverage.csv": rows_csv(self._given.coverage),
            "names.csv": nexus.names_csv(lexicon.languages),
            "distances.csv": Distances(lexicon.languages, lexicon.distances).csv(),
            "relations.csv": self.relations.csv(),
            "correspondences.csv": to_csv(
                ["Language_A", "Language_B", "Sound_A", "Sound_B", "Sets", "Share", "Examples"], regular
            ),
            "doubts.csv": to_csv(
                ["Form_ID", "Language", "Concept", "Form", "Cognateset_ID", "Doubt", "Suggestion", "Compare"],
                sorted(doubts, key=lambda row: -row[5]),
            ),
        } | {f"cldf/{name}": content for name, content in results.cldf().items()}


def with_kept_sets(given: WordList, keep_expert: bool, corrections: Corrections) -> WordList:
    """With only those sets that the model must leave as they are."""
    if keep_expert:
        return given
    judged = corrections.judged
    return replace(given, words=[word if word.id in judged else replace(word, sets=()) for word in given.words])


def tested_families(wordlist: WordList) -> Families:
    """The test of relation alone, for a list that needs no sets."""
    comparison = Comparison(concepts_of(wordlist))
    comparison.relate(read_detector(SHIPPED).prior)
    return comparison.relations.families


def _doubts(concept: Concept, probability: np.ndarray) -> list[tuple[Any, ...]]:
    """Coded words that the model would rather put in another set, or in one of their own."""
    coded = [number for number, word in enumerate(concept) if word.sets and not word.guessed]
    if len(coded) < 2:
        return []
    words = [concept[number] for number in coded]
    inside, rival, names = standing(probability[np.ix_(coded, coded)], [word.sets for word in words])
    # A word that is alone is as likely to be so as it is not to belong elsewhere.
    doubt = np.where(np.isnan(inside), 2 * rival - 1, np.maximum(rival, 1 - np.maximum(inside, rival)) - inside)
    rows = []
    for number in np.flatnonzero(doubt >= LEAST_DOUBT):
        word, moves = words[number], rival[number] >= 0.5
        name = names[number] if moves else word.sets[0]
        others = "; ".join([f"{w.language} {w.form}" for w in words if name in w.sets and w is not word][:3])
        suggestion = f"{word.concept}-{name}" if moves else "a set of its own"
        rows.append(
            (
                word.id,
                word.language,
                word.concept,
                word.form,
                f"{word.concept}-{word.sets[0]}",
                round(float(doubt[number]), 3),
                suggestion,
                others,
            )
        )
    return rows


def evaluate(wordlist: WordList, detector: Detector, chosen: set[str] | None) -> tuple[dict[str, Any], str]:
    """The scores on the `chosen` concepts, and their pairs as CSV. The model sees all words, and no judgement."""
    concepts = concepts_of(wordlist.without_guesses())
    numbers = [number for number, concept in enumerate(concepts) if chosen is None or concept[0].concept in chosen]
    scored = detector.score(Comparison(concepts), numbers)
    if not (coded := [own for own in scored if is_coded(own[0])]):
        raise InputError("No concept has cognate judgements in two languages, so there is nothing to score against.")
    scores = detector.evaluate(coded) | {"overlap": detector.overlap([concept for concept, _ in coded])}
    lines = ["form_a,form_b,probability,cognate\n"]
    for concept, probability in scored:
        languages = np.array([word.language for word in concept])
        first, second = np.nonzero(languages[:, None] < languages)
        ids = np.array([to_csv([word.id], [])[:-1] for word in concept], object)
        truth = np.array(["false", "true", ""])[np.nan_to_num(judgements(concept)[first, second], nan=2).astype(int)]
        columns = ids[first], ids[second], probability[first, second].tolist(), truth.tolist()
        lines += map("{},{},{:.6f},{}\n".format, *columns, strict=True)
    return scores, "".join(lines)


def overlap_note(share: float) -> list[str]:
    text = f"The model was trained on {share:.0%} of these words, so its scores on them flatter it."
    return [text] if share else []
