import unicodedata
from collections import Counter

import pytest

from phyloglot.errors import InputError
from phyloglot.formats.sounds import guess_transcription, sound_classes
from phyloglot.formats.wordlists import read_wordlist
from phyloglot.models.cognates.pairs import coded, pairs_of
from phyloglot.storage import Location


@pytest.mark.parametrize(
    ("forms", "sounds"),
    [
        (["taŋila", "tangila", "Taŋíla"], "taNila"),
        (["kuman", "k<um>an", "ku-m-an"], "kuman"),
        (["ʔina", "'ina", "’ina"], "7ina"),
        (["t͡ʃaːj", "tʃai̯".replace("i̯", "j"), "čay", "tʃʰaj⁵⁵"], "Cay"),
        (["sepat", "s(e)pat"], "sepat"),
    ],
)
def test_one_word_in_several_transcriptions(forms, sounds):
    for form in forms:
        for normal in ("NFC", "NFD"):
            assert sound_classes(unicodedata.normalize(normal, form), "ipa", Counter()) == sounds


def test_asjp_is_told_from_ipa_and_tone_digits():
    assert guess_transcription(["mag3", "bEli", "fut"]) == "asjp"
    assert guess_transcription(["pja55", "tsi33", "Nga35"]) == guess_transcription(["Lima", "maTa"]) == "ipa"


def test_untidy_list(saved):
    text = (
        "# from the field\nDoculect\tGloss\tIPA\tCOGID\n"
        "Amis\tfive\tlima, rima (hand)\t1, 42\n#\n"
        "AMIS\tFive\tna\t3?\nThao\tfive\t-\t1\nThao\tfive\tri瑪\t0\nThao\tsome\tnan\tsome:A/L\n"
    )
    wordlist = read_wordlist(saved(text))
    assert [(w.id, w.language, w.concept, w.sounds, w.sets) for w in wordlist.words] == [
        ("3", "Amis", "five", "lima", ("1", "42")),
        ("3-2", "Amis", "five", "rima", ("1", "42")),
        ("5", "Amis", "five", "na", ()),
        ("7", "Thao", "five", "ri", ()),
        ("8", "Thao", "some", "nan", ("A", "L")),
    ]
    assert "row 6" in wordlist.notes[0] and "瑪 (1)" in wordlist.notes[1]


def test_faults(saved):
    with pytest.raises(InputError, match="row 3: the id '1' is used twice"):
        read_wordlist(saved("ID,language,concept,form\n1,A,x,ta\n1,B,x,ta\n"))
    with pytest.raises(InputError, match="no header row with the columns language"):
        read_wordlist(saved("concept,Amis,Thao\nfive,lima,rima\n"))


def test_cldf_agrees_with_its_own_tables(shared, rows):
    folder = shared / "wordlists/cldf/abvd-formosan16"
    wordlist = read_wordlist(Location.of(folder))
    words = {word.id: word for word in wordlist.words}
    assert len(wordlist.languages) == 16 and wordlist.codes["Truku"] == ["taro1264", "trv"]
    for row in rows(folder / "cognates.csv"):
        assert (row["Cognateset_ID"] in words[row["Form_ID"]].sets) or row["Doubt"] == "true"


def test_every_published_list_gives_pairs_of_both_kinds(shared):
    for pattern in ("cldf/*", "benchmark/t*/*.tsv", "rama2016/*.tsv*"):
        for path in (shared / "wordlists").glob(pattern):
            concepts = coded(list(read_wordlist(Location.of(path)).by_concept().values()))
            assert 0.01 < pairs_of(concepts, []).cognate.mean() < 0.95, path


@pytest.mark.parametrize(
    ("cell", "sets"),
    [*((mark, ()) for mark in ("n/a", "#N/A", "nan", "—", "#DIV/0!")), ("1 42", ("1", "42")), ("1 (loan)", ("1",))],
)
def test_marks_for_no_judgement_are_no_set(saved, cell, sets):
    [word] = read_wordlist(saved(f"language,concept,form,cogid\nA,x,ta,{cell}\nB,x,n/a,1\n")).words
    assert word.sets == sets
