"""What the compiled loops share."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba

from phyloglot.machine import cores

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


def in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """On all cores, for work that lies in compiled loops."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))
