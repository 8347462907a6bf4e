"""One line for each stage: live on a terminal, plain in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from phyloglot.errors import InputError

Update = Callable[[str], None]
SECONDS_BETWEEN_LINES = 15
SECONDS_BEFORE_SLOW = 5


def say(console: Console, text: str) -> None:
    console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def stage_line(console: Console, label: str) -> Iterator[Update]:
    started = shown = time.monotonic()
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    live = Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    task = live.add_task(label)

    def update(state: str) -> None:
        nonlocal shown
        live.update(task, description=f"{label}: {state}")
        if not console.is_terminal and time.monotonic() - shown > SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            say(console, f"{label}: {state}")

    if console.is_terminal:
        with live:
            yield update
    else:
        say(console, f"{label} ...")
        yield update
    say(console, f"{label}: done in {time.monotonic() - started:.0f} s")


def if_slow(label: str) -> Update:
    """For work that is usually over in a moment: says nothing unless it lasts."""
    shown = time.monotonic()

    def update(state: str) -> None:
        nonlocal shown
        if time.monotonic() - shown > SECONDS_BEFORE_SLOW:
            shown = time.monotonic()
            print(f"{label}: {state}", file=sys.stderr)

    return update


@contextmanager
def polling(check: Callable[[], None], seconds: float = 0.5) -> Iterator[None]:
    """Keeps calling `check` while the block waits for something that cannot report by itself."""
    ended = threading.Event()

    def poll() -> None:
        while not ended.wait(seconds):
            with suppress(OSError, InputError):  # a file that is just being replaced
                check()

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield
    finally:
        ended.set()
        poller.join(5)
