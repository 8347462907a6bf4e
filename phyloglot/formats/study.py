"""The study file, and the settings of every stage."""

import difflib
import os
import re
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core.core_schema import ValidationInfo

from phyloglot.errors import InputError
from phyloglot.formats.features import Measure, Orientation
from phyloglot.formats.sounds import Transcription
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

Architecture = Literal["joint", "char", "char+langs", "phonetic", "phonetic+langs", "svm"]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Region = tuple[Share, Share, Share, Share]  # left, top, right, bottom
Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
S = TypeVar("S", bound="Settings")


def _locate(path: Any, info: ValidationInfo) -> Location:
    if not isinstance(path, str | os.PathLike | Location):
        raise ValueError("should be a path")
    location = Location.of(path, info.context)
    if not (location.is_file() or location.is_folder()):
        raise ValueError(f"{location} does not exist")
    return location


Existing = Annotated[Location, PlainValidator(_locate), PlainSerializer(str)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in given:
            if name not in cls.model_fields:
                near = difflib.get_close_matches(str(name).lower(), cls.model_fields, 1)
                mend = f"Did you mean {near[0]!r}?" if near else f"The settings are {', '.join(cls.model_fields)}."
                raise ValueError(f"{name!r} is not a setting. {mend}")
        return {name: value for name, value in given.items() if value is not None}


class IngestSettings(Settings):
    anchors: list[Annotated[str, Field(pattern=r"\w")]] = []
    photos: Existing | None = None
    headline: bool = True
    headline_region: Region | None = None
    name_region: Region | None = None
    programme: str = ""
    ocr: Literal["rapidocr", "easyocr"] = "rapidocr"
    easyocr_languages: list[str] = ["ch_tra", "en"]

    @property
    def photo_files(self) -> list[Location]:
        if not self.photos or self.photos.is_file():
            return [self.photos] if self.photos else []
        files = [self.photos / name for name in self.photos.files() if not name.startswith(".")]
        return [file for file in files if file.suffix in (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")]

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if any(box and (box[0] >= box[2] or box[1] >= box[3]) for box in (self.headline_region, self.name_region)):
            raise ValueError("a region is [left, top, right, bottom], in shares of the picture")
        if self.photos and not self.photo_files:
            raise ValueError(f"{self.photos} holds no JPEG or PNG photos")
        return self


class FineTuning(Settings):
    layers: Count | Literal["all"] = "all"
    depth: Count | None = None
    head: Literal["discriminant", "linear"] = "discriminant"
    augment: bool = True
    workers: Count | None = None
    epochs: Count = 10
    batch_size: Count = 16
    accumulation: Count = 1
    learning_rate: float = Field(default=5e-5, gt=0)
    warmup_steps: int = Field(default=200, ge=0)


XLSR_53 = "facebook/wav2vec2-large-xlsr-53"
PAPER = {"encoder": XLSR_53, "other": "published", "distance": "published"}
PAPER_FINE_TUNING = {"head": "linear", "augment": False, "learning_rate": 1e-3, "warmup_steps": 200}


class SpeechSettings(Settings):
    preset: Literal["paper"] | None = None
    encoder: str = "openai/whisper-small"
    fine_tune: FineTuning | None = None
    other: Literal["cleaned", "published", "none"] = "cleaned"
    model: Existing | None = None
    narration: bool = True
    vector_layer: Count | None = None
    dimensions: int = Field(default=5, ge=2)
    distance: Literal["whitened", "published"] = "whitened"

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("model") and any(given.get(name) for name in ("encoder", "fine_tune", "preset")):
            raise ValueError("a trained model has its encoder; give either model, or encoder, fine_tune and preset")
        given = {name: value for name, value in given.items() if value is not None}
        paper = given.get("preset") == "paper"
        tuning = given.get("fine_tune", paper)
        tuning = ({} if tuning else None) if isinstance(tuning, bool) else tuning
        given["fine_tune"] = PAPER_FINE_TUNING | tuning if paper and isinstance(tuning, dict) else tuning
        if given.get("encoder") and (folder := Location.of(given["encoder"], info.context)).is_folder():
            given["encoder"] = str(folder)
        return PAPER | given if paper else given


class Range(Settings):
    min: float
    max: float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max or (self.log and self.min <= 0):
            raise ValueError("min should not exceed max, and with log it should be above 0")
        return self

    def at(self, share: float) -> float:
        value = self.min * (self.max / self.min) ** share if self.log else self.min + share * (self.max - self.min)
        return float(f"{value:.2g}")


SearchSpace = dict[str, Range | list[Any]]
SEARCHABLE: dict[str, Any] = {
    "arch": Literal["joint", "char", "char+langs", "phonetic", "phonetic+langs"],
    "filters": Count,
    "width": Annotated[int, Field(ge=1, le=4)],
    "hidden": Count,
    "dropout": Annotated[float, Field(ge=0, lt=1)],
    "learning_rate": Annotated[float, Field(gt=0)],
    "rounds": Annotated[int, Field(ge=0)],
}


class CognateSettings(Settings):
    arch: Architecture = "joint"
    published: bool = False
    pretrained: bool = True
    trials: int = Field(default=8, ge=0)
    search: SearchSpace = {}
    epochs: Count = 16
    workers: int = Field(default=1, ge=1, le=8)
    model: Existing | None = None
    keep_expert_sets: bool = True
    loans: bool = True
    transcription: Transcription | Existing | None = None

    @field_validator("search", mode="before")
    @classmethod
    def _searchable(cls, given: Any) -> Any:
        space: SearchSpace = {}
        for name, choices in given.items() if isinstance(given, dict) else [("that", None)]:
            if name not in SEARCHABLE:
                raise ValueError(f"{name!r} cannot be searched. Give lists or ranges for {', '.join(SEARCHABLE)}.")
            checked = TypeAdapter(SEARCHABLE[name]).validate_python
            if isinstance(choices, dict | Range):
                space[name] = ends = Range.model_validate(choices)
                checked(ends.min), checked(ends.max)
            else:
                space[name] = list(map(checked, choices if isinstance(choices, list) and choices else [choices]))
        return space

    @field_validator("transcription", mode="before")
    @classmethod
    def _alphabet(cls, given: Any) -> Any:
        return given.lower() if isinstance(given, str) and given.lower() in get_args(Transcription) else given


class AnalysisSettings(Settings):
    bootstrap: Count = 1000
    draws: Count = 100
    permutations: int = Field(default=9999, ge=99)
    multiscale: bool | None = None
    outgroup: Names = []


class FeatureSource(Settings):
    table: Existing
    groups: Existing | None = None
    trees: Names = []
    distance: Measure = "share"
    languages_in: Orientation | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        return {"table": given} if isinstance(given, str) else given


class Study(Settings):
    title: str = "Language family study"
    simulated: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    languages: Existing | None = None
    recordings: Existing | None = None
    corpus: Existing | None = None
    wordlist: Existing | None = None
    features: dict[str, FeatureSource] = {}
    reference_tree: Existing | None = None
    ingest: IngestSettings = IngestSettings()
    speech: SpeechSettings = SpeechSettings()
    cognates: CognateSettings = CognateSettings()
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="after")
    def _has_evidence(self) -> Self:
        if not (self.recordings or self.corpus or self.wordlist or self.features):
            raise ValueError("names no evidence. Give recordings, corpus, wordlist or features.")
        if self.recordings and self.corpus:
            raise ValueError("give either recordings or corpus, not both")
        taken = {"speech", "lexicon"}
        for name in self.features:
            if not re.fullmatch(r"\w[\w -]*", name) or name.lower() in taken:
                raise ValueError(f"features: {name!r} names a folder, so use letters and digits, and no name in use")
            taken.add(name.lower())
        return self


ARCHITECTURES: tuple[Architecture, ...] = get_args(Architecture)


class _UniqueKeys(yaml.SafeLoader):
    """YAML would let a repeated setting silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_study(source: Location) -> Study:
    try:
        given = yaml.load(read_text(source), _UniqueKeys)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: is not YAML: {error}") from None
    if not isinstance(given, dict):
        raise InputError(f"{source}: should hold settings, such as `wordlist: words.tsv`")
    return validated(Study, given, source)


def validated(kind: type[S], given: dict[str, Any], source: Location | None = None) -> S:
    """Builds settings, or lists all that is wrong with them. Paths are relative to the `source` file."""
    try:
        return kind.model_validate(given, context=source and source.parent)
    except ValidationError as error:
        faults = [
            [str(source or ""), ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]
            for fault in error.errors()
        ]
        raise InputError("\n".join(": ".join(filter(None, fault)) for fault in faults)) from None
