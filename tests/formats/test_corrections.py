import datetime
from dataclasses import replace

import openpyxl
import pytest

from phyloglot.errors import InputError
from phyloglot.formats.corpus import Corpus, Recording, Window, corpus_files
from phyloglot.formats.corrections import corrected, read_corpus, read_corrections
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
        (HEADER + '"Amis/a.ts,0,5,false,,",,,,,', [(5, "Amis", "Ann")]),
        (HEADER.replace(",", ";") + "Amis/a.ts,0,5,false,,;;;;;", [(5, "Amis", "Ann")]),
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
        (HEADER + "Amis/a.ts,0:00,25:30:00,false,,", "ends at 20 s, before 91800 s"),
        ("recording,strat,anchor\nAmis/a.ts,5,false", "'strat' is not a column"),
    ],
)
def test_faults(correct, text, message):
    with pytest.raises(InputError, match=message):
        correct(text)


@pytest.mark.parametrize(
    ("rows", "time_format", "stretch"),
    [
        ([["Amis/a.ts", datetime.time(0, 0), datetime.time(0, 10), False]], "h:mm", (0, 10)),
        ([["Amis/a.ts", datetime.time(12, 30), datetime.timedelta(hours=25, minutes=5), False]], "[h]:mm", (750, 1505)),
        ([["Amis/a.ts", datetime.time(0, 0), datetime.time(0, 10), False]], "h:mm:ss", (0, 600)),
        ([["Amis/a.ts,5,10,false,,"]], "General", (5, 10)),
        ([[HEADER.strip()], ["Amis/a.ts,5,10,false,,"]], "General", (5, 10)),
    ],
)
def test_a_workbook_means_what_it_shows(tmp_path, rows, time_format, stretch):
    book = openpyxl.Workbook()
    for row in rows if len(rows) > 1 else [HEADER.strip().split(","), *rows]:
        book.active.append(row)
    for cell in ("B2", "C2"):
        book.active[cell].number_format = time_format
    book.save(tmp_path / "corrections.xlsx")
    [correction] = read_corrections(Location.of(tmp_path), ["Amis/a.ts"])
    assert (correction.start, correction.end, correction.anchor) == (*stretch, False)


@pytest.mark.parametrize("kept", [True, False], ids=["with the windows as detected", "as 0.2.0 stored it"])
def test_taking_a_correction_out_restores_what_was_detected(tmp_path, kept):
    folder = Location.of(tmp_path)
    recordings = [
        Recording("news.ts", "Amis", 25, "audio/a/audio.flac", "ok", "", "Ann", "anchors/a"),
        Recording("tale.wav", "Thao", 15, "audio/b/audio.flac", "ok", ""),
    ]
    presented = Window("news.ts", 0, 5, "Amis", "Ann", True, True, True, 0.1, "Rain", "")
    told = Window("tale.wav", 0, 5, "Thao", "Cy", True, True, False, None, "", "")
    detected = [
        presented,
        replace(presented, start=5, end=10),
        replace(presented, start=10, end=15),
        replace(presented, start=15, end=20, language="", anchor=False, headline=""),
        replace(presented, start=20, end=25, language="", anchor=False, face=False, speaker=""),
        told,
        replace(told, start=5, end=10),
        replace(told, start=10, end=15, language="", anchor=False, sound=False, speaker=""),
    ]
    (folder / "corrections.csv").write(
        HEADER + "news.ts,5,10,false,,\nnews.ts,10,25,true,Bunun,Bo\ntale.wav,5,15,true,Tsou,Di"
    )
    corpus = corrected(Corpus(folder, recordings, detected), read_corrections(folder, ["news.ts", "tale.wav"]))
    assert sum(window.corrected for window in corpus.windows) == 6
    Output(folder, "ingest").write_all(corpus_files(corpus, detected))
    if not kept:
        (folder / "uncorrected.csv").delete()
    assert read_corpus(folder).windows == corpus.windows
    (folder / "corrections.csv").write(HEADER)
    assert read_corpus(folder).windows == detected
