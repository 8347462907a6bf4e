"""Failures that are shown as a message, without a traceback."""


class PhyloglotError(Exception):
    """The work could not be finished. The command exits 1."""


class InputError(PhyloglotError):
    """A file or setting needs mending. The command exits 2."""
