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
