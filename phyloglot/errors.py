"""Failures that are shown as a message, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

MOST_FAULTS = 200  # that are listed for one file


class PhyloglotError(Exception):
    """The work could not be finished. The command exits 1."""


class InputError(PhyloglotError):
    """A file or setting needs mending. The command exits 2."""


@contextmanager
def noting(faults: list[str]) -> Iterator[None]:
    """An `InputError` ends the block and joins the `faults`."""
    try:
        yield
    except InputError as error:
        faults.append(str(error))


@contextmanager
def all_faults() -> Iterator[list[str]]:
    """Gives a list for faults, and raises them as one error at the end, so that a user can mend them all at once."""
    faults: list[str] = []
    with noting(faults):
        yield faults
    if faults := list(dict.fromkeys(faults)):
        more = [f"... and {len(faults) - MOST_FAULTS:,} more."] * (len(faults) > MOST_FAULTS)
        raise InputError("\n".join(faults[:MOST_FAULTS] + more))
