import unicodedata

import numpy as np
import pytest

from phyloglot.errors import InputError
from phyloglot.formats.sounds import guess_transcription
from phyloglot.formats.wordlists import chosen_concepts, read_wordlist
from phyloglot.models.cognates.pairs import judged_pairs, judgements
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
def test_one_word_in_several_transcriptions(saved, forms, sounds):
    for normal in ("NFC", "NFD"):
        text = "".join(f"L{n}\tx\t{unicodedata.normalize(normal, form)}\n" for n, form in enumerate(forms))
        assert {word.sounds for word in read_wordlist(saved("language\tconcept\tform\n" + text)).words} == {sounds}


@pytest.mark.parametrize(
    ("column", "cell", "segments", "sounds"),
    [
        ("form", "kaᵐba", "k a ᵐb a", "kaba"),
        ("form", "\u0361tsa", "ts a", "ca"),
        ("form", "v\u0303a", "ṽ a", "va"),
        ("form", "k’at’a", "kʼ a tʼ a", "kata"),
        ("form", "ma55 tʰi21", "m a 55 tʰ i 21", "mati"),
        ("form", "(hand) lima (left (or right)).", "l i m a", "lima"),
        ("tokens", "' ng a y", "ʔ ŋ a j", "7Nay"),
        ("form,ipa", "thing,θɪŋ", "θ ɪ ŋ", "8iN"),
        ("tokens", "+ p  e", "+ p e", "pe"),
        ("tokens", "t ɣ/g ai", "t g ai", "tgai"),
    ],
)
def test_segments(saved, column, cell, segments, sounds):
    [word] = read_wordlist(saved(f"language,concept,{column}\nA,x,{cell}\n")).words
    assert (" ".join(word.segments), word.sounds) == (segments, sounds)


def test_each_language_has_its_own_letters_and_a_profile_overrules_them(saved, tmp_path):
    source = saved("concept,Practical,Phonetic,Own\nx,jaya,dʒaja,caya\ny,yangu,jaŋu,yagu\n")
    saved("Grapheme\tIPA\nc\tdʒ\ng\tŋ\n", "profiles/own.tsv")
    wordlist = read_wordlist(source, Location.of(tmp_path / "profiles"))
    assert [word.sounds for word in wordlist.words] == ["jaya"] * 3 + ["yaNu"] * 3
    assert wordlist.readings["Practical"] == "with ng as ŋ, j as dʒ, y as j" and "profile" in wordlist.readings["Own"]
    saved("Grapheme\tIPA\nc\tk\n", "profiles/Fonetic.tsv")
    with pytest.raises(InputError, match="The nearest is Phonetic"):
        read_wordlist(source, Location.of(tmp_path / "profiles"))


def test_a_wide_list_equals_the_long_one(saved):
    long = "language,concept,form,cogid\nAmis,five,lima,1\nThao,five,rima,1\nAmis,eye,mata,2\nTsou,eye,mcō,\n"
    for wide in (
        "No.,Gloss,Amis,Amis cognate,Thao,COGID,Tsou,Notes\n1,five,lima,1,rima,1,,\n2,eye,mata,2,,,mcō,seen\n",
        "English,Amis,Amis notes,Thao,Tsou,Amis set,Cognate ID Thao\nfive,lima,old,rima,,1,1\neye,mata,,,mcō,2,\n",
        "Concept;Amis;Thao;Tsou;cog_Thao;cog_Amis\nfive;lima;rima;;1;1\neye;mata;;mcō;;2\n",
    ):
        one, other = (
            [(w.language, w.concept, w.sounds, w.sets) for w in read_wordlist(saved(t)).words] for t in (long, wide)
        )
        assert one == other


def test_stems_and_loans(saved):
    words = read_wordlist(
        saved("language,concept,form,stem,cogid,loan\nA,eat,k<um>an,kan,-3,\nB,eat,kaen,,1,native\n")
    ).words
    assert [(w.sounds, w.sets, w.loan) for w in words] == [("kan", ("3",), True), ("kaen", ("1",), False)]


def test_concepts_are_chosen_by_name_or_id(saved):
    wordlist = read_wordlist(saved("language,gloss,global_id,form\nA,eye,7,mata\nA,five,8,lima\nA,two,9,dusa\n"))
    assert chosen_concepts(saved("id\n7\nFIVE\n", "c.txt"), [wordlist]) == [{"eye", "five"}]
    with pytest.raises(InputError, match="row 2: no word list has the concept 'fife'"):
        chosen_concepts(saved("eye\nfife\n", "c.txt"), [wordlist])


def test_the_asjp_text_format(shared):
    wordlist = read_wordlist(Location.of(shared / "wordlists/asjp/formosan.txt"))
    bunun = [(word.concept, word.sounds) for word in wordlist.words if word.language == "BUNUN"]
    assert len(wordlist.languages) == 20 and wordlist.codes["BUNUN"] == ["bnn"]
    assert bunun[3:7] == [("one", "tasa7"), ("one", "tasia"), ("two", "adusa7"), ("two", "rusa")]
    assert "tree" not in dict(bunun)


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
        ("3", "Amis", "five", "lima", ("1",)),
        ("3-2", "Amis", "five", "rima", ("42",)),
        ("5", "Amis", "five", "na", ()),
        ("7", "Thao", "five", "ri", ()),
        ("8", "Thao", "some", "nan", ("A", "L")),
    ]
    assert "row 6" in wordlist.notes[0] and "瑪 (1)" in wordlist.notes[1]


def test_faults(saved):
    with pytest.raises(InputError, match="row 3: the id '1' is used twice"):
        read_wordlist(saved("ID,language,concept,form\n1,A,x,ta\n1,B,x,ta\n"))
    with pytest.raises(InputError, match="no header row with the columns language"):
        read_wordlist(saved("concept,form\nfive,lima\n"))


def test_cldf_agrees_with_its_own_tables(shared, rows):
    folder = shared / "wordlists/cldf/abvd-formosan16"
    wordlist = read_wordlist(Location.of(folder))
    words = {word.id: word for word in wordlist.words}
    assert len(wordlist.languages) == 16 and wordlist.codes["Truku"] == ["taro1264", "trv"]
    for row in rows(folder / "cognates.csv"):
        assert (
            row["Cognateset_ID"].removeprefix(f"{words[row['Form_ID']].concept}-") in words[row["Form_ID"]].sets
        ) or row["Doubt"] == "true"


def test_every_published_list_gives_pairs_of_both_kinds(shared):
    for pattern in ("cldf/*", "benchmark/t*/*.tsv", "rama2016/*.tsv*"):
        for path in (shared / "wordlists").glob(pattern):
            concepts = read_wordlist(Location.of(path)).by_concept().values()
            assert 0.01 < np.concatenate([judgements(c)[judged_pairs(c)] for c in concepts]).mean() < 0.95, path


@pytest.mark.parametrize(
    ("cell", "sets"),
    [
        *((mark, ()) for mark in ("n/a", "#N/A", "nan", "—", "#DIV/0!")),
        ("1 42", ("1", "42")),
        ("1 (loan)", ("1",)),
        ("1 (?)", ()),
        ("01", ("1",)),
        ("x-auto1", ("auto1",)),
    ],
)
def test_marks_for_no_judgement_are_no_set(saved, cell, sets):
    [word] = read_wordlist(saved(f"language,concept,form,cogid\nA,x,ta,{cell}\nB,x,n/a,1\n")).words
    assert word.sets == sets


def test_one_name_for_two_lists_and_two_concepts_that_differ_in_case(saved):
    rows = [f"{own},Amis,{concept},ta" for own in ("north", "south") for concept in ("May", "may")]
    rows += ["north,Amis,Hand,ku", "south,Amis,hand,ku"]
    found = read_wordlist(saved("\n".join(["Language_ID,Language,Concept,Form", *rows])))
    assert found.languages == ["Amis (north)", "Amis (south)"] and list(found.by_concept()) == ["Hand", "May", "may"]
