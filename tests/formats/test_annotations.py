from xml.etree import ElementTree

import parselmouth
import pytest
from parselmouth.praat import call

from phyloglot.errors import InputError
from phyloglot.formats.annotations import Span, annotation_files, linked_media, read_annotation
from phyloglot.formats.sources import list_media
from phyloglot.storage import Location

SPANS = [Span(0, 10, "Hla'alua"), Span(15, 20, '阿美語 <"&">')]


def written(saved, tmp_path, tiers):
    media = saved("", "in/新聞 100%.wav")
    files = annotation_files("news", tiers, 22.5, media, Location.of(tmp_path / "out"))
    return media, *(saved(text, f"out/{name}") for name, text in files.items())


def test_praat_itself_opens_a_grid_and_its_own_files_read_back(saved, tmp_path):
    _, _, grid = written(saved, tmp_path, {"language": SPANS, "phyloglot": SPANS})
    opened = parselmouth.read(str(grid))
    assert [call(opened, "Get label of interval", 1, n) for n in (1, 2, 3)] == [SPANS[0].label, "", SPANS[1].label]
    assert read_annotation(grid).guesses == SPANS
    call(opened, "Set interval text", 1, 2, " Thao ")
    for command in ("Save as text file", "Save as short text file"):  # both in UTF-16
        call(opened, command, str(grid))
        assert read_annotation(grid).spans == [SPANS[0], (10, 15, "Thao"), SPANS[1]]
    call(opened, "Insert boundary", 1, 6.25e-05)
    call(opened, "Shift times by", -0.5e-5)
    call(opened, "Save as text file", str(grid))
    assert read_annotation(grid).spans[-1] == SPANS[1]


def test_an_elan_file_links_its_media_and_reads_back(saved, tmp_path):
    media, elan, _ = written(saved, tmp_path, {"language": SPANS})
    link = ElementTree.parse(str(elan)).find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert (link["RELATIVE_MEDIA_URL"], link["MIME_TYPE"]) == ("../in/新聞 100%.wav", "audio/x-wav")
    assert linked_media(elan)[0] == media and read_annotation(elan).spans == SPANS
    shifted = saved(elan.read().replace(b"MIME_TYPE", b'TIME_ORIGIN="2000" MIME_TYPE'), "shifted.eaf")
    assert read_annotation(shifted).spans[0] == (2, 12, "Hla'alua")


def test_the_tier_is_never_guessed_among_several(saved, tmp_path):
    _, elan, grid = written(saved, tmp_path, {"words": SPANS, "Sprache": [Span(0, 5, "Amis"), Span(5, 9, "Thao?")]})
    for file in (elan, grid):
        with pytest.raises(InputError, match="has the tiers words, Sprache"):
            read_annotation(file)
        assert read_annotation(file, "sprache").spans == [(0, 5, "Amis")]


@pytest.mark.parametrize("name", ["a.eaf", "a.TextGrid"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(InputError, match=f"{name}: could not be read"):
        read_annotation(saved("nonsense", name))


def test_media_of_one_name_stay_apart(saved):
    one, two = saved("", "a/news.wav"), saved("", "b/news.wav")
    saved("", "a/news.eaf.001")
    saved("", "a/.phyloglot/written-by-speech-tag.json")
    assert list(list_media([one.parent.parent])) == ["a/news.wav", "b/news.wav"]
    assert list_media([one.parent, one]) == {"news.wav": one}
    assert list_media([one.parent, two]) == {"a/news.wav": one, "b/news.wav": two}


def elan_file(saved, tiers, media=""):
    """Its slots `a` and `z` are at 0 and 30 s, and `m` and `n` are unaligned."""
    slots = '<TIME_SLOT TIME_SLOT_ID="a1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="z2" TIME_VALUE="30000"/>'
    slots += '<TIME_SLOT TIME_SLOT_ID="m3"/><TIME_SLOT TIME_SLOT_ID="n4"/>'
    schema = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"'
    body = f"<HEADER>{media}</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{tiers}"
    return saved(f'<ANNOTATION_DOCUMENT VERSION="3.0" {schema}>{body}</ANNOTATION_DOCUMENT>', "a.eaf")


def tier(name, annotations, parent=""):
    """An annotation is an id, a label, and two slots or the id that it refers to."""
    written = ""
    for number, label, *place in annotations:
        kind = "ALIGNABLE_ANNOTATION" if len(place) == 2 else "REF_ANNOTATION"
        keys = ("TIME_SLOT_REF1", "TIME_SLOT_REF2") if len(place) == 2 else ("ANNOTATION_REF",)
        links = " ".join(f'{key}="{value}"' for key, value in zip(keys, place, strict=True))
        value = f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
        written += f'<ANNOTATION><{kind} ANNOTATION_ID="{number}" {links}>{value}</{kind}></ANNOTATION>'
    below = f'PARENT_REF="{parent}"' if parent else ""
    return f'<TIER TIER_ID="{name}" LINGUISTIC_TYPE_REF="type" {below}>{written}</TIER>'


def test_annotations_without_times_share_those_of_their_parent(saved):
    whole = tier("turn", [("a1", "Amis", "a1", "z2")])
    thirds = tier("words", [("a2", "x", "a1", "m3"), ("a3", "y", "m3", "n4"), ("a4", "z", "n4", "z2")], "turn")
    halves = tier("language", [("a5", "Amis", "a3"), ("a6", "Thao", "a3")], "words")
    file = elan_file(saved, halves + whole + thirds)
    assert read_annotation(file, "words").spans == [(0, 10, "x"), (10, 20, "y"), (20, 30, "z")]
    assert read_annotation(file).spans == [(10, 15, "Amis"), (15, 20, "Thao")]
    file = elan_file(saved, whole + tier("language", [("a2", "Thao", "m3", "n4")]))
    assert read_annotation(file, "turn").spans == [(0, 30, "Amis")]
    with pytest.raises(InputError, match="'Thao' in the tier language has no time"):
        read_annotation(file)


def test_each_linked_recording_has_its_own_offset(saved):
    media = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/old/camera.mp4" TIME_ORIGIN="7000"/>'
    media += '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/old/lapel%20mic.wav" RELATIVE_MEDIA_URL="./lapel%20mic.wav"/>'
    file = elan_file(saved, tier("language", [("a1", "Amis", "a1", "z2")]), media)
    assert file.parent / "lapel mic.wav" in linked_media(file)
    for name, start in {"camera.mp4": 7, "lapel mic.wav": 0, "converted/lapel mic.flac": 0}.items():
        assert read_annotation(file, recording=file.parent / name).spans == [(start, start + 30, "Amis")]
    with pytest.raises(InputError, match="start at different times"):
        read_annotation(file, recording=file.parent / "third.wav")
