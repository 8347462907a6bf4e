"""Cognate sets, as the files that a linguist's programs read."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from phyloglot.formats import nexus
from phyloglot.formats.edictor import Kept, Line, wordlist_tsv
from phyloglot.formats.sounds import Segments
from phyloglot.formats.tables import to_csv
from phyloglot.formats.wordlists import Word

TERMS = "http://cldf.clld.org/v1.0/terms.rdf#"


@dataclass(frozen=True)
class Membership:
    word: Word
    name: str  # of the set, within the word's concept
    source: str  # expert or model
    confidence: float
    alignment: Segments

    @property
    def set_id(self) -> str:
        return f"{self.word.concept}-{self.name}"


@dataclass(frozen=True)
class CognateSets:
    members: list[Membership]  # in the list's order; a word is there once for each of its sets
    codes: dict[str, list[str]]

    @cached_property
    def _numbers(self) -> dict[tuple[str, str], int]:
        """9 comes before 10, so that a file that is read back keeps its numbers."""
        sets = sorted({(m.word.concept, len(m.name), m.name) for m in self.members})
        return {(concept, name): number for number, (concept, _, name) in enumerate(sets, 1)}

    @cached_property
    def _firsts(self) -> list[Membership]:
        firsts: dict[str, Membership] = {}
        return [m for m in self.members if firsts.setdefault(m.word.id, m) is m]

    def csv(self) -> str:
        header = ["Form_ID", "Cognateset_ID", "Language", "Concept", "Form", "Sound_classes", "Source"]
        rows = (
            (w.id, m.set_id, w.language, w.concept, w.form, w.sounds, m.source, m.confidence, " ".join(m.alignment))
            for m in self.members
            for w in [m.word]
        )
        return to_csv([*header, "Confidence", "Alignment"], rows)

    def edictor(self, kept: Mapping[str, Kept]) -> str:
        """`kept` has what each word's row keeps from a corrected file."""
        numbers = defaultdict(list)
        for m in self.members:
            numbers[m.word.id].append(self._numbers[m.word.concept, m.name])
        return wordlist_tsv(
            [
                Line(m.word, numbers[m.word.id], m.alignment, m.confidence, m.source == "model", kept[m.word.id])
                for m in self._firsts
            ]
        )

    def cldf(self) -> dict[str, str]:
        words = [m.word for m in self._firsts]
        languages, concepts = (
            nexus.plain_names(sorted({getattr(w, r) for w in words}), r) for r in ("language", "concept")
        )
        valid = all(re.fullmatch(r"[\w-]+", word.id, re.ASCII) for word in words)
        ids = {word.id: word.id if valid else str(number) for number, word in enumerate(words, 1)}

        def glottocode(language: str) -> str:
            return next((code for code in self.codes.get(language, []) if re.fullmatch(r"[a-z0-9]{4}\d{4}", code)), "")

        forms = (
            (
                ids[w.id],
                languages[w.language],
                concepts[w.concept],
                w.form,
                " ".join(w.segments),
                str(w.loan).lower(),
                w.id,
            )
            for w in words
        )
        cognates = (
            (
                number,
                ids[m.word.id],
                self._numbers[m.word.concept, m.name],
                " ".join(m.alignment),
                m.source,
                m.confidence,
            )
            for number, m in enumerate(self.members, 1)
        )
        tables: dict[str, tuple[str, str, Iterable[Sequence[Any]]]] = {
            "forms": (
                "Form",
                "ID:id Language_ID:languageReference Parameter_ID:parameterReference "
                "Form:form Segments:segments Loan: Local_ID:",
                forms,
            ),
            "cognates": (
                "Cognate",
                "ID:id Form_ID:formReference Cognateset_ID:cognatesetReference "
                "Alignment:alignment Judged_By: Confidence:",
                cognates,
            ),
            "cognatesets": (
                "Cognateset",
                "ID:id Description:description",
                ((n, "-".join(key)) for key, n in self._numbers.items()),
            ),
            "languages": (
                "Language",
                "ID:id Name:name Glottocode:glottocode",
                ((own, name, glottocode(name)) for name, own in languages.items()),
            ),
            "parameters": ("Parameter", "ID:id Name:name", ((own, name) for name, own in concepts.items())),
        }
        files, described = {}, []
        for name, (component, spec, rows) in tables.items():
            columns = dict(column.split(":") for column in spec.split())
            csv.writer(buffer := io.StringIO()).writerows([list(columns), *rows])
            files[f"{name}.csv"] = buffer.getvalue()
            described.append(
                {"url": f"{name}.csv", "dc:conformsTo": f"{TERMS}{component}Table", "tableSchema": _schema(columns)}
            )
        metadata = {"@context": "http://www.w3.org/ns/csvw", "dc:conformsTo": f"{TERMS}Wordlist", "tables": described}
        return files | {"Wordlist-metadata.json": json.dumps(metadata, indent=1) + "\n"}


def _schema(columns: dict[str, str]) -> dict[str, Any]:
    targets = {"language": "languages", "parameter": "parameters", "form": "forms", "cognateset": "cognatesets"}
    return {
        "columns": [
            {"name": name, "datatype": {"Confidence": "decimal", "Loan": "boolean"}.get(name, "string")}
            | ({"propertyUrl": TERMS + term} if term else {})
            | ({"separator": " "} if term in ("segments", "alignment") else {})
            for name, term in columns.items()
        ],
        "primaryKey": ["ID"],
        "foreignKeys": [
            {
                "columnReference": [name],
                "reference": {"resource": f"{targets[term.removesuffix('Reference')]}.csv", "columnReference": ["ID"]},
            }
            for name, term in columns.items()
            if term.endswith("Reference")
        ],
    }
