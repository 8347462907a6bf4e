"""Language family trees from broadcast speech, word lists and typology."""

import importlib
from typing import TYPE_CHECKING, Any

from phyloglot.errors import InputError, PhyloglotError

if TYPE_CHECKING:
    from phyloglot.demo.study import run_demo
    from phyloglot.pipelines.commands import (
        cognates_detect,
        cognates_train,
        export,
        ingest,
        speech_embed,
        speech_train,
        tree,
    )
    from phyloglot.pipelines.study import check, run

__all__ = [
    "InputError",
    "PhyloglotError",
    "check",
    "cognates_detect",
    "cognates_train",
    "export",
    "ingest",
    "run",
    "run_demo",
    "speech_embed",
    "speech_train",
    "tree",
]
_MODULES = {"run": "pipelines.study", "check": "pipelines.study", "run_demo": "demo.study"}


def __getattr__(name: str) -> Any:
    """Imports a function when it is first used, so that `import phyloglot` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'phyloglot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"phyloglot.{_MODULES.get(name, 'pipelines.commands')}"), name)
