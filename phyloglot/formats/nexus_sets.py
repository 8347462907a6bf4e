"""What a NEXUS file says of its characters: their names and sets, and which of them are left out."""

import re
from collections.abc import Sequence

from phyloglot.formats.languages import name_key
from phyloglot.formats.nexus_syntax import MATRIX_BLOCKS, QUOTED, WORD, Command, unquoted

# As in `EXSET * name (VECTOR) = 0011`. The star puts it in force.
DEFINITION = re.compile(
    rf"\s*(?P<star>\*)?\s*(?P<name>{QUOTED}|[^=(]*?)\s*(?P<options>\([^)]*\))?\s*=(?P<list>.*)", re.DOTALL
)
ONE_OR_RANGE = re.compile(rf"(?P<first>{QUOTED}|[^-\\]+)(?:-(?P<last>{QUOTED}|[^-\\]+))?(?:\\(?P<step>[1-9]\d*))?")
UNORDERED, UNIT_WEIGHT = r"UNORD(ERED)?", r"1(\.0*)?"
# Commands of PAUP*, MrBayes and SplitsTree.
NOT_FOLLOWED = {
    **dict.fromkeys(("DELETE", "EXTAXA"), "removes languages. Remove their rows instead."),
    **dict.fromkeys(("WEIGHTS", "WTS", "CHARWEIGHTS"), "gives weights, but all count alike here. Remove it."),
    **dict.fromkeys(("CTYPE", "ORD"), "orders states, but here they are categories. Remove the command."),
}


class Characters:
    """Columns count from 0, and keep their numbers whatever is left out."""

    def __init__(self, commands: Sequence[Command], count: int) -> None:
        self.count = count
        self.sets: dict[str, list[int]] = {}
        self.notes: list[str] = []
        self._named: dict[str, list[int]] = {"all": list(range(count))}  # single characters and sets
        self._eliminated: set[int] = set()
        self._excluded: set[int] = set()
        for command in commands:
            self._follow(command)

    @property
    def kept(self) -> list[int]:
        return sorted(set(range(self.count)) - self._eliminated - self._excluded)

    def _follow(self, command: Command) -> None:
        match command.name:
            case "CHARLABELS" if command.block in MATRIX_BLOCKS:
                for column, label in enumerate(re.findall(WORD, command.body)):
                    self._name_column(label, column)
            case "CHARSTATELABELS":
                for entry in _entries(command.body):
                    if labelled := re.match(rf"\s*(\d+)\s+({QUOTED}|[^\s/]+)", entry):
                        self._name_column(labelled[2], int(labelled[1]) - 1)
            case "CHARSET":
                definition = _definition(command)
                name = unquoted(definition["name"])
                self.sets[name] = self._named[name_key(name)] = self._defined(command, definition)
            case "CHARPARTITION":
                self._partition(command)
            case "ELIMINATE":
                self._eliminated.update(self._listed(command, command.body))
            case "EXCLUDE" if command.body.upper().split()[:1] == ["NO"]:
                pass  # SplitsTree writes `exclude no missing`
            case "EXCLUDE" | "EXCHAR":
                self._excluded.update(self._listed(command, command.body))
            case "INCLUDE":
                self._excluded.difference_update(self._listed(command, command.body))
            case "EXSET" | "WTSET" | "TYPESET":
                self._assume(command)
            case "OPTIONS":
                for option, usual in (("DEFTYPE", "UNORD"), ("GAPMODE", "MISSING")):
                    if not (value := command.options.get(option, usual).upper()).startswith(usual):
                        raise command.fault(f"sets {option}={value}, and only {usual} is read. Remove the option.")
            case name if name in NOT_FOLLOWED and not _changes_nothing(command):
                raise command.fault(NOT_FOLLOWED[name])

    def _name_column(self, label: str, column: int) -> None:
        self._named.setdefault(name_key(unquoted(label)), []).append(column)

    def _assume(self, command: Command) -> None:
        definition = _definition(command)
        if not definition["star"]:
            self.notes.append(f"{command.name} {definition['name']} has no *, so it is not in force")
        elif command.name == "EXSET":
            self._excluded = set(self._defined(command, definition))
        else:
            if _is_vector(definition):
                values = definition["list"].upper().split()
            else:
                values = [entry.partition(":")[0].strip().upper() for entry in _entries(definition["list"])]
            usual = UNIT_WEIGHT if command.name == "WTSET" else UNORDERED
            if other := [value for value in values if not re.fullmatch(usual, value)]:
                raise command.fault(
                    f"gives some characters {other[0]}, but here all are unordered and count alike. Remove its *."
                )

    def _partition(self, command: Command) -> None:
        definition = _definition(command)
        if _is_vector(definition):
            raise command.fault("is not read as a VECTOR. List each subset's characters, or remove the command.")
        known = {tuple(columns) for columns in self.sets.values()}
        listed: set[int] = set()
        # IQ-TREE names a subset after its model, whose parameters stand in braces.
        for number, entry in enumerate(_entries(re.sub(r"\{[^}]*\}", "", definition["list"])), 1):
            name, _, members = entry.rpartition(":")
            if members.strip().upper() == "REMAINDER":
                columns = sorted(set(range(self.count)) - listed)
            else:
                columns = self._listed(command, members)
            listed.update(columns)
            name = unquoted(name.strip())
            if tuple(columns) not in known:
                self.sets[f"{name} {number}" if name in self.sets else name] = columns

    def _defined(self, command: Command, definition: re.Match[str]) -> list[int]:
        if not _is_vector(definition):
            return self._listed(command, definition["list"])
        flags = "".join(definition["list"].split())
        if len(flags) != self.count or set(flags) - {"0", "1"}:
            raise command.fault(f"is a VECTOR, so it should have a 0 or 1 for each of the {self.count} characters")
        return [column for column, flag in enumerate(flags) if flag == "1"]

    def _listed(self, command: Command, text: str) -> list[int]:
        r"""The columns of a list such as `1 4-9\2 hand 20-.`."""
        columns: set[int] = set()
        joined = re.sub(rf"({QUOTED})|\s*([-\\])\s*", lambda found: found[1] or found[2], text)
        for item in re.findall(r"(?:'(?:[^']|'')*'|[^\s,])+", joined):
            run = ONE_OR_RANGE.fullmatch(item)
            if not run or name_key(item) in self._named:  # a name may hold a hyphen
                columns.update(self._columns(command, item))
            elif run["last"]:
                first, last = self._columns(command, run["first"]), self._columns(command, run["last"])
                if len(first) != 1 or len(last) != 1 or first > last:
                    raise command.fault(f"has the range {item}, which does not run from one character to a later one")
                columns.update(range(first[0], last[0] + 1, int(run["step"] or 1)))
            else:
                columns.update(self._columns(command, run["first"])[:: int(run["step"] or 1)])
        return sorted(columns)

    def _columns(self, command: Command, word: str) -> list[int]:
        if word == ".":
            return [self.count - 1]
        if word.isdecimal():
            columns = [int(word) - 1]
        elif (key := name_key(unquoted(word))) in self._named:
            columns = self._named[key]
        else:
            raise command.fault(f"names {word}, which no character or earlier CHARSET is called. Give numbers.")
        if not all(0 <= column < self.count for column in columns):
            raise command.fault(f"names character {word}, but NCHAR is {self.count}")
        return columns


def _changes_nothing(command: Command) -> bool:
    """As `ctype unordered: all` and `weights 1: all`, which say what holds anyway."""
    body = command.body.upper()
    if command.name == "CHARWEIGHTS":
        values = body.split()
    elif command.name in ("CTYPE", "WEIGHTS", "WTS"):
        values = re.findall(r"([^\s,:]+)\s*:", body)
    else:
        return not body.strip()
    usual = UNORDERED if command.name == "CTYPE" else UNIT_WEIGHT
    return bool(values) and all(re.fullmatch(usual, value) for value in values)


def _definition(command: Command) -> re.Match[str]:
    if definition := DEFINITION.match(command.body):
        return definition
    raise command.fault("should have a name, = and a list of characters")


def _is_vector(definition: re.Match[str]) -> bool:
    return "VECTOR" in (definition["options"] or "").upper()


def _entries(text: str) -> list[str]:
    """What commas divide."""
    return [entry for entry in re.findall(rf"(?:{QUOTED}|[^,])+", text) if entry.strip()]
