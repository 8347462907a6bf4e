import pytest

from phyloglot.errors import InputError
from phyloglot.formats.languages import Roster, name_key, read_languages

TABLE = """Name,ISO639_3,other_names,family_name,Latitude,Longitude
Tsou,tsu,Cou,Austronesian,23.2,120.8
Saaroa,sxr,Hla'alua;Lha'alua,Austronesian,,
Seediq,trv,,Austronesian,23.9,121.4
Truku,trv,,Austronesian,23.9,121.4
"""


@pytest.fixture
def match(saved):
    source = saved(TABLE)
    roster = Roster(read_languages(source))
    return lambda *names, **options: (list(roster.match(source, names, **options).values()), roster.notes)


@pytest.mark.parametrize(
    ("name", "language"), [("TSOU", "Tsou"), ("cou", "Tsou"), ("tsu", "Tsou"), ("Hla’alua", "Saaroa"), ("trv", "trv")]
)
def test_names_spellings_and_unique_codes(match, name, language):
    assert match(name)[0] == [language]


def test_a_code_never_merges_two_languages(match):
    assert match("Tsou", "Duhtu", codes={"Duhtu": ["tsu"]})[0] == ["Tsou", "Duhtu"]
    assert match("Tapang", "Tfuya", codes={"Tapang": ["tsu"], "Tfuya": ["tsu"]})[0] == ["Tapang", "Tfuya"]
    assert match("Austronesian")[0] == ["Austronesian"]


def test_two_spellings_in_one_file(match):
    assert match("Tsou", "Cou", merge=True)[0] == ["Tsou", "Tsou"]
    with pytest.raises(InputError, match="'Tsou' and 'Cou' are both Tsou"):
        match("Tsou", "Cou")


def test_unlisted_names_match_each_other_and_get_a_hint(match):
    match("Old Norse")
    names, notes = match("OLD_NORSE", "Sedik", "Seedik")
    assert names[0] == "Old Norse"
    assert "Seedik (nearest: Seediq)" in notes[-1]


def test_swapped_coordinates(saved):
    with pytest.raises(InputError, match=r"row 2: .* is not a latitude and longitude"):
        read_languages(saved(TABLE.replace("23.2,120.8", "120.8,23.2")))


@pytest.mark.parametrize(
    ("first", "second"),
    [("OldNorse", "Old_Norse"), ("old norse", "Old-Norse"), ("Amis", "Amis."), ("isiZulu", "ISIZULU")],
)
def test_one_language_however_its_words_are_joined(saved, first, second):
    source, roster = saved(f"name,region\n{first},north\n"), Roster()
    assert roster.match(source, [first, second]) == {first: first, second: first}
    assert roster.known([second]) == roster.met == [first]
    assert Roster(read_languages(source)).match(source, [second]) == {second: first}


@pytest.mark.parametrize(
    "names", [["Ama", "Ama'"], ["A.1.1", "A.11"], ["!Xoo", "Xoo"], ["Ba Na", "Bana"], ["B1-1", "B11"], ["1.", "1"]]
)
def test_distinct_names_stay_apart(saved, names):
    assert list(Roster().match(saved(TABLE), names).values()) == names


def test_a_stray_full_stop_does_not_name_the_language(match):
    names, notes = match("Thao.", "Thao", "Cou.")
    assert names == ["Tsou", "Thao", "Thao"] and "table.csv: Thao. is read as Thao, by another spelling." in notes


def test_what_a_table_or_a_stored_result_tells_apart_stays_apart(saved):
    names = ["Amis", "Amis."]
    source = saved("name,region\nAmis,east\nAmis.,south\n")
    assert list(Roster(read_languages(source)).match(source, names).values()) == names
    assert list(Roster().match(source, names, merge=True, stored=True).values()) == names


def test_concepts_keep_their_marks():
    concepts = ["we (incl.)", "we (incl)", "1.1", "11", "sister-in-law", "sister in law", "toBe", "to be"]
    assert len(set(map(name_key, concepts))) == len(concepts)
