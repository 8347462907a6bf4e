"""Language family trees from broadcast speech, word lists and typology."""

import importlib
import os
from typing import TYPE_CHECKING

from phyloglot.errors import InputError as InputError
from phyloglot.errors import PhyloglotError as PhyloglotError

if TYPE_CHECKING:
    from phyloglot.demo.study import run_demo as run_demo
    from phyloglot.formats.results import Results as Results
    from phyloglot.formats.results import load as load
    from phyloglot.formats.trees import Tree as Tree
    from phyloglot.pipelines.checking import check as check
    from phyloglot.pipelines.cognates.commands import cognates_detect as cognates_detect
    from phyloglot.pipelines.cognates.commands import cognates_evaluate as cognates_evaluate
    from phyloglot.pipelines.cognates.commands import cognates_train as cognates_train
    from phyloglot.pipelines.cognates.commands import cognates_tune as cognates_tune
    from phyloglot.pipelines.commands import export as export
    from phyloglot.pipelines.commands import fetch as fetch
    from phyloglot.pipelines.commands import ingest as ingest
    from phyloglot.pipelines.speech.commands import speech_embed as speech_embed
    from phyloglot.pipelines.speech.commands import speech_evaluate as speech_evaluate
    from phyloglot.pipelines.speech.commands import speech_sample as speech_sample
    from phyloglot.pipelines.speech.commands import speech_tag as speech_tag
    from phyloglot.pipelines.speech.commands import speech_train as speech_train
    from phyloglot.pipelines.starter import init as init
    from phyloglot.pipelines.study import run as run
    from phyloglot.pipelines.tree_commands import compare as compare
    from phyloglot.pipelines.tree_commands import tree as tree

__version__ = "0.3.0"
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report to Microsoft, from any process
_MODULES = {
    "demo.study": ["run_demo"],
    "formats.results": ["Results", "load"],
    "formats.trees": ["Tree"],
    "pipelines.checking": ["check"],
    "pipelines.cognates.commands": ["cognates_detect", "cognates_evaluate", "cognates_train", "cognates_tune"],
    "pipelines.commands": ["export", "fetch", "ingest"],
    "pipelines.speech.commands": ["speech_embed", "speech_evaluate", "speech_sample", "speech_tag", "speech_train"],
    "pipelines.starter": ["init"],
    "pipelines.study": ["run"],
    "pipelines.tree_commands": ["compare", "tree"],
}


def __dir__() -> list[str]:
    return ["InputError", "PhyloglotError", *(name for names in _MODULES.values() for name in names)]


if not TYPE_CHECKING:  # or a type checker would pass any misspelt name
    __all__ = __dir__()

    def __getattr__(name: str) -> object:
        """Imports a function when it is first used, so that `import phyloglot` is instant."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"phyloglot.{module}"), name)
        raise AttributeError(f"module 'phyloglot' has no attribute {name!r}")
