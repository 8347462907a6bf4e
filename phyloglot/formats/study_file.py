"""Builds settings from a study file or from options, and explains what is wrong with them."""

import difflib
from collections.abc import Iterator
from itertools import count
from typing import Any, get_args, get_origin

import yaml
from pydantic import ValidationError

from phyloglot.errors import InputError
from phyloglot.formats.study import Settings, Study
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

Lines = dict[tuple[str, ...], int]  # of each setting, by its path
MOST_BYTES, DEEPEST, MOST_VALUES = 10**6, 20, 50_000


def _read_yaml(source: Location) -> tuple[dict[Any, Any], Lines]:
    lines: Lines = {}
    values = count()

    def walk(node: yaml.Node, path: tuple[str, ...]) -> None:
        """Aliases count as often as they are used. YAML would let a repeated setting silently replace the first."""
        if len(path) > DEEPEST or next(values) > MOST_VALUES:
            raise RecursionError
        for place, entry in enumerate([] if isinstance(node, yaml.ScalarNode) else node.value):
            key, value = entry if isinstance(entry, tuple) else (None, entry)
            own = (*path, key.value if isinstance(key, yaml.ScalarNode) else str(place))
            if own in lines:
                raise yaml.MarkedYAMLError(
                    problem=f"{own[-1]!r} is given twice", problem_mark=(key or value).start_mark
                )
            lines[own] = (key or value).start_mark.line + 1
            walk(value, own)

    try:
        text = read_text(source, MOST_BYTES).replace("\xa0", " ")  # as pasted from a web page
        if root := yaml.compose(text, yaml.SafeLoader):
            walk(root, ())
        given = yaml.safe_load(text)
    except RecursionError:
        raise InputError(f"{source}: is nested over {DEEPEST} deep, or has over {MOST_VALUES:,} values.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        mends = {"'\\t'": "Indent with spaces.", "mapping values": "Check its indent, and quote text that has a colon."}
        mend = "".join(f". {own}" for sign, own in mends.items() if sign in str(error.problem))
        raise InputError(f"{source}{line}: {error.problem}{mend}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: is not YAML: {error}") from None
    if not isinstance(given, dict):
        raise InputError(f"{source}: should hold settings, such as `wordlist: words.tsv`")
    return given, lines


def read_study(source: Location, needs_evidence: bool = True, faults: list[str] | None = None) -> Study:
    """Given `faults`, it adds what is wrong and returns the rest, so that the files can be checked as well."""
    given, lines = _read_yaml(source)
    first = True
    while True:
        try:
            study = Study.model_validate(given, context=source.parent)
            break
        except ValidationError as error:
            found = _explained(Study, error, source, lines) * first
            if faults is None or not _pruned(given, error.errors()[0]["loc"]):
                raise InputError("\n".join(found or _explained(Study, error, source, lines))) from None
            faults += found
            first = False
    if first and needs_evidence and not (study.recordings or study.corpus or study.wordlist or study.features):
        raise InputError(f"{source}: names no evidence. Give recordings, corpus, wordlist or features.")
    return study


def _pruned(given: Any, path: tuple[Any, ...]) -> bool:
    """Removes the setting at `path`, or the one that holds it."""
    if not (path and isinstance(given, dict) and path[0] in given):
        return False
    if not _pruned(given[path[0]], path[1:]):
        del given[path[0]]
    return True


def validated[S: Settings](kind: type[S], given: dict[str, Any]) -> S:
    """Builds settings from a command's options, or lists all that is wrong with them."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError("\n".join(_explained(kind, error, None, {}))) from None


def _names(kind: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path of every setting. * stands for a name of the user's choice."""
    for name, own in kind.model_fields.items() if isinstance(kind, type) and issubclass(kind, Settings) else []:
        yield (*path, name)
        yield from _names(own.annotation, (*path, name))
    for inner in get_args(kind):
        yield from _names(inner, (*path, "*") if get_origin(kind) is dict else path)


def _unknown(kind: type[Settings], path: tuple[str, ...]) -> str:
    names, typed = list(_names(kind)), path[-1].lower()
    beside = [
        own[-1] for own in names if len(own) == len(path) and all(map(lambda a, b: a in ("*", b), own[:-1], path))
    ]
    if elsewhere := [".".join(own).replace("*", "NAME") for own in names if own[-1] == typed and typed not in beside]:
        mend = f"Did you mean {' or '.join(elsewhere)}?"
    elif near := difflib.get_close_matches(typed, beside, 1) or [name for name in beside if typed in name.split("_")]:
        mend = f"Did you mean {near[0]!r}?"
    else:
        mend = f"The settings are {', '.join(beside)}."
    return f"{path[-1]!r} is not a setting. {mend}"


def _explained(kind: type[Settings], error: ValidationError, source: Location | None, lines: Lines) -> list[str]:
    faults: dict[tuple[str, ...], list[str]] = {}
    for fault in error.errors():
        path, message = tuple(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("extra_forbidden", "invalid_key"):
            message = _unknown(kind, path)
        if fault["type"] in ("dict_type", "model_type"):
            message = "should be `NAME: VALUE` lines, indented below it"
        while "[" in "".join(path[-1:]):  # pydantic's name for one of several types
            path = path[:-1]
        faults.setdefault(path, []).append(message.replace("Input should", "should"))
    explained = []
    for path, messages in faults.items():
        line = next((f", line {lines[path[:n]]}" for n in range(len(path), 0, -1) if path[:n] in lines), "")
        setting = ".".join(path[:-1] if "is not a setting" in messages[0] else path)
        explained.append(": ".join(filter(None, [f"{source or ''}{line}", setting, "; or ".join(messages)])))
    return explained
