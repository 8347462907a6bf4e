import pytest

from phyloglot.errors import InputError
from phyloglot.formats.languages import Roster, read_languages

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
