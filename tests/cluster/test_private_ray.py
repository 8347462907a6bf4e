import pytest

from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables


@pytest.mark.parametrize(("variable", "value"), [("RAY_OVERRIDE_RESOURCES", "nonsense"), ("RAY_TMPDIR", "/no/such")])
def test_a_ray_that_fails_to_start_gives_a_message(command, tmp_path, monkeypatch, variable, value):
    (tmp_path / "words.csv").write_text(tables(evolve(0))["wordlist.csv"], encoding="utf-8")
    (tmp_path / "study.yaml").write_text("wordlist: words.csv\ncognates: {trials: 0}\n")
    monkeypatch.setenv(variable, value)
    ended = command("run", tmp_path / "study.yaml", "-o", tmp_path / "out", status=1)
    assert "Error: Ray could not start on this machine" in ended.stderr
    assert "Traceback" in (tmp_path / "out/logs/ray.log").read_text()
