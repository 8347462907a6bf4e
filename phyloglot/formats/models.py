"""`model.json`, by which a model folder describes itself."""

from pathlib import Path
from typing import Any

from phyloglot.errors import InputError
from phyloglot.storage import Location

FORMATS = {"speech": 2, "cognates": 3}  # a cognate network of format 3 takes five more features
FIRST_RELEASED_FORMAT = 2
SHIPPED = Location.of(Path(__file__).parents[1] / "models" / "cognates" / "pretrained")


def write_description(folder: Location, kind: str, description: dict[str, Any]) -> None:
    (folder / "model.json").write_json({"format": FORMATS[kind], "kind": kind} | description)


def read_description(folder: Location, kind: str) -> dict[str, Any]:
    description = (folder / "model.json").read_json() if (folder / "model.json").is_file() else {}
    if description.pop("kind", None) != kind:
        raise InputError(f"{folder}: is not a {kind} model. Make one with `phyloglot {kind} train`.")
    version = description.pop("format")
    if version > FORMATS[kind]:
        raise InputError(f"{folder}: was written by a later version of phyloglot. Upgrade to read it.")
    if version < FIRST_RELEASED_FORMAT:
        raise InputError(f"{folder}: is older than the first release. Train it again with `phyloglot {kind} train`.")
    return dict(description)
