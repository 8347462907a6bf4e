"""The ASJP database's text format, read by the rules of its own parser, pyasjp."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from phyloglot.formats.entries import ASJP_HEADING, Entry, commonest
from phyloglot.formats.sounds import ALPHABET
from phyloglot.formats.tables import narrow
from phyloglot.storage import Location

MISSING, LOAN = "XXX", "%"
_WORD_LINE = re.compile(r"\s*(?P<number>\d+)\.?\s+(?P<concept>[^\t]*?)\s*\t(?P<words>.*)")
_WORD = re.compile(rf'[{ALPHABET}*~$" ]+')
_ISO_COLUMNS = slice(39, 42)  # the three before them may hold a WALS code, which looks the same


def read_entries(source: Location, text: str, notes: list[str], faults: list[str]) -> list[Entry]:
    entries, invalid = [], []
    language, code, heading_number = "", "", 0
    concept_names: dict[str, Counter[str]] = defaultdict(Counter)
    lines = [
        (number, line) for number, line in enumerate(narrow(text).replace("\xa0", " ").splitlines(), 1) if line.strip()
    ]
    for position, (number, line) in enumerate(lines):
        if re.match(ASJP_HEADING, line):
            language, code, heading_number = line.partition("{")[0].strip(), "", position
        elif not language:
            continue  # the file starts with settings for the ASJP programs
        elif found := _WORD_LINE.match(line):
            concept_id = str(int(found["number"]))
            concept_names[concept_id][found["concept"]] += 1
            for place, word in enumerate(_words(found["words"]), 1):
                form = word.removeprefix(LOAN)
                if not _WORD.fullmatch(form):
                    invalid.append(f"{word} (line {number})")
                    continue
                own_id = f"{number}-{place}" if place > 1 else str(number)
                loan = "true" if word.startswith(LOAN) else ""
                entries.append(
                    Entry(f"line {number}", own_id, language, "", form, loan=loan, code=code, concept_id=concept_id)
                )
        elif position == heading_number + 1:
            code = _iso_code(line)
        else:
            faults.append(f"{source}, line {number}: should have a concept's number and name, a tab, and the words.")
    if invalid:
        notes.append(f"{source.label}: left out for symbols that ASJP does not have: {', '.join(invalid)}.")
    concepts = {concept_id: commonest(names) for concept_id, names in concept_names.items()}
    return [replace(entry, concept=concepts[entry.concept_id]) for entry in entries]


def _words(text: str) -> list[str]:
    """A comment starts at a slash or after two spaces."""
    uncommented = re.split("/|  ", text.strip())[0]
    words = (word.strip() for word in uncommented.split(","))
    return [word for word in words if word not in ("", MISSING)]


def _iso_code(properties: str) -> str:
    """With all six fields present, the columns need not be exact."""
    fields = properties.split()
    code = fields[5] if len(fields) == 6 else properties[_ISO_COLUMNS]
    return code if re.fullmatch("[a-z]{3}", code) else ""
