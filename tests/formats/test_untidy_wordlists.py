"""Word lists that are easy to misread, each with its right reading."""

import json
import random

import pytest

from phyloglot.errors import InputError
from phyloglot.formats.wordlists import read_wordlist
from phyloglot.storage import Location

TERMS = "http://cldf.clld.org/v1.0/terms.rdf#"
FORM_COLUMNS = "ID:id,Language_ID:languageReference,Parameter_ID:parameterReference,Form:form"
FORMS = f"{FORM_COLUMNS}\na,A,sun,cidal\nb,B,sun,vali\nc,C,sun,tilaz"
COGNATE_COLUMNS = "Form_ID:formReference,Cognateset_ID:cognatesetReference"


@pytest.fixture
def dataset(saved):
    """Writes CLDF from tables whose headers are `NAME:property`. A `;` after the property makes a list."""

    def write(**tables):
        described = []
        for component, text in tables.items():
            header, _, body = text.partition("\n")
            columns = []
            for cell in header.split(","):
                name, _, term = cell.partition(":")
                columns.append({"name": name} | ({"propertyUrl": TERMS + term.rstrip(";")} if term else {}))
                if term.endswith(";"):
                    columns[-1]["separator"] = ";"
            saved(",".join(column["name"] for column in columns) + "\n" + body, f"list/{component}.csv")
            schema = {"columns": columns}
            described.append({"url": f"{component}.csv", "dc:conformsTo": TERMS + component, "tableSchema": schema})
        metadata = {"@context": "http://www.w3.org/ns/csvw", "dc:conformsTo": f"{TERMS}Wordlist", "tables": described}
        return saved(json.dumps(metadata), "list/Wordlist-metadata.json").parent

    return write


def sets_of(wordlist):
    return [word.sets for word in wordlist.words]


def loans_of(wordlist):
    return [word.form for word in wordlist.words if word.loan]


@pytest.mark.parametrize("mark", ["NA", "NaN", "NULL", "n.a.", "N/A", "XXX", "None", "#N/A"])
def test_a_mark_for_a_gap_is_an_empty_cell(saved, mark):
    for text in (
        "concept,A,B,C\nsun,na,{0},cidal\nmoon,{0},nan,null\n",
        "language,concept,form,ipa,tokens,stem\nA,sun,na,{0},{0},{0}\nB,sun,{0},{0},{0},{0}\n",
    ):
        marked, blank = (read_wordlist(saved(text.format(cell))) for cell in (mark, ""))
        assert marked.words == blank.words and marked.words[0].sounds == "na"
        assert any(f"gaps, not as words: {mark} (" in note for note in marked.notes)


def test_nan_is_a_word_in_asjp(saved):
    [word] = read_wordlist(saved("language,concept,form\nA,name,NaN\nB,name,XXX\n"), "asjp").words
    assert word.sounds == "NaN"


def test_one_form_under_dozens_of_concepts_is_reported(saved):
    rows = "".join(f"c{n},missing,{'ta' * (n + 1)}\n" for n in range(24))
    notes = read_wordlist(saved("concept,A,B\n" + rows)).notes
    assert "one form stands for many concepts: 'missing' in A (24 concepts)." in notes[-1]


@pytest.mark.parametrize(
    ("cell", "sounds"),
    [
        *((f"pitu{mark}fitu", ["pitu", "fitu"]) for mark in ("，", "、", "；", "|", "\n", " or ", "~", " ~ ", "／")),
        *((f"pitu{comment}", ["pitu"]) for comment in ("(seven)", "（七）", "(pl.)", " 'seven'", " ‘7, or 8’", ", NA")),
        ("pitu (old, or rare), fitu", ["pitu", "fitu"]),
        ("[pitu] (seven)", ["pitu"]),
        ("[pitu], [fitu]", ["pitu", "fitu"]),
        ("pitu [fitu]", ["pitu"]),
        ("/pitu/", ["pitu"]),
        ("pitu(n)", ["pitun"]),
        ("pitu(-an)", ["pituan"]),
        ("(maka)pitu", ["makapitu"]),
        ("pi~pitu", ["pipitu"]),
    ],
)
def test_synonyms_and_comments(saved, cell, sounds):
    wordlist = read_wordlist(saved(f'language,concept,form\nA,seven,"{cell}"\n'))
    assert [word.sounds for word in wordlist.words] == sounds


def test_quotation_marks_are_no_gloss_where_they_are_letters(saved):
    words = read_wordlist(saved("language,concept,form\nA,buy,mi 'aka'\nA,head,'ulu\n")).words
    assert [word.sounds for word in words] == ["mi7aka7", "7ulu"]


def test_segmented_synonyms(saved):
    words = read_wordlist(saved("language\tconcept\tipa\ttokens\tcogid\nA\tx\tta, ku\tt a , k u\t1, -2\n")).words
    assert [(w.form, w.sounds, w.sets, w.loan) for w in words] == [
        ("ta", "ta", ("1",), False),
        ("ku", "ku", ("2",), True),
    ]


@pytest.mark.parametrize(
    ("columns", "loan", "inherited"),
    [
        ("Loan,Borrowed", ",True", ",False"),
        ("Borrowed", "2. probably borrowed", "3. perhaps borrowed"),
        ("Borrowed_Score", "0.75", "0.25"),
        ("Borrowing", "esp", "NA"),
        ("Donor_Language", "Spanish", ""),
        ("Borrowed,Donor_Language", "True,Spanish", "False,Spanish"),
        ("cogid", "4 (loan)", "4 (not loan)"),
    ],
)
def test_ways_to_mark_a_loan(saved, dataset, columns, loan, inherited):
    rows = f",{columns}\n1,A,book,liblo,{loan}\n2,B,book,amatl,{inherited}\n"
    for source in (saved("ID,language,concept,form" + rows), dataset(FormTable=FORM_COLUMNS + rows)):
        assert [word.form for word in read_wordlist(source).without_loans().words] == ["amatl"]


def test_loans_in_a_wide_list(saved):
    text = (
        "concept,A,COGID,Loan,B,B borrowed\nbook,liblo,1,yes,amatl,\ncow,tolo,2,,waka,x\ncat,miso (Spanish loan),,,,\n"
    )
    wordlist = read_wordlist(saved(text))
    assert wordlist.languages == ["A", "B"] and loans_of(wordlist) == ["liblo", "waka", "miso"]


def test_a_borrowing_table_marks_its_targets_unless_a_program_made_it(dataset):
    header = "ID:id,To:targetFormReference,From:sourceFormReference,Borrowing_Detection_Method"
    source = dataset(FormTable=FORMS, BorrowingTable=f"{header}\n1,b,a,\n2,c,a,lingrex\n")
    assert loans_of(read_wordlist(source)) == ["vali"]


def test_leaving_out_loans_needs_some(dataset):
    with pytest.raises(InputError, match="No word is marked as a loan"):
        read_wordlist(dataset(FormTable=FORMS)).without_loans()


def test_the_experts_coding_is_told_from_programs(dataset):
    rows = "a,1,expert\nb,2,expert\na,7,LexStat\nb,7,LexStat\nc,7,LexStat\nc,8,lingrex.cognates.partial"
    source = dataset(FormTable=FORMS, CognateTable=f"{COGNATE_COLUMNS},Cognate_Detection_Method\n{rows}")
    wordlist = read_wordlist(source)
    assert sets_of(wordlist) == [("1",), ("2",), ()] and "LexStat, lingrex.cognates.partial" in wordlist.notes[0]
    chosen = read_wordlist(source, coding="lexstat")
    assert sets_of(chosen) == [("7",)] * 3 and all(word.guessed for word in chosen.words)


@pytest.mark.parametrize("column", ["Cognate_Detection_Method", "Source:source;", None])
def test_several_experts_codings_need_a_choice(saved, dataset, column):
    if column:
        rows = "a,1,Kim\nb,1,Kim\nc,2,Kim\na,3,Lee\nb,4,Lee\nc,3,Lee"
        source, prefix = dataset(FormTable=FORMS, CognateTable=f"{COGNATE_COLUMNS},{column}\n{rows}"), ""
    else:
        source = saved("language,concept,form,COGID_Kim,COGID_Lee\nA,x,ta,1,3\nB,x,ku,1,4\nC,x,ti,2,3\n")
        prefix = "COGID_"
    with pytest.raises(InputError, match=f"{prefix}Kim, {prefix}Lee. .*--coding.*cognates.coding"):
        read_wordlist(source)
    assert sets_of(read_wordlist(source, coding=f"{prefix}Lee")) == [("3",), ("4",), ("3",)]
    with pytest.raises(InputError, match=f"no coding called 'Li'.*{prefix}Kim, {prefix}Lee"):
        read_wordlist(source, coding="Li")


def test_sources_for_different_words_are_one_coding_and_none_is_no_set(dataset):
    cognates = f"{COGNATE_COLUMNS},Source:source;\na,1,Kim[3]\nb,1,Lee\nc,None,Lee"
    assert sets_of(read_wordlist(dataset(FormTable=FORMS, CognateTable=cognates))) == [("1",), ("1",), ()]


def test_a_coding_is_refused_where_there_is_no_choice(saved):
    with pytest.raises(InputError, match="offers no choice"):
        read_wordlist(saved("concept,A,B\nsun,ta,ku\n"), coding="Kim")


@pytest.mark.parametrize("column", ["COGIDS", "Partial_Cognacy", "PARTIALIDS", "Segment_Slice", "Morpheme_Index"])
def test_morphemes_are_kept_in_order_and_a_compound_is_in_one_set(saved, dataset, column):
    if column in ("Segment_Slice", "Morpheme_Index"):
        rows = "a,2,2\na,9,1\nb,2,1\nc,0,3\nc,9,1\nc,2,2"
        source = dataset(FormTable=FORMS, CognateTable=f"{COGNATE_COLUMNS},{column}\n{rows}")
    else:
        source = saved(f"language,concept,form,{column}\nA,sun,mata-ni,9 2\nB,sun,ni,2\nC,sun,mata-ni-a,9 2 0\n")
    wordlist = read_wordlist(source)
    assert [word.morphemes for word in wordlist.words] == [("9", "2"), ("2",), ("9", "2", "")]
    assert sets_of(wordlist) == [("9+2",), ("2",), ("9+2",)]


def test_judgements_of_whole_words_come_before_those_of_morphemes(saved):
    source = saved("language,concept,form,COGID,COGIDS\nA,sun,mata-ni,5,9 2\nB,sun,ni,,5\n")
    assert sets_of(read_wordlist(source)) == [("5",), ()]
    assert sets_of(read_wordlist(source, coding="cogids")) == [("9+2",), ("5",)]


def test_the_rule_for_compounds_gives_the_published_sets_of_bai(shared):
    source = Location.of(shared / "wordlists/partial/Bai-110-9.tsv")
    whole, partial = read_wordlist(source).words, read_wordlist(source, coding="PARTIALIDS").words
    matched = {(one.concept, one.sets, other.sets) for one, other in zip(whole, partial, strict=True)}
    assert len(matched) == len({own[:2] for own in matched}) == len({own[::2] for own in matched})


def test_a_row_that_starts_with_a_hash_is_a_comment(saved):
    header = "ID\tDOCULECT\tCONCEPT\tIPA\n"
    assert read_wordlist(saved(header + "1\tA\tx\tta\n#2\tB\tx\tku\n")).languages == ["A"]
    assert read_wordlist(saved(header + "#1\tA\tx\tta\n#2\tB\tx\tku\n")).languages == ["A", "B"]


def test_asjp_lines(saved):
    properties = " 1   23.00  121.00        1000"
    text = (
        f"ONE{{F.G|F@F}}\n{properties}   wal   iso\n1 I\taku, %kita // old, rare\n2. you\tisu \xa0plural, polite\n"
        f"TWO{{F.G|F@F\n{properties}   wal      \n1 I\tXXX //\n2 you\tsu / informal /\n3 we\tkAmi, ta //\n"
    )
    wordlist = read_wordlist(saved(text, "lists.txt"))
    words = [(word.concept, word.form) for word in wordlist.words]
    assert words == [("I", "aku"), ("I", "kita"), ("you", "isu"), ("you", "su"), ("we", "ta")]
    assert wordlist.codes == {"ONE": ["iso"], "TWO": []} and loans_of(wordlist) == ["kita"]
    assert "kAmi (line 9)" in wordlist.notes[0]
    with pytest.raises(InputError, match="line 10: should have"):
        read_wordlist(saved(text + "11 one tasa //\n", "lists.txt"))


def test_cldf_columns_are_found_by_their_property(dataset):
    header = "Key:id,Variety:languageReference,Senses:parameterReference;,Word:form,Base:root"
    words = read_wordlist(dataset(FormTable=f"{header}\n1,A,eat;bite,kuman,kan\n")).words
    assert [(w.concept, w.form, w.sounds) for w in words] == [("bite", "kuman", "kan"), ("eat", "kuman", "kan")]


def test_cldf_without_metadata(saved):
    forms = saved("ID,Language_ID,Parameter_ID,Form,Cognacy\n1,a,sun,ci|dal,4\n2,b,sun,vali,5\n", "list/forms.csv")
    assert [(w.sounds, w.sets) for w in read_wordlist(forms.parent).words] == [("cidal", ("4",)), ("vali", ("5",))]
    saved("ID,Name\na,Amis\nb,Bunun\n", "list/languages.csv")
    saved("ID,Form_ID,Cognateset_ID\n1,1,8\n2,2,8\n", "list/cognates.csv")
    assert [(w.language, w.sets) for w in read_wordlist(forms.parent).words] == [("Amis", ("8",)), ("Bunun", ("8",))]


@pytest.mark.parametrize("column", ["form", "tokens"])
def test_ipa_is_taken_as_written(saved, column):
    forms = ["c a n g a", "y a j", "S i b o", "s i b o"]
    rows = "".join(f"A,{n},{form if column == 'tokens' else form.replace(' ', '')}\n" for n, form in enumerate(forms))
    wordlist = read_wordlist(saved(f"language,concept,{column}\n{rows}"), "ipa")
    assert [" ".join(word.segments) for word in wordlist.words] == forms and not wordlist.readings
    assert [word.sounds for word in wordlist.words[:2]] == ["Tanga", "iay"]


@pytest.mark.parametrize("transcription", [None, "ipa", "asjp"])
@pytest.mark.parametrize("symbol", ["^", "?", "@", "9", "ʶ"])
def test_no_symbol_is_dropped_unannounced(saved, symbol, transcription):
    wordlist = read_wordlist(saved(f"language,concept,form\nA,x,fa{symbol}det\nA,y,ta\nA,z,ku\n"), transcription)
    assert wordlist.words[0].segments == ("f", "a", symbol, "d", "e", "t")
    assert f"were not compared: {symbol} (1)" in wordlist.notes[0]


def test_capitals_that_mark_sounds_are_kept_and_all_are_reported(saved):
    wordlist = read_wordlist(saved("language,concept,form\nA,a,Sibo\nA,b,sibo\nA,c,daLan\nA,d,Lima\nA,e,Mata\n"))
    assert ["".join(word.segments) for word in wordlist.words] == ["Sibo", "sibo", "daLan", "Lima", "mata"]
    assert "small letters: L (2), M (1), S (1)" in wordlist.notes[0]


def test_a_profile_tells_capitals_edges_and_the_letter_caret_apart(saved):
    profile = saved("Grapheme\tIPA\nS\tʃ\n^\tʔ\n^k\tq\nt$\tNULL\nng\tɴ\n", "profiles/A.tsv")
    source = saved("language,concept,form\nA,a,Sibo\nA,b,sibo\nA,c,ka^kat\nA,d,Ngata\n")
    words = read_wordlist(source, profile.parent).words
    assert ["".join(word.segments) for word in words] == ["ʃibo", "sibo", "qaʔka", "ɴata"]


def test_what_detect_wrote_reads_back_unchanged(saved):
    rows = [("NA", "n a"), ("ci|ya", "c i y a"), ("ku, ta", "k u t a")]
    text = "".join(f"{n}\tA\tc{n}\t{form}\t{tokens}\t{n}\t{n}\t{n}\n" for n, (form, tokens) in enumerate(rows, 1))
    source = saved("ID\tDOCULECT\tCONCEPT\tIPA\tTOKENS\tCOGID\tFORM_ID\tMODEL_COGID\n" + text, "copy.tsv")
    assert [(word.form, " ".join(word.segments)) for word in read_wordlist(source).words] == rows


def test_the_order_of_rows_decides_nothing(saved):
    rows = [
        "1,AMIS,hand,kamay,",
        "2,Amis,Hand,kamáy,ami",
        "3,Amis.,eye.,ma^ta,",
        "4,BurmishAchang,EYE,nio@,acn",
        "5,Burmish_Achang,eye,nio,",
    ]
    readings = []
    for seed in range(8):
        random.Random(seed).shuffle(rows)
        wordlist = read_wordlist(saved("\n".join(["id,language,concept,form,iso", *rows])))
        readings.append((wordlist.by_concept(), wordlist.codes, wordlist.notes))
    assert all(reading == readings[0] for reading in readings)
    assert list(readings[0][0]) == ["Hand", "eye"] and readings[0][1] == {"Amis": ["ami"], "BurmishAchang": ["acn"]}


@pytest.mark.parametrize("mark", ["<NA>", "n. a.", "N/A", "xxx", ".", "--", "missing"])
def test_a_gap_is_no_set_no_loan_and_no_variety(saved, mark):
    for column in ("cogid", "cogids"):
        rows = f"A,a1,sun,cidal,XX,no\nA,{mark},eye,mata; kulu,{mark},{mark}\nB,b1,eye,mata,{mark},{mark}\n"
        wordlist = read_wordlist(saved(f"language,language_id,concept,form,{column},loan\n{rows}"))
        assert sets_of(wordlist) == [("XX",), (), (), ()]
        assert wordlist.languages == ["A", "B"] and not loans_of(wordlist)


def test_nan_is_a_languages_id(saved):
    text = "language,language_id,concept,form\nChinese,cmn,eye,jan\nChinese,nan,eye,bak\n"
    assert read_wordlist(saved(text)).languages == ["Chinese (cmn)", "Chinese (nan)"]


def test_unusual_marks_of_a_loan_are_listed(saved):
    marks = ["FALSCH", "FAUX", "FALSO", "maybe", "No.", "yes", "WAHR", "1", "Malay", "Malay", "check"]
    rows = "".join(f"A,c{number},lima,{mark}\n" for number, mark in enumerate(marks))
    wordlist = read_wordlist(saved("language,concept,form,loan\n" + rows))
    assert [word.loan for word in wordlist.words] == [False] * 5 + [True] * 6
    assert "marks of a loan: Malay (2), check (1). " in wordlist.notes[-1]


@pytest.mark.parametrize(
    ("cell", "sounds"),
    [
        *((f"pitu{comment}", ["pitu"]) for comment in ("[seven]", "{seven}", " <seven>", "<seven>", " <7, or 8>")),
        *((f"pitu{comment}", ["pitu"]) for comment in (" = seven", " - seven", " – seven", " < Malay", " <Malay")),
        *((f"pitu{comment}", ["pitu"]) for comment in (" (seven", "(seven", " (old, rare", " (seven)?", "(seven)?")),
        *((f"pitu{mark}fitu", ["pitu", "fitu"]) for mark in ("∼", " ∼ ", " ~", "~ ", "\\", " \\ ", " & ")),
        *((cell, ["pitu", "fitu"]) for cell in ("1. pitu 2. fitu", "1) pitu, 2) fitu", "(1) pitu (2) fitu")),
        *((cell, ["pitu", "fitu"]) for cell in ("pitu = seven, fitu", "/pitu/ /fitu/", "pitu, <fitu>")),
        *((cell, ["kuman"]) for cell in ("k<um>an", "kum=an", "kum =an", "kum -an", "k - um - an", "k u m - a n")),
        ("pitu(seven) fitu", ["pitufitu"]),
        ("/pitu/ [fitu]", ["pitu"]),
        ("pitu[n]", ["pitun"]),
    ],
)
def test_variants_of_synonyms_and_comments(saved, cell, sounds):
    wordlist = read_wordlist(saved(f'language,concept,form\nA,seven,"{cell}"\n'))
    assert [word.sounds for word in wordlist.words] == sounds


def test_a_tilde_before_a_space_is_asjps_own(saved):
    words = read_wordlist(saved("language,concept,form\nA,one,kw~ a\nA,two,takw~ ata\n"), "asjp").words
    assert [word.sounds for word in words] == ["ka", "takata"]


@pytest.mark.parametrize("header", ["A,A COGIDS,B,B COGIDS", "A,COGIDS,B,COGIDS", "A,A partial_cognacy,B,partialids"])
def test_morphemes_in_a_wide_list(saved, header):
    wordlist = read_wordlist(saved(f"concept,{header}\nsun,matahari,1 2,hari,2\n"))
    assert sets_of(wordlist) == [("1+2",), ("2",)] and wordlist.words[0].morphemes == ("1", "2")
