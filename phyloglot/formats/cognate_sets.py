"""Cognate sets, as the files that a linguist's programs read."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from phyloglot.formats import nexus
from phyloglot.formats.entries import OPTIONAL, REQUIRED
from phyloglot.formats.exported_sets import EXPORTED, EXPORTED_NOTES
from phyloglot.formats.sounds import Segments
from phyloglot.formats.tables import header_key, to_csv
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
        return {key: n for n, key in enumerate(sorted({(m.word.concept, m.name) for m in self.members}), 1)}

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

    def edictor(self) -> str:
        """LingPy and EDICTOR want whole numbers for ids, and one set for each word."""
        firsts = self._firsts
        numbered = all(re.fullmatch(r"[1-9][0-9]{0,8}", m.word.id) for m in firsts)
        numbers = defaultdict(list)
        for m in self.members:
            numbers[m.word.id].append(str(self._numbers[m.word.concept, m.name]))
        rows = [
            [
                *(m.word.id if numbered else str(number), m.word.language, m.word.concept, m.word.form),
                *(" ".join(m.word.segments), first, " ".join(m.alignment), str(m.confidence), m.word.id),
                *(first * (m.source == "model"), " ".join(others), "true" * m.word.loan),
            ]
            for number, m in enumerate(firsts, 1)
            for first, *others in [numbers[m.word.id]]
        ]
        header = [*EXPORTED, *EXPORTED_NOTES]
        # Read back, an old column must not pass for a corrected one.
        reserved = {header_key(name) for name in chain(REQUIRED["form"], *map(OPTIONAL.__getitem__, ("sets", "stem")))}
        for column in dict.fromkeys(column for m in firsts for column in m.word.cells):
            cells, name = [m.word.cells.get(column, "") for m in firsts], re.sub(r"\W+", "_", column.upper())
            twin = EXPORTED.index("FORM_ID" if name == "ID" else name) if name in EXPORTED else None
            if twin is not None and cells == [row[twin] for row in rows]:
                continue
            while name in header or header_key(name) in reserved:
                name = f"ORIGINAL_{name}"
            header.append(name)
            for row, cell in zip(rows, cells, strict=True):
                row.append(cell)
        return "".join(re.sub("[\t\r\n]", " ", "\0".join(row)).replace("\0", "\t") + "\n" for row in [header, *rows])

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
