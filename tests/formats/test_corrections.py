import pytest

from phyloglot.errors import InputError
from phyloglot.formats.corpus import Corpus, Recording, Window, corpus_files
from phyloglot.formats.corrections import read_corpus
from phyloglot.storage import Location, Output


@pytest.fixture
def correct(tmp_path):
    """Four windows, of which the first two count."""
    windows = [
        Window("Amis/a.ts", s, s + 5, "Amis" * (s < 10), "Ann" * (s < 10), s < 10, True, True, None, "", "")
        for s in range(0, 20, 5)
    ]
    folder = Location.of(tmp_path)
    corpus = Corpus(folder, [Recording("Amis/a.ts", "Amis", 20, "audio/a/audio.flac", "ok", "")], windows)
    Output(folder, "ingest").write_all(corpus_files(corpus))

    def run(text):
        (folder / "corrections.csv").write(text)
        return [(w.start, w.language, w.speaker) for w in read_corpus(folder).windows if w.anchor]

    return run


HEADER = "recording,start,end,anchor,language,speaker\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEADER, [(0, "Amis", "Ann"), (5, "Amis", "Ann")]),
        (HEADER + "Amis/a.ts,4,5,false,,", [(5, "Amis", "Ann")]),
        (HEADER + "Amis/a.ts,,,false,,\nAmis/a.ts,0:08,0:00:20,true,amis,Bo", [(10, "Amis", "Bo"), (15, "Amis", "Bo")]),
        ("Recording;Start;Language;Note\r\namis\\A.ts;2,5;Thao;heard it", [(5, "Thao", "Ann")]),
    ],
)
def test_corrections_override_detection(correct, text, expected):
    assert correct(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "Amis/b.ts,0,5,false,,", "row 2: .* The nearest is 'Amis/a.ts'"),
        (HEADER + "Amis/a.ts,5,0,false,,", "row 2: its end should come after"),
        (HEADER + "Amis/a.ts,soon,5,false,,", "row 2: start and end should be"),
        (HEADER + 'Amis/a.ts,0,"1,200",false,,', "row 2: start and end should be"),
        (HEADER + "Amis/a.ts,0,5,maybe,,", "row 2: should set anchor"),
        (HEADER + "Amis/a.ts,00:10:00,00:15:00,false,,", "ends at 20 s"),
        ("recording,strat,anchor\nAmis/a.ts,5,false", "'strat' is not a column"),
    ],
)
def test_faults(correct, text, message):
    with pytest.raises(InputError, match=message):
        correct(text)
