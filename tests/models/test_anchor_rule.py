import numpy as np
import pytest

from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.faces import Face
from phyloglot.models.anchors.rule import decide
from phyloglot.models.anchors.texts import name_in
from phyloglot.models.anchors.watching import Sample

STUDIO, STREET = np.zeros((3, 112), np.int16), np.full((3, 112), 120, np.int16)
STRAP = Line((700, 505, 950, 525), "Evening edition from the valley")


def face(position):
    return Face((0, 0, 100, 100), np.full(128, position / np.sqrt(128)))


def watched(*shots, photos=None, **settings):
    """Each shot is a window: a face or several, a scene, a caption and any further lines."""
    samples = [
        Sample(
            5 * window + second,
            window,
            (960, 540),
            who if isinstance(who, list) else [who] * bool(who),
            scene,
            [Line((40, 420, 700, 470), text)] * bool(text) + [STRAP, *more] if who else [],
        )
        for window, (who, scene, text, *more) in enumerate(shots)
        for second in (0, 2, 4)
    ]
    verdict = decide(samples, [3] * len(shots), IngestSettings(**settings), photos or {})
    counted = [n for n, seen in enumerate(verdict.sightings) if seen.anchors and seen.headline]
    return list(verdict.cast.anchors.values()), counted


@pytest.mark.parametrize(
    ("card", "name", "headline"),
    [("主播 林美玲", "林美玲", "部落豐年祭今天登場"), ("Panay Kumod", "Panay Kumod", "Harvest festival opens today")],
)
def test_only_the_anchor_in_the_studio_with_a_headline_counts(card, name, headline):
    assert watched(
        (face(0), STUDIO, card),
        (face(0.1), STUDIO, headline),
        (face(0), STUDIO, ""),
        (None, STREET, headline),
        (face(0.45), STUDIO, headline),  # dlib's usual tolerance would accept this guest
        ([face(0), face(1)], STUDIO, headline),
        (face(0), STUDIO, headline),
    ) == ([name], [1, 6])


def test_a_carded_guest_before_the_programme_is_not_the_anchor():
    assert watched(
        (face(1), STREET, "Lee Guest"),
        (face(1), STREET, "Farmers ask for a new road"),
        (face(0), STUDIO, "Panay Kumod"),
        (face(0), STUDIO, "Harvest festival opens today"),
        (face(0), STUDIO, "School wins a singing prize"),
    ) == (["Panay Kumod"], [3, 4])


def test_two_titled_anchors():
    first, second = (face(0), STUDIO), (face(1), STUDIO)
    shots = (
        (*first, "主播 林美玲"),
        (*second, "主播 高志明"),
        (*first, "部落豐年祭今天登場"),
        (*second, "颱風逼近東部海岸"),
    )
    assert watched(*shots) == (["林美玲", "高志明"], [2, 3])


def test_no_card_means_no_anchor():
    assert watched((face(0), STUDIO, "Harvest festival opens today"), (face(0), STUDIO, "記者 王小明")) == ([], [])


@pytest.mark.parametrize("headline", ["Taitung Will Host Games", "縣長主持會議"])
def test_a_title_inside_a_headline_makes_no_anchor(headline):
    anchor = face(0), STUDIO
    assert watched((*anchor, "Ada Brook"), (*anchor, "Harvest festival opens"), (face(1), STUDIO, headline)) == (
        ["Ada Brook"],
        [1],
    )


def test_a_clip_of_one_story():
    shots = [(face(0), STUDIO, "Ada Brook")] + [(face(0), STUDIO, "Harvest festival opens")] * 12
    assert watched(*shots)[1] == list(range(1, 13))


@pytest.mark.parametrize(
    ("card", "name"),
    [
        ("林美玲族語主播", "林美玲"),
        ("阿美語新聞主播 林美玲", "林美玲"),
        ("Anchor: Uni kʉnʉ", "Uni kʉnʉ"),
        ("Panay Kumod | Presenter", "Panay Kumod"),
        ("主播 瓦歷斯·諾幹", "瓦歷斯·諾幹"),
        ("Panay a Kolas, Amis News", "Panay a Kolas"),
        ("Island News", ""),
        ("19:04", ""),
        ("Typhoon nears coast", ""),
    ],
)
def test_what_reads_as_a_name(card, name):
    assert name_in(card) == name


def test_a_ticker_that_turns_pages_is_no_headline():
    news = (
        "Elders ask for a road",
        "Markets close higher",
        "Rain is due on Monday",
        "Ferry service resumes",
        "Six win a prize",
    )
    pages = [Line((20, 486, 940, 504), text) for text in news]
    shots = [(face(0), STUDIO, "Ada Brook" * (n == 0), page) for n, page in enumerate(pages)]
    assert watched(*shots)[1] == []
    assert watched(*shots, (face(0), STUDIO, "Harvest festival opens", pages[0]))[1] == [5]


def test_a_roster_photos_and_regions_override_the_search():
    above = Line((40, 20, 500, 50), "Fishers plan a new harbour")
    shots = (
        (face(0), STUDIO, "主播 林美玲"),
        (face(0), STUDIO, "部落豐年祭今天登場"),
        (face(1), STUDIO, "Uni Kunu"),
        (face(1), STUDIO, "Harvest festival opens"),
        (face(0), STUDIO, "", above),
    )
    assert watched(*shots) == (["林美玲"], [1])
    assert watched(*shots, anchors=["Uni Kʉnʉ"]) == (["Uni Kʉnʉ"], [3])
    assert watched(*shots, photos={"Uni": face(1.3).descriptor}) == (["Uni"], [3])
    assert watched(*shots, photos={"Stranger": face(2).descriptor}) == ([], [])
    assert watched(*shots, headline_region=(0, 0, 1, 0.2)) == (["林美玲"], [4])
    assert watched(*shots, name_region=(0, 0, 1, 0.2)) == ([], [])


ANCHOR, GUEST = (face(0), STUDIO), (face(1), STUDIO)
FIRST, SECOND = "部落豐年祭今天登場", "颱風逼近東部海岸"


def above(text):
    return Line((40, 360, 300, 405), text)


@pytest.mark.parametrize(
    ("shots", "counted"),
    [
        ([(*ANCHOR, "主播 林美玲"), (*ANCHOR, FIRST), (*GUEST, "計畫主持人", above("王小明")), (*GUEST, SECOND)], [1]),
        ([(*ANCHOR, "主播 林美玲"), (*GUEST, "主播 林美玲"), (*ANCHOR, FIRST), (*GUEST, SECOND)], [2]),
        ([([face(1), face(0)], STUDIO, "主播 林美玲"), (*ANCHOR, FIRST), (*ANCHOR, FIRST), (*GUEST, SECOND)], [1, 2]),
        ([(*ANCHOR, FIRST, above("主播 林美玲")), (*ANCHOR, SECOND, above("主播 林美玲"))], [0, 1]),
        ([(*ANCHOR, FIRST, above("主播 林美玲")), *[(*ANCHOR, FIRST)] * 3], [0, 1, 2, 3]),
        ([(*ANCHOR, "主播 林美玲"), (*ANCHOR, "強颱來"), (*ANCHOR, ""), (*ANCHOR, "油價漲")], [1, 3]),
    ],
    ids=["a guest's role", "a lingering card", "a two-shot", "a lasting card", "a lasting headline", "short headlines"],
)
def test_captions_that_mislead(shots, counted):
    assert watched(*shots) == (["林美玲"], counted)
