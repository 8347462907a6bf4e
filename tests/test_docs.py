"""What the manual shows, run as it is written."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

import phyloglot
from phyloglot.cli import app
from phyloglot.cluster import local
from phyloglot.formats.study import Study
from phyloglot.formats.study_file import _names

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", PAGES[ROOT / page], re.DOTALL)


def test_the_python_examples_run_in_a_notebook(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, blocks("docs/python.md", "python"))))
    quiet = local.QUIET | local.LOOPBACK | local.private_home(tmp_path) | {"RAY_ADDRESS": "local"}
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path, env=os.environ | quiet)
    shown = "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
    assert "lexicon: 4 languages" in shown and "Building and comparing trees" in shown


def test_the_tutorial(shared, tmp_path, monkeypatch):
    """Up to the run, which other tests make."""
    shutil.copytree(shared / "wordlists/cldf/dravlex", tmp_path / "dravlex/cldf")
    monkeypatch.chdir(tmp_path)
    tree, fault, languages = blocks("docs/tutorial.md", "text")[:3]
    Path("subgroups.nwk").write_text(tree)
    study = Path(phyloglot.init("."))
    assert fault.strip() in "".join(phyloglot.check(study))
    Path("languages.csv").write_text(languages)
    study.write_text(study.read_text().replace("# languages:", "languages:"))
    checked = "".join(phyloglot.check(study))
    assert "Badga is read as Badaga" in checked and "nearest" not in checked


def test_every_link_leads_to_its_file_and_heading():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert target.exists() and anchor in {"", *anchors}, (page.name, path, anchor)


def test_every_setting_is_documented_and_every_documented_option_exists():
    import typer

    manual = "".join(PAGES.values())
    assert not [path for path in _names(Study) if not re.search(rf"[`.{{ ]{path[-1]}[`:,]", manual)]
    commands = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
    options = {name for command in commands for own in command.params for name in (*own.opts, *own.secondary_opts)}
    typed = re.findall(
        r"(?m)^(?:ray job submit -- )?phyloglot [^#\n]*|`--[^`]*`",
        manual.replace(PAGES[ROOT / "docs/benchmarks.md"], ""),
    )
    assert set(re.findall(r"--[\w-]+", " ".join(typed))) - {"--help"} <= options
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == phyloglot.__version__


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the checkout")
def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    tracked = subprocess.check_output(["git", "ls-files", "phyloglot"], cwd=ROOT, text=True).split()
    assert "phyloglot/py.typed" in tracked and set(tracked) <= set(zipfile.ZipFile(*tmp_path.glob("*.whl")).namelist())
