"""Reads the lines of text in the lower part of a picture."""

from dataclasses import dataclass

import numpy as np
from rapidocr import RapidOCR

from phyloglot.models.anchors.faces import Box

CAPTIONS_FROM = 0.55  # of the picture's height


@dataclass(frozen=True)
class Line:
    box: Box
    text: str


class CaptionReader:
    def __init__(self) -> None:
        self._ocr = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "Det.limit_type": "max",  # the default scales the crop up, and is 30 times slower
                "Det.limit_side_len": 640,
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def boxes(self, picture: np.ndarray) -> list[Box]:
        top = int(len(picture) * CAPTIONS_FROM)
        found = self._ocr(np.ascontiguousarray(picture[top:]), use_det=True, use_rec=False).boxes
        corners = [] if found is None else [(quad.min(axis=0), quad.max(axis=0)) for quad in found]
        return [(int(low[0]), int(low[1]) + top, int(high[0]), int(high[1]) + top) for low, high in corners]

    def read(self, line: np.ndarray) -> str:
        result = self._ocr(np.ascontiguousarray(line), use_det=False, use_rec=True)
        return str(result.txts[0]).strip() if result.txts and result.scores[0] > 0.5 else ""
