import pytest

from phyloglot.errors import InputError
from phyloglot.storage import Location, Output, Work


def test_work_is_done_only_with_its_manifest_and_whole_files(tmp_path):
    work = Work.keyed(Location.of(tmp_path), "stage", 1, {"b": 1, "a": 2})
    (work / "part.txt").write("whole")
    assert not work.done
    work.finish({"answer": 42})
    again = Work.keyed(Location.of(tmp_path), "stage", 1, {"a": 2, "b": 1})
    assert again.done and again.result == {"answer": 42}
    assert not Work.keyed(Location.of(tmp_path), "stage", 2, {"a": 2, "b": 1}).done
    (work / "part.txt").write("cut")
    assert not work.done


def test_output_replaces_its_own_files_and_no_others(tmp_path):
    Output(tmp_path, "run").write("a.csv", "first")
    Output(tmp_path, "run").write("a.csv", "second")
    assert (tmp_path / "a.csv").read_text() == "second"
    for name in ("a.csv", "mine.csv"):
        (tmp_path / name).write_text("typed in")
        with pytest.raises(InputError, match=name):
            Output(tmp_path, "run").write(name, "third")
        assert (tmp_path / name).read_text() == "typed in"


def test_stale_results_go_but_edited_and_reused_ones_stay(tmp_path):
    for name in ("old/a", "edited", "model/b", "current"):
        Output(tmp_path, "run").write(name, "result")
    Output(tmp_path, "tree").write("nj.nwk", "result")
    (tmp_path / "edited").write_text("notes")
    output = Output(tmp_path, "run")
    output.write("current", "result")
    output.remove_stale(kept=[str(tmp_path / "model")])
    assert {path.name for path in tmp_path.iterdir()} == {".phyloglot", "edited", "model", "current", "nj.nwk"}
