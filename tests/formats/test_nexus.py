"""Each command that bears on a NEXUS matrix is followed, or refused by name."""

import pytest
from commonnexus import Nexus

from phyloglot.errors import InputError
from phyloglot.formats.features import read_features

ROWS = "\nAmis 01011\nThao 11000\nTsou 01101\n"
STATES = [[0, 1, 0, 1, 1], [1, 1, 0, 0, 0], [0, 1, 1, 0, 1]]


def nexus(layout="", inside="", rows=ROWS, after=""):
    data = f"BEGIN DATA;\nDIMENSIONS NTAX=3 NCHAR=5;\nFORMAT {layout};\n{inside}\nMATRIX {rows};\nEND;"
    return f"#NEXUS\n{data}\nBEGIN ASSUMPTIONS;\n{after}\nEND;\n"


@pytest.fixture
def read(saved):
    return lambda text: read_features(saved(text, "t.nex"))


@pytest.mark.parametrize(
    "text",
    [
        nexus(rows="Amis 01011 Thao 11000 Tsou 01 101"),
        nexus(inside="[was [see; notes] matrix x 1; isn't]", rows=ROWS.replace("010", "0[a [b] c]10")),
        nexus('SYMBOLS="0~3" EQUATE="P=1 a=0"', rows="Amis AP0p1 Thao 11000 Tsou a1101"),
        nexus('SYMBOLS="0 1" INTERLEAVE=NO', rows="Amis (0){1}011 Thao 11000 Tsou 01101"),
        nexus(inside="TAXLABELS Amis Thao Tsou;", rows="1 01011 2 11000 3 01101"),
        nexus(after="TYPESET * UNTITLED = unord: 1 - 5; WTSET * UNTITLED = 1: 1-5; EXSET * UNTITLED = ;"),
        nexus(
            after="OPTIONS DEFTYPE=unord PolyTcount=MINSTEPS; EXSET spare = 1; WTSET spare = 2: 1; exclude no missing;"
        ),
        nexus("INTERLEAVE", rows="\nAmis 01\nThao 11\nTsou 01\nAmis 011\nThao 000\nTsou 101\n").replace("\n", "\r"),
    ],
    ids=range(8),
)
def test_ways_to_write_one_matrix(read, text):
    table = read(text)
    assert (table.languages, table.states.tolist()) == (["Amis", "Thao", "Tsou"], STATES)


@pytest.mark.parametrize(
    "text",
    [
        nexus('SYMBOLS="01" EQUATE="X={01} Y=(01) P=1"', rows="Amis XP011 Thao 1Y000 Tsou 0{0 1}101"),
        nexus('RESPECTCASE SYMBOLS="aA01"', rows="Amis a1011 Thao A1000 Tsou a1101"),
        nexus('SYMBOLS="AB01"', rows="Amis a1011 Thao A1000 Tsou b1101"),
        nexus('MISSING=N MATCHCHAR=. SYMBOLS="012"', rows="'Amis (north)' n1211 Thao 1..00 Tsou .N..0"),
        nexus('SYMBOLS="+-"', rows="Amis +-+?- Thao --+++ Tsou +--+-"),
    ],
    ids=range(5),
)
def test_cells_agree_with_commonnexus(read, text):
    table, theirs = read(text), Nexus(text).characters.get_matrix()
    assert table.languages == list(theirs)
    cells = [cell if isinstance(cell, str) else None for row in theirs.values() for cell in row.values()]
    pairs = set(zip(cells, table.states.ravel().tolist(), strict=True))
    assert len(pairs) == len(set(cells)) == len(set(table.states.flat))
    assert all((cell is None) == (state == -1) for cell, state in pairs)


@pytest.mark.parametrize(
    ("inside", "after", "kept"),
    [
        ("ELIMINATE 1 4-.;", "", [2, 3]),
        ("", "EXSET * doubtful = 1-2;", [3, 4, 5]),
        ("ELIMINATE 5;", "EXSET * old = 3; CHARSET loans = 1 2; EXSET *new=loans;", [3, 4]),
        ("", "EXSET * doubtful (VECTOR) = 10 010;", [2, 3, 5]),
        ("", "END; BEGIN PAUP; EXCLUDE ALL; INCLUDE 1-5\\2;", [1, 3, 5]),
    ],
)
def test_characters_are_left_out_and_the_rest_keep_their_numbers(read, inside, after, kept):
    table = read(nexus(inside=inside, after=f"CHARSET third = 3; {after}"))
    assert table.features == list(map(str, kept))
    assert table.states.tolist() == [[row[number - 1] for number in kept] for row in STATES]
    assert table.groups["third"] == [kept.index(3)]
    assert table.notes == [f"t.nex: {5 - len(kept)} of its 5 characters are left out, as the file asks."]


@pytest.mark.parametrize(
    "labels",
    [
        "CHARLABELS hand_1 hand_2 'eye 1' eye_2 big-toe;",
        "CHARSTATELABELS 1 hand_1 / no yes, 2 hand_2, 3 'eye 1' / 'no, never' yes, 4 eye_2, 5 big-toe;",
    ],
)
def test_sets_by_name(read, labels):
    sets = """CHARSET set1 = 3 - 4; CHARSET set2 = .; CHARSET both = SET1 set2; CHARSET v (VECTOR) = 01010;
        CHARSET 'the eye' = eye_1 eye_2 big-toe; CHARSET run = hand_2-'eye 1';
        CHARPARTITION parts = known: set1, first: 1, rest: REMAINDER;"""
    assert read(nexus(inside=labels, after=sets)).groups == {
        "set1": [2, 3],
        "set2": [4],
        "both": [2, 3, 4],
        "v": [1, 3],
        "the eye": [2, 3, 4],
        "run": [1, 2],
        "first": [0],
        "rest": [1, 4],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nexus("TRANSPOSE"), "line 4: FORMAT has TRANSPOSE"),
        (nexus("NOLABELS"), "FORMAT has NOLABELS"),
        (nexus("DATATYPE=continuous"), "DATATYPE=continuous"),
        (nexus("STATESFORMAT=COUNT"), "STATESFORMAT=COUNT"),
        (nexus('SYMBOLS="01"', rows=ROWS.replace("11000", "11N00")), "gives Thao the state 'N'"),
        (nexus(rows=ROWS.replace("11000", "1100")), "gives Thao 4 characters"),
        (nexus(rows=ROWS.replace("Tsou", "Amis")), "'Amis' twice"),
        (nexus(after="WTSET * w = 2: 1-2, 1: 3-5;"), "WTSET gives some characters 2"),
        (nexus(after="TYPESET * t = ord: 1;"), "TYPESET gives some characters ORD"),
        (nexus(after="OPTIONS GAPMODE=NEWSTATE;"), "GAPMODE=NEWSTATE"),
        (nexus(after="END; BEGIN PAUP; DELETE Thao;"), "DELETE removes languages"),
        (nexus(after="CHARSET a = 4-6;"), "CHARSET names character 6, but NCHAR is 5"),
        (nexus(after="EXSET * a = constant;"), "EXSET names constant"),
        (nexus(after="[open [shut]"), "never closed"),
        (nexus() + nexus().removeprefix("#NEXUS"), "several DATA or CHARACTERS blocks"),
    ],
    ids=range(15),
)
def test_refusals_name_their_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "command", ["ctype unordered: all;", "ctype unord:1-2, unord:3;", "weights 1: all;", "charweights 1 1 1 1 1;"]
)
def test_a_command_that_changes_nothing_is_accepted(read, command):
    assert read(nexus(after=command)).states.tolist() == STATES


@pytest.mark.parametrize("command", ["ctype ordered: all;", "ctype unord: 1 ord: 2;", "weights 1: 1, 2: 2;", "ord 1;"])
def test_orders_and_weights_are_refused(read, command):
    with pytest.raises(InputError, match=r"orders states|gives weights"):
        read(nexus(after=command))
