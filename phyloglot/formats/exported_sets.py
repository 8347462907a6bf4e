"""Reads back the tables that `cognates detect` writes: `wordlist.tsv` and `cognates.csv`."""

from dataclasses import replace

from phyloglot.formats.entries import OPTIONAL, Entry, from_long
from phyloglot.formats.tables import Table

# The columns of `cognates detect`'s TSV. Those after FORM_ID let a reader tell what a person has changed.
EXPORTED = ("ID", "DOCULECT", "CONCEPT", "IPA", "TOKENS", "COGID", "ALIGNMENT", "CONFIDENCE", "FORM_ID")
EXPORTED_NOTES = ("MODEL_COGID", "OTHER_COGIDS", "LOAN")


def is_exported(table: Table) -> bool:
    return table.column(["model_cogid"]) is not None or table.column(["sound_classes"]) is not None


def read_entries(table: Table) -> list[Entry]:
    exported = table.column(["model_cogid"]) is not None
    listing = table.column(["sound_classes"]) is not None
    ours = (*EXPORTED, *EXPORTED_NOTES) if exported else ()
    columns = {
        "id": OPTIONAL["id"],
        "row": ("id",),
        "model": ("model_cogid",),
        "others": ("other_cogids",),
        "source": ("source",),
    }
    rows = [(entry, record) for entry, (_, record) in zip(from_long(table), table.records(columns), strict=True)]
    corrected = {entry.concept for entry, record in rows if record["model"] not in ("", entry.sets)}
    entries = []
    for entry, record in rows:
        # `cognates.csv` says whose each set is, and `wordlist.tsv` shows which concepts were corrected.
        guessed = (listing and record["source"] == "model") or (
            bool(record["model"]) and entry.concept not in corrected
        )
        entries.append(
            replace(
                entry,
                id=f"added-{record['row']}" if exported and not record["id"] else entry.id,
                sets=f"{entry.sets} {record['others']}".strip(),
                cells={name: cell for name, cell in entry.cells.items() if name not in ours},
                guessed=guessed,
                verbatim=True,
            )
        )
    return entries
