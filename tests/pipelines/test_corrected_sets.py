"""`wordlist.tsv`, corrected in the folder where it was written."""

import csv
import json
import os
import re
import shutil

import pytest

import phyloglot
from phyloglot.formats.sets_folder import read_list
from phyloglot.storage import Location

WORDS = [
    *("A,five,lima", "B,five,rima", "C,five,ima", "D,five,tangko"),
    *("A,eye,mata", "B,eye,mata", "C,eye,kulu", "D,eye,kulu"),
    *("A,road,dalan", "B,road,dalan", "C,road,dalan", "D,road,seku"),
]
# With these a table has enough different words to be told from one of features.
MORE_WORDS = [
    f"{name},{start}-thing,{start}{end}" for name, end in zip("ABCD", "aeiu", strict=True) for start in "ptkmnsrl"
]
LATER_COLUMNS = ("CHECKED", "LISTED_AS", "AS_WRITTEN")


class Folder:
    def __init__(self, root):
        self.source, self.path = root / "words.csv", root / "sets"
        self.file = self.path / "wordlist.tsv"

    def detect(self, words=None, header="language,concept,form", **options):
        if words:
            self.source.write_text("\n".join([header, *words]) + "\n")
        return phyloglot.cognates_detect(self.source, self.path, **options)

    @property
    def rows(self):
        with self.file.open(newline="", encoding="utf-8") as file:
            return {f"{row['DOCULECT']} {row['CONCEPT']}": row for row in csv.DictReader(file, delimiter="\t")}

    def save(self, rows):
        """As a spreadsheet does."""
        header = list(dict.fromkeys(name for row in rows.values() for name in row))
        with self.file.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, header, delimiter="\t")
            writer.writeheader()
            writer.writerows(rows.values())

    def edit(self, word, **cells):
        rows = self.rows
        rows[word] |= cells
        self.save(rows)

    def sets(self, concept):
        found = {}
        for row in self.rows.values():
            if row["CONCEPT"] == concept:
                found.setdefault(row["COGID"], []).append(row["DOCULECT"])
        return sorted("".join(sorted(own)) for own in found.values())

    def as_first_released(self):
        self.save({word: {n: c for n, c in row.items() if n not in LATER_COLUMNS} for word, row in self.rows.items()})
        (self.path / "written.json").unlink()


@pytest.fixture
def folder(tmp_path):
    (own := Folder(tmp_path)).detect(WORDS)
    assert own.sets("eye") == ["AB", "CD"]
    return own


def judged(source):
    return {word.concept for word in read_list(Location.of(source)).words if not word.guessed}


def distance(source, output, one="A", other="B"):
    return phyloglot.tree(source, output, 1, multiscale=False).tables["distances"].loc[one, other]


@pytest.mark.parametrize("name", ["", "wordlist.tsv", "cldf", "cognates.csv"])
def test_a_correction_counts_wherever_the_folder_is_read(folder, name):
    folder.edit("B eye", COGID="99")
    words = read_list(Location.of(folder.path / name)).words
    assert {word.language: word.sets for word in words if word.concept == "eye"}["B"] == ("99",)
    assert judged(folder.path / name) == {"eye"}


def test_a_tree_and_a_score_follow_the_correction(folder, tmp_path):
    folder.edit("A five", COGID=folder.rows["B five"]["COGID"])
    folder.edit("B eye", COGID="99")
    assert distance(folder.path, tmp_path / "tree") == pytest.approx(1 / 3)
    assert phyloglot.cognates_evaluate(folder.path, tmp_path / "scores").metrics["concepts"] == len(judged(folder.path))


@pytest.mark.parametrize("first_released", [False, True])
@pytest.mark.parametrize("keep_expert_sets", [False, True])
def test_corrections_survive_reruns_and_a_changing_list(folder, first_released, keep_expert_sets):
    if first_released:
        folder.as_first_released()
    folder.edit("B eye", COGID=folder.rows["C eye"]["COGID"], NOTE="see Li")
    folder.edit("D road", ALIGNMENT="s - - e k u")
    lists = [WORDS, WORDS[::-1], ["E,eye,mata", "A,ash,abu", *WORDS[1:]], WORDS]
    for words in lists:
        folder.detect(words, keep_expert_sets=keep_expert_sets)
        rows = folder.rows
        assert rows["B eye"]["COGID"] == rows["C eye"]["COGID"] != rows["A eye"]["COGID"]
        assert rows["D road"]["ALIGNMENT"] == "s - - e k u"
        assert {word: row["NOTE"] for word, row in rows.items() if row["NOTE"]} == {"B eye": "see Li"}
        assert {word for word, row in rows.items() if not row["MODEL_COGID"]} == {f"{name} eye" for name in "ABCD"}
    before = {path: path.read_bytes() for path in folder.path.glob("*.?sv")}
    folder.detect(keep_expert_sets=keep_expert_sets)
    assert {path: path.read_bytes() for path in before} == before


def test_the_folder_can_be_its_own_list(folder):
    folder.edit("B eye", COGID="99", IPA="mata!")
    for _ in range(2):
        phyloglot.cognates_detect(folder.path, folder.path)
    folder.detect()
    assert folder.sets("eye") == ["A", "B", "CD"] and folder.rows["B eye"]["IPA"] == "mata!"


def test_a_concept_is_confirmed_unchanged_and_released_again(folder):
    folder.edit("C eye", CHECKED="x")
    folder.edit("C road", CHECKED="no")
    assert judged(folder.path) == {"eye"}
    folder.detect()
    assert judged(folder.path / "cldf") == {"eye"} and folder.sets("eye") == ["AB", "CD"]
    folder.save({word: row | {"CHECKED": ""} for word, row in folder.rows.items()})
    folder.detect()
    assert not judged(folder.path)


def test_a_new_word_is_aligned_to_the_edited_alignment(folder):
    rows = folder.rows
    for word, alignment in {"A five": "l - i m a", "B five": "- r i m a", "C five": "- - i m a"}.items():
        rows[word] |= {"ALIGNMENT": alignment, "COGID": "50"}
    folder.save(rows)
    coded = [word + (",1" if word.endswith("ima") else ",") for word in [*WORDS, "E,five,lima"]]
    folder.detect(coded, "language,concept,form,cogid")
    assert [folder.rows[f"{name} five"]["ALIGNMENT"] for name in "ABCE"] == [
        "l - i m a",
        "- r i m a",
        "- - i m a",
        "l - i m a",
    ]
    elsewhere = phyloglot.cognates_detect(folder.path, folder.path.parent / "second")
    last = phyloglot.cognates_detect(elsewhere, folder.path.parent / "third")
    assert last.tables["cognates"].query("Form == 'rima'")["Alignment"].item() == "- r i m a"


def test_an_alignment_of_other_sounds_is_refused(folder):
    folder.edit("A five", ALIGNMENT="l i m u")
    with pytest.raises(phyloglot.InputError, match="row 2: the alignment 'l i m u'"):
        folder.detect()


def test_words_are_changed_added_and_removed(folder):
    rows = folder.rows
    rows["D five"] |= {"IPA": "lima", "TOKENS": "l i m a"}
    rows["A road"] |= {"LOAN": "TRUE"}
    rows["E eye"] = dict.fromkeys(rows["A eye"], "?") | {"ID": "13", "DOCULECT": "E", "CONCEPT": "eye", "IPA": "kulu"}
    rows["E eye"]["COGID"] = rows["C eye"]["COGID"]
    del rows["D road"]
    folder.save(rows)
    for words in (WORDS, WORDS[::-1], [word.replace("tangko", "lima") for word in WORDS] + ["E,eye,kulu"]):
        folder.detect(words)
        assert len(folder.file.read_text().splitlines()) == 13 and "D road" not in folder.rows
        assert folder.rows["D five"]["TOKENS"] == "l i m a" and folder.sets("eye") == ["AB", "CDE"]
        assert [word for word, row in folder.rows.items() if row["LOAN"]] == ["A road"]
    (folder.path / "removed.txt").write_text("")
    folder.detect()
    assert "D road" in folder.rows


def test_a_correction_whose_word_is_gone_is_named_and_goes_to_no_other(folder):
    folder.edit("B eye", COGID="99")
    edited = folder.file.read_bytes()
    notes = folder.detect([word.replace("B,eye,mata", "B,eye,kulu") for word in WORDS]).notes
    assert folder.sets("eye") == ["A", "BCD"] and any("B | eye | mata" in note for note in notes)
    folder.detect()
    [copy] = folder.path.glob("wordlist-before-*.tsv")
    assert copy.read_bytes() == edited
    shutil.copy(copy, folder.file)
    folder.detect(WORDS)
    assert folder.sets("eye") == ["A", "B", "CD"]


def test_a_renamed_language_keeps_its_corrections(folder):
    folder.edit("B eye", COGID="99")
    folder.detect([word.replace("B,", "Z,") for word in WORDS])
    assert folder.sets("eye") == ["A", "CD", "Z"]


@pytest.mark.parametrize("first_released", [False, True])
def test_an_experts_set_is_corrected_and_a_new_word_follows_its_fellows(tmp_path, first_released):
    folder, header = Folder(tmp_path), "language,concept,form,cogid"
    words = ["A,eye,mata,1", "B,eye,maca,1", "C,eye,kulu,2", "D,eye,pila,3"]
    folder.detect(words, header)
    if first_released:
        folder.as_first_released()
    folder.edit("C eye", COGID=folder.rows["A eye"]["COGID"])
    folder.detect(["E,eye,suni,2", "F,eye,wewe,4", *words], header)
    assert folder.sets("eye") == ["ABCE", "D", "F"]


def test_corrections_saved_under_another_name_are_not_passed_over(folder):
    original = folder.file.read_bytes()
    folder.edit("B eye", COGID="99")
    edited = folder.file.read_bytes()
    folder.file.write_bytes(original)
    os.utime(folder.file, (0, 0))
    (folder.path / "wordlist.txt").write_bytes(edited)
    with pytest.raises(phyloglot.InputError, match=r"wordlist\.txt: has corrections"):
        folder.detect()


def test_a_list_of_the_users_own_is_not_replaced(tmp_path):
    (tmp_path / "wordlist.tsv").write_text(text := "language\tconcept\tform\nA\tx\tta\nB\tx\tta\n")
    with pytest.raises(phyloglot.InputError, match="did not write"):
        phyloglot.cognates_detect(tmp_path / "wordlist.tsv", tmp_path)
    assert (tmp_path / "wordlist.tsv").read_text() == text


def test_text_stays_text_and_reads_back_unchanged(tmp_path):
    folder, notes = Folder(tmp_path), ["=1+1", '"q"', "@a", "'=b"]
    cells = ["=1+1", '"""q"""', "@a", "''=b"]
    folder.detect(
        [f"{name},x,ta,{cell}" for name, cell in zip("ABCD", cells, strict=True)], "language,concept,form,note"
    )
    assert [row["NOTE"] for row in folder.rows.values()] == ["'=1+1", '"q"', "'@a", "''=b"]
    for _ in range(2):
        assert [word.cells["NOTE"] for word in read_list(Location.of(folder.path)).words] == notes
        folder.save(folder.rows)
    folder.detect()
    assert not any(row["CHECKED"] for row in folder.rows.values())


@pytest.mark.parametrize("first_released", [False, True])
def test_a_tree_of_the_folder_leaves_out_the_same_loans(tmp_path, first_released):
    folder = Folder(tmp_path)
    words = [word + (",yes" if word == "D,road,seku" else ",") for word in WORDS]
    found = folder.detect(words, "language,concept,form,loan", loans=False)
    if first_released:
        folder.as_first_released()
    tree = phyloglot.tree(found, tmp_path / "tree", 1, multiscale=False)
    assert tree.tables["distances"].equals(found.tables["distances"])
    assert tree.tables["distances"].loc["C", "D"] == 0.5


def test_a_study_uses_and_keeps_corrections_and_a_refusal_removes_nothing(tmp_path):
    """Two languages need no tree, and so no Ray."""
    folder, out = Folder(tmp_path), tmp_path / "out"
    folder.file = out / "cognates/wordlist.tsv"
    folder.source.write_text("\n".join(["language,concept,form", *(w for w in WORDS if w[0] in "AB")]))
    (study := tmp_path / "study.yaml").write_text("wordlist: words.csv")
    phyloglot.run(study, out)
    folder.edit("B eye", COGID="99")
    (out / "cognates/cognates.csv").write_text("mine")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file() and ".phyloglot" not in path.parts}
    with pytest.raises(phyloglot.InputError, match=r"cognates\.csv"):
        phyloglot.run(study, out)
    assert {path: path.read_bytes() for path in before} == before and out / "report.html" in before

    (out / "cognates/cognates.csv").unlink()
    for until in ("report", "ingest", "report"):
        phyloglot.run(study, out, until)
    assert folder.sets("eye") == ["A", "B"]
    assert str(folder.file) in json.loads((out / "run.json").read_text())["inputs"]
    said = re.sub(r"\s+", " ", (out / "report.html").read_text())
    assert "sets of 1 concept (2 words) were corrected or confirmed by hand" in said


def test_a_mended_word_leaves_the_models_set(folder, tmp_path):
    folder.edit("D eye", IPA="mata", TOKENS="m a t a")
    at_once = phyloglot.tree(folder.path, tmp_path / "tree", 1, multiscale=False).tables["distances"]
    assert at_once.equals(folder.detect().tables["distances"]) and folder.sets("eye") == ["ABD", "C"]


@pytest.mark.parametrize("name", ["cldf", "cldf/Wordlist-metadata.json", "cognates.csv"])
def test_a_tree_of_an_export_leaves_out_the_same_loans(tmp_path, name):
    folder = Folder(tmp_path)
    words = [word + (",yes" if word == "D,road,seku" else ",") for word in WORDS + MORE_WORDS]
    without = folder.detect(words, "language,concept,form,loan", loans=False).tables["distances"].loc["C", "D"]
    assert distance(folder.path / name, tmp_path / "tree", "C", "D") == pytest.approx(without)
    assert distance(folder.source, tmp_path / "with", "C", "D") > without


def test_checked_takes_only_a_yes_or_a_no(folder):
    for mark, concepts in (("OK", {"eye"}), ("✔️", {"eye"}), ("WAHR", {"eye"}), ("n", set()), ("FALSCH", set())):
        folder.edit("A eye", CHECKED=mark)
        assert judged(folder.path) == concepts
    folder.edit("A eye", CHECKED="not yet")
    row = list(folder.rows).index("A eye") + 2
    with pytest.raises(phyloglot.InputError, match=f"wordlist.tsv, row {row}: CHECKED has 'not yet'"):
        folder.detect()
    assert folder.rows["A eye"]["CHECKED"] == "not yet"


def test_a_row_added_in_another_letter_case_judges_its_concept(folder):
    added = {"ID": "13", "DOCULECT": "E", "CONCEPT": "Eye", "IPA": "mata", "COGID": folder.rows["C eye"]["COGID"]}
    folder.save(folder.rows | {"E eye": added})
    assert not any(word.guessed for word in read_list(Location.of(folder.path)).words if word.concept == "eye")
    folder.detect()
    assert folder.sets("eye") == ["AB", "CDE"]


def test_a_comparison_gives_the_coding_to_the_side_that_has_it(folder, tmp_path):
    rows = [f"{word},{1 + (word[0] in 'BD')},{1 + (word[0] in 'CD')}" for word in WORDS + MORE_WORDS]
    (coded := tmp_path / "coded.csv").write_text("\n".join(["language,concept,form,COGID_Kim,COGID_Lee", *rows]))
    for coding, shared_splits in (("COGID_Kim", 0), ("COGID_Lee", 1)):
        found = phyloglot.compare(folder.path / "cldf", coded, tmp_path / coding, coding=coding, bootstrap=1)
        assert f"The trees share {shared_splits} of" in found.summary
    with pytest.raises(phyloglot.InputError, match="has no coding called"):
        phyloglot.compare(coded, folder.path, tmp_path / "none", coding="Li")
