"""The settings of a study and of every stage."""

import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    field_validator,
    model_validator,
)
from pydantic_core.core_schema import ValidationInfo

from phyloglot.formats.features import Measure, Orientation
from phyloglot.formats.sounds import Transcription
from phyloglot.storage import Location

Architecture = Literal["joint", "char", "char+langs", "phonetic", "phonetic+langs", "svm"]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Region = tuple[Share, Share, Share, Share]  # left, top, right, bottom
Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


def _locate(path: Any, info: ValidationInfo) -> Location:
    if not isinstance(path, str | os.PathLike | Location):
        raise ValueError("should be a path")
    location = Location.of(path.replace("\\", "/") if info.context and isinstance(path, str) else path, info.context)
    if not (location.is_file() or location.is_folder()):
        beside = [path.name for path in Path(location.parent.uri).glob("*")] if location.is_local else []
        near = difflib.get_close_matches(location.name, beside, 1, 0.75)
        raise ValueError(f"{location} does not exist." + "".join(f" Did you mean {name!r}?" for name in near))
    return location


Existing = Annotated[Location, PlainValidator(_locate), PlainSerializer(str)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given

    def asked_for(self, *names: str) -> list[str]:
        """Those of the settings that the user gave, other than to switch something off."""
        return [name for name in names if name in self.model_fields_set and getattr(self, name)]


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
        if self.asked_for("easyocr_languages") and self.ocr != "easyocr":
            raise ValueError("easyocr_languages has no effect unless ocr is easyocr")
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


SPEECH_TRAINING = ("preset", "encoder", "fine_tune", "other")
SPEECH_VECTORS = ("preset", "vector_layer", "dimensions", "distance")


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
        if given.get("model") and given.get("other"):
            raise ValueError("other is a setting for training; give either model or other")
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


TRAINING = ("arch", "published", "pretrained", "trials", "search", "epochs", "workers")
DETECTING = ("model", "keep_expert_sets", "loans")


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
    coding: str | None = None

    @property
    def profiles(self) -> Location | None:
        return self.transcription if isinstance(self.transcription, Location) else None

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        if self.model and (unused := self.asked_for(*TRAINING)):
            raise ValueError(f"a given model is not trained again; give either model or {', '.join(unused)}")
        if self.arch == "svm" and (unused := self.asked_for(*TRAINING[1:])):
            raise ValueError(f"svm is fitted in one step, so it has no use for {', '.join(unused)}")
        if self.published and self.arch == "joint":
            raise ValueError("the joint network was never published. Choose one of the paper's architectures.")
        searched = self.search.get("arch")
        has_joint = self.arch == "joint" or (isinstance(searched, list) and "joint" in searched)
        if not has_joint and (self.asked_for("pretrained") or "rounds" in self.search):
            raise ValueError("pretrained and search.rounds are for the joint network only")
        if self.search and self.trials < 2:
            raise ValueError("a search needs at least 2 trials")
        return self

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


class ClusterSettings(Settings):
    """What to ask an autoscaler for, and the most to use. By default, what is there."""

    cpus: Count | None = None
    gpus: int | None = Field(default=None, ge=0)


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
    cluster: ClusterSettings = ClusterSettings()

    @property
    def files(self) -> list[Location]:
        """All that it names, but for a folder of recordings."""
        named = [self.languages, self.corpus, self.wordlist, self.reference_tree, self.cognates.profiles]
        named += [self.speech.model, self.cognates.model, *self.ingest.photo_files]
        named += [own for source in self.features.values() for own in (source.table, source.groups)]
        return list(filter(None, named + [self.recordings] * bool(self.recordings and self.recordings.is_file())))

    @property
    def unused(self) -> list[str]:
        """A note for each setting that concerns evidence which the study lacks."""
        spoken = bool(self.recordings or self.corpus)
        kinds = spoken + bool(self.wordlist) + len(self.features)
        needs = [
            ("ingest", self.ingest.model_fields_set, bool(self.recordings), "recordings"),
            ("speech", self.speech.model_fields_set, spoken, "recordings or a corpus"),
            ("cognates", self.cognates.model_fields_set, bool(self.wordlist), "a wordlist"),
            ("analysis.permutations", self.analysis.asked_for("permutations"), kinds > 1, "two kinds of evidence"),
            (
                "analysis.draws",
                self.analysis.asked_for("draws"),
                0 < len(self.features) < kinds,
                "features, and speech or a wordlist",
            ),
        ]
        return [
            f"The study's {name} setting has no effect without {evidence}."
            for name, given, is_there, evidence in needs
            if given and not is_there
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.recordings and self.corpus:
            raise ValueError("give either recordings or corpus, not both")
        taken = {"speech", "lexicon"}
        for name in self.features:
            if not re.fullmatch(r"\w[\w -]*", name) or name.lower() in taken:
                raise ValueError(f"features: {name!r} names a folder, so use letters and digits, and no name in use")
            taken.add(name.lower())
        return self


ARCHITECTURES: tuple[Architecture, ...] = get_args(Architecture)
