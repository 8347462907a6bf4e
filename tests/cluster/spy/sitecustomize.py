"""In every process of a test's Ray: logs each epoch of the cognate network, and stalls once where the test asks."""

import os
import sys
import time
from importlib.machinery import PathFinder
from pathlib import Path

FOLDER = Path(os.environ["SPY_FOLDER"])


def watch(trainer):
    run_epoch = trainer.run_epoch

    def logged(self, epoch, *arguments):
        name = sys._getframe(1).f_locals["name"].split()[0]
        if (order := FOLDER / f"stall-{name}-{epoch}").exists() and len(lines()) >= int(order.read_text()):
            order.unlink()
            (FOLDER / "stalled").write_text(str(os.getpid()))
            time.sleep(600)
        run_epoch(self, epoch, *arguments)
        with (FOLDER / "epochs").open("a") as log:
            print(name, epoch, *vars(self._design).values(), file=log)

    trainer.run_epoch = logged


def lines():
    return (FOLDER / "epochs").read_text().splitlines() if (FOLDER / "epochs").exists() else []


class Finder:
    def find_spec(self, name, path, target=None):
        if name == "phyloglot.models.cognates.training":
            spec = PathFinder.find_spec(name, path)
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), watch(module.Trainer))
            return spec
        return None


sys.meta_path.insert(0, Finder())
