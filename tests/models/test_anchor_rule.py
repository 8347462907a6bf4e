import numpy as np
import pytest

from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.faces import Face
from phyloglot.models.anchors.rule import decide
from phyloglot.models.anchors.watching import Sample

STUDIO, STREET = np.zeros((6, 16, 3), np.uint8), np.full((6, 16, 3), 120, np.uint8)
STRAP = Line((700, 505, 950, 525), "Evening news from the valley")


def face(position):
    return Face((0, 0, 100, 100), np.full(128, position / np.sqrt(128)))


def watched(*shots):
    """Each shot is a window: a face, a scene and a caption."""
    samples = [
        Sample(5 * window + second, who, scene, [Line((40, 420, 700, 470), text)] * bool(text) + [STRAP] if who else [])
        for window, (who, scene, text) in enumerate(shots)
        for second in range(5)
    ]
    anchors, sightings = decide(samples, len(shots))
    counted = [n for n, seen in enumerate(sightings) if seen.anchor is not None and seen.headline]
    return [anchor.name for anchor in anchors], counted


@pytest.mark.parametrize(
    ("card", "name", "headline"),
    [("主播 林美玲", "林美玲", "部落豐年祭今天登場"), ("Panay Kumod", "Panay Kumod", "Harvest festival opens today")],
)
def test_only_the_anchor_in_the_studio_with_a_headline_counts(card, name, headline):
    assert watched(
        (face(0), STUDIO, card),
        (face(0.2), STUDIO, headline),
        (face(0), STUDIO, ""),
        (None, STREET, headline),
        (face(0.45), STUDIO, headline),  # dlib's usual tolerance would accept this guest
        (face(0.1), STREET, headline),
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
