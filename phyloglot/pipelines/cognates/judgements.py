"""Whether word lists have the judgements that training needs. It imports neither Ray nor torch."""

import numpy as np

from phyloglot.formats.languages import name_key
from phyloglot.models.cognates.pairs import Concept, is_coded, judged_pairs, judgements

FEWEST_CONCEPTS = 10


def lack_of_judgements(lists: list[list[Concept]]) -> str:
    """Why nothing can be learned from these lists, if so."""
    coded = [concept for concepts in lists for concept in concepts if is_coded(concept)]
    if (count := len({name_key(concept[0].concept) for concept in coded})) < FEWEST_CONCEPTS:
        return f"{count} concepts have cognate judgements, and training needs {FEWEST_CONCEPTS}"
    if len({verdict for concept in coded for verdict in np.unique(judgements(concept)[judged_pairs(concept)])}) < 2:
        return "the judgements must have both cognate and unrelated words for the same concept"
    return ""
