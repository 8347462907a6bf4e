"""The OCR engines, behind one interface."""

from typing import Protocol

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors.faces import Box

SURE_ENOUGH = 0.5


class Engine(Protocol):
    def boxes(self, grey: np.ndarray) -> list[Box]:
        """Where the lines of text are."""

    def read(self, line: np.ndarray) -> str:
        """One line's text; empty if it cannot be read."""


class Rapid:
    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self._ocr = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "Global.use_vertical_padding": False,
                "Det.limit_type": "max",  # the default scales the picture up, and is 30 times slower
                "Det.limit_side_len": 704,
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def boxes(self, grey: np.ndarray) -> list[Box]:
        found = self._ocr(np.ascontiguousarray(grey), use_det=True, use_rec=False).boxes
        return (
            []
            if found is None
            else [(*q.min(axis=0).astype(int).tolist(), *q.max(axis=0).astype(int).tolist()) for q in found]
        )

    def read(self, line: np.ndarray) -> str:
        result = self._ocr(np.ascontiguousarray(line), use_det=False, use_rec=True)
        return str(result.txts[0]).strip() if result.txts and result.scores[0] > SURE_ENOUGH else ""


class Easy:
    def __init__(self, languages: list[str]) -> None:
        import easyocr

        try:
            self._ocr = easyocr.Reader(languages, gpu=False, verbose=False)
        except (OSError, ValueError) as error:
            raise InputError(f"EasyOCR could not load or download its models for {languages}: {error}") from None

    def boxes(self, grey: np.ndarray) -> list[Box]:
        [level], _ = self._ocr.detect(np.ascontiguousarray(grey), width_ths=1.0, min_size=10)
        return [(max(int(left), 0), max(int(top), 0), int(right), int(bottom)) for left, right, top, bottom in level]

    def read(self, line: np.ndarray) -> str:
        # Its confidence falls with a line's length, so only the hopeless are dropped.
        return " ".join(text for _, text, sure in self._ocr.recognize(np.ascontiguousarray(line)) if sure > 0.1).strip()


def load_engine(settings: IngestSettings) -> Engine:
    return Easy(settings.easyocr_languages) if settings.ocr == "easyocr" else Rapid()
