import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import time
from itertools import count

import pytest
import xxhash
from pyarrow import fs

import phyloglot
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.storage import Location, Output, Work, lease

TABLE = "language,a,b,c\nA,1,0,0\nB,1,1,0\nC,0,0,1\nD,0,1,1\n"


def test_work_is_done_only_with_its_manifest_and_whole_files(tmp_path):
    work = Work.keyed(Location.of(tmp_path), "stage", 1, {"b": 1, "a": 2})
    (work / "part.txt").write("whole")
    assert not work.done
    work.finish({"answer": 42})
    again = Work.keyed(Location.of(tmp_path), "stage", 1, {"a": 2, "b": 1})
    assert again.done and again.result == {"answer": 42}
    assert not Work.keyed(Location.of(tmp_path), "stage", 2, {"a": 2, "b": 1}).done
    (work / "part.txt").write("cut")
    assert not Work(work.folder).done
    (work / "manifest.json").write("")
    assert not Work(work.folder).done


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
    output.remove_stale(kept=[Location.of(tmp_path / "model")])
    assert {path.name for path in tmp_path.iterdir()} == {".phyloglot", "edited", "model", "current", "nj.nwk"}


def test_a_file_that_is_carried_on_is_replaced_only_as_it_was_read_and_never_removed(tmp_path):
    Output(tmp_path, "run").write("a.tsv", "written")
    (file := Location.of(tmp_path / "a.tsv")).write("edited")
    (output := Output(tmp_path, "run")).carry_on("a.tsv", file.digest())
    file.write("edited during the run")
    with pytest.raises(InputError, match="has been edited"):
        output.write("a.tsv", "merged")
    output.carry_on("a.tsv", file.digest())
    output.write("a.tsv", "merged")
    Output(tmp_path, "run").remove_stale()
    assert file.read() == b"merged"


def test_a_new_model_takes_the_old_ones_other_files_away_at_once(tmp_path):
    Output(tmp_path, "run").write_all({"m/model.json": "tuned", "m/encoder/weights": "tuned", "tree": "old"})
    Output(tmp_path, "run").write_all({"model.json": "frozen"}, "m")
    assert [path.name for path in (tmp_path / "m").iterdir()] == ["model.json"] and (tmp_path / "tree").exists()


def test_an_input_is_kept_under_any_of_its_paths(tmp_path):
    Output(tmp_path / "real", "run").write("model/a", "result")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    Output(tmp_path / "link", "run").remove_stale([Location.of(tmp_path / "real/model")])
    assert (tmp_path / "real/model/a").exists()


def test_a_full_disk_leaves_the_old_result_whole(tmp_path):
    old = {"a.csv": "old", "b.csv": "old", "model.json": "old"}
    Output(tmp_path, "run").write_all(old)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            Output(tmp_path, "run").write_all({"a.csv": "new", "b.csv": "new" * 10_000, "model.json": "new"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == old


@pytest.mark.parametrize("steps", range(6))
def test_a_stop_never_leaves_old_beside_new_or_a_sealed_part(tmp_path, monkeypatch, steps):
    Output(tmp_path, "run").write_all({"model.json": "same", "a.csv": "old", "b.csv": "old"})
    new, taken, each = {"model.json": "same", "a.csv": "new", "b.csv": "new"}, count(), phyloglot.storage.each

    def stopping(function, items, *touched):
        def step(item):
            if function.__name__ != "_present" and next(taken) == steps:
                raise KeyboardInterrupt
            return function(item)

        return each(step, items, *touched)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("phyloglot.storage.output.each", stopping)
        Output(tmp_path, "run").write_all(new)
    there = {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()}
    assert not {"old", "new"} <= set(there.values()) and ("model.json" not in there or len(there) == 3)
    Output(tmp_path, "run").write_all(new)
    assert {name: (tmp_path / name).read_text() for name in new} == new


def test_a_second_run_is_kept_out_until_the_first_is_killed(tmp_path):
    code = "import sys; from phyloglot.storage import Output; Output(sys.argv[1], 'run').__enter__(); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", code, tmp_path], stdin=-1, stdout=-1) as first:
        first.stdout.readline()
        with pytest.raises(PhyloglotError, match=f"another run .*process {first.pid}"), Output(tmp_path, "tree"):
            pass
        first.kill()
    with Output(tmp_path, "tree") as output:
        assert output.write("a", "b").read() == b"b"


def test_a_run_on_another_host_is_told_by_its_renewals_and_fenced_once_it_stalls(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.05)
    monkeypatch.setattr(lease, "EXPIRY", 1.5)
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "node7")
        far = Output(tmp_path, "run").__enter__()
    with pytest.raises(PhyloglotError, match="on node7"), Output(tmp_path, "run"):
        pass
    far.lease._released.set()
    far.lease._renewer.join()
    with Output(tmp_path, "run"), pytest.raises(PhyloglotError, match="taken over"):
        far.write("a.csv", "late")
    assert not (tmp_path / "a.csv").exists()


def test_a_run_records_what_repeats_it(saved, tmp_path):
    table = saved(TABLE)
    phyloglot.tree(table, tmp_path / "out", 20, seed=7)
    record = json.loads((tmp_path / "out/run-tree.json").read_text())
    assert (record["seed"], record["settings"]["bootstrap"]) == (7, 20)
    assert record["inputs"] == {str(table): xxhash.xxh3_128_hexdigest(TABLE.encode())}
    assert record["versions"]["phyloglot"] == phyloglot.__version__ and "numpy" in record["versions"]


@pytest.fixture
def bucket(tmp_path, monkeypatch, free_port):
    if not shutil.which("weed"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs SeaweedFS")
    ports = {
        f"-{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    keys = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}"}).items():
        monkeypatch.setenv(name, value)
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"]
    command = ["weed", "server", f"-dir={tmp_path}", *options, *(f"{name}={port}" for name, port in ports.items())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=tmp_path) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", ports["-s3.port"])):
                        break
                time.sleep(0.2)
            fs.FileSystem.from_uri("s3://test?allow_bucket_creation=true")[0].create_dir("test")
            yield Location("s3://test")
        finally:
            server.kill()


def test_a_bucket_gives_what_a_disk_gives_and_keeps_no_broken_upload(bucket, saved, tmp_path):
    (bucket / "in/甲 1.csv").write(TABLE)
    source = Location.of("../in/./甲 1.csv", bucket / "studies")
    far, near = phyloglot.tree(source, bucket / "out", 20), phyloglot.tree(saved(TABLE), tmp_path / "out", 20)
    assert far.tables["splits"].equals(near.tables["splits"]) and list(far.trees) == list(near.trees)
    with pytest.raises(InputError, match="no such file"):
        source.write(bucket / "gone")
    assert source.read() == TABLE.encode()
    with Output(bucket / "out", "run"), pytest.raises(PhyloglotError, match="another run"):
        phyloglot.tree(source, bucket / "out", 20)
