"""Language family trees from broadcast speech, word lists and typology."""

import importlib
from typing import TYPE_CHECKING, Any

from phyloglot.errors import InputError, PhyloglotError

if TYPE_CHECKING:
    from phyloglot.demo.study import run_demo
    from phyloglot.pipelines.cognates.commands import cognates_detect, cognates_evaluate, cognates_train
    from phyloglot.pipelines.commands import (
        export,
        ingest,
    )
    from phyloglot.pipelines.speech.commands import (
        speech_embed,
        speech_evaluate,
        speech_sample,
        speech_tag,
        speech_train,
    )
    from phyloglot.pipelines.starter import init
    from phyloglot.pipelines.study import check, run
    from phyloglot.pipelines.tree_commands import compare, tree

__all__ = [
    "InputError",
    "PhyloglotError",
    "check",
    "cognates_detect",
    "cognates_evaluate",
    "cognates_train",
    "compare",
    "export",
    "ingest",
    "init",
    "run",
    "run_demo",
    "speech_embed",
    "speech_evaluate",
    "speech_sample",
    "speech_tag",
    "speech_train",
    "tree",
]
_MODULES = {
    "run_demo": "demo.study",
    "init": "pipelines.starter",
    "run": "pipelines.study",
    "check": "pipelines.study",
    "tree": "pipelines.tree_commands",
    "compare": "pipelines.tree_commands",
    "cognates": "pipelines.cognates.commands",
    "speech": "pipelines.speech.commands",
}


def __getattr__(name: str) -> Any:
    """Imports a function when it is first used, so that `import phyloglot` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'phyloglot' has no attribute {name!r}")
    module = _MODULES.get(name) or _MODULES.get(name.partition("_")[0], "pipelines.commands")
    return getattr(importlib.import_module(f"phyloglot.{module}"), name)
