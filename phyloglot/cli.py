"""The command line: argument parsing only."""

import gc
import os
import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import phyloglot

if TYPE_CHECKING:
    from phyloglot.formats.results import Results

STYLE: dict[str, Any] = {"no_args_is_help": True, "add_completion": False, "rich_markup_mode": None}
app = typer.Typer(help=phyloglot.__doc__, pretty_exceptions_enable=False, **STYLE)
speech = typer.Typer(help="Train a language classifier, tag recordings and extract speech vectors.", **STYLE)
cognates = typer.Typer(help="Train a cognate detector and find cognate sets.", **STYLE)
app.add_typer(speech, name="speech")
app.add_typer(cognates, name="cognates")

Output = Annotated[str, typer.Option("-o", "--output", metavar="DIR", help="The output folder.")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster. By default RAY_ADDRESS, else a private local Ray.")]
Cpus = Annotated[
    int | None, typer.Option(help="Cores to ask a cluster for, and the most to use. By default those there.")
]
Gpus = Annotated[int | None, typer.Option(help="As --cpus, for GPUs.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds every random draw.")]
Arch = Annotated[
    Literal["joint", "char", "char+langs", "phonetic", "phonetic+langs", "svm"] | None,
    typer.Option(help="By default joint; the rest are the paper's. A +langs one works only on its own languages."),
]
Region = Annotated[
    tuple[float, float, float, float] | None,
    typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="Where to look, in shares of the picture."),
]
Programme = Annotated[str, typer.Option(help="Its number or name, where a file holds several.")]
Workers = Annotated[int | None, typer.Option(help="Ray Train workers. By default one, or one for each GPU.")]
Transcription = Annotated[
    str | None, typer.Option(help="ipa, asjp or a folder of orthography profiles. By default, what the symbols show.")
]
Coding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Whose cognate sets to use, where a list has several codings.")
]
Bootstrap = Annotated[int | None, typer.Option(metavar="N", help="Replicates; 1000 by default.")]
Languages = Annotated[str | None, typer.Option(metavar="FILE", help="Other spellings, regions and coordinates.")]
Distance = Annotated[Literal["share", "jaccard", "correlation"], typer.Option(help="Between languages' features.")]
LanguagesIn = Annotated[Literal["rows", "columns"] | None, typer.Option(help="Where a table leaves doubt.")]
Concepts = Annotated[str | None, typer.Option(metavar="FILE", help="Use only the judgements for these concepts.")]
Model = Annotated[str | None, typer.Option(help="A folder from `cognates train`. By default the shipped model.")]
Pretrained = Annotated[bool, typer.Option("--pretrained", help="Start from the shipped model.")]
Epochs = Annotated[int | None, typer.Option(help="16 by default.")]


def _finish(results: "Results") -> None:
    for recording in results.skipped:
        print(f"Skipped {recording.recording}: {recording.message}", file=sys.stderr)
    print(results.summary)
    raise typer.Exit(1 if results.skipped else 0)


@app.command()
def demo(output: Output, seed: Seed = 0, address: Address = None) -> None:
    """Simulate a language family, and run a study of it."""
    _finish(phyloglot.run_demo(output, seed, address))


@app.command()
def run(
    study: str,
    output: Output,
    until: Annotated[
        Literal["ingest", "speech", "cognates", "trees", "report"], typer.Option(help="Stop after this stage.")
    ] = "report",
    address: Address = None,
) -> None:
    """Run a study file, from recordings to report."""
    _finish(phyloglot.run(study, output, until, address))


@app.command()
def init(folder: str) -> None:
    """Write a commented study.yaml for the files in a folder."""
    print(phyloglot.init(folder))


@app.command()
def check(study: str) -> None:
    """List all that is wrong with a study's files, and estimate its time and disk."""
    print("\n".join(phyloglot.check(study)))


@app.command()
def ingest(
    source: str,
    output: Output,
    anchor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An anchor's name. Repeat it for each.")
    ] = None,
    photos: Annotated[str | None, typer.Option(metavar="DIR", help="A photo of each anchor, named after them.")] = None,
    headline: Annotated[bool, typer.Option(help="Whether a window needs a headline.")] = True,
    headline_region: Region = None,
    name_region: Region = None,
    programme: Programme = "",
    ocr: Annotated[Literal["rapidocr", "easyocr"], typer.Option(help="The OCR engine.")] = "rapidocr",
    address: Address = None,
    cpus: Cpus = None,
) -> None:
    """Turn a folder or manifest of recordings, or a Common Voice release, into a corpus."""
    shown = {"headline": headline, "headline_region": headline_region, "name_region": name_region}
    people = {"anchors": anchor, "photos": photos}
    _finish(phyloglot.ingest(source, output, address, cpus=cpus, programme=programme, ocr=ocr, **people, **shown))


@app.command()
def export(corpus: str, output: Output) -> None:
    """Write a corpus's speech as clips in the Hugging Face audiofolder layout."""
    _finish(phyloglot.export(corpus, output))


@app.command()
def fetch(
    encoder: Annotated[str | None, typer.Argument(help="By default openai/whisper-small.")] = None,
    output: Annotated[str | None, typer.Option("-o", "--output", metavar="DIR", help="Copy it here too.")] = None,
) -> None:
    """Download a speech encoder ahead, for machines with no internet."""
    print(phyloglot.fetch(encoder, output))


@app.command()
def tree(
    table: str,
    output: Output,
    bootstrap: Bootstrap = None,
    groups: Annotated[str | None, typer.Option(metavar="FILE", help="A table of feature and group.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Use only this group's features.")] = None,
    languages: Languages = None,
    outgroup: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Root here. Repeat it for each.")] = None,
    distance: Distance = "share",
    multiscale: Annotated[
        bool | None, typer.Option("--multiscale/--no-multiscale", help="AU, BP and SI. By default up to 60 languages.")
    ] = None,
    languages_in: LanguagesIn = None,
    coding: Coding = None,
    seed: Seed = 0,
) -> None:
    """Build trees with bootstrap support from a feature table, a word list, speech vectors or distances."""
    options = languages, outgroup, distance, multiscale, languages_in, coding
    _finish(phyloglot.tree(table, output, bootstrap, groups, group, seed, *options))


@app.command()
def compare(
    a: str,
    b: str,
    output: Output,
    languages: Languages = None,
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="A Newick tree to hold both against.")] = None,
    groups: Annotated[str | None, typer.Option(metavar="FILE", help="The groups of B's features.")] = None,
    permutations: Annotated[int, typer.Option(metavar="N", help="For each Mantel test.")] = 9999,
    bootstrap: Bootstrap = None,
    distance: Distance = "share",
    languages_in: LanguagesIn = None,
    coding: Coding = None,
    seed: Seed = 0,
) -> None:
    """Compare two feature tables, word lists, folders of results or Newick trees."""
    options = languages, reference, groups, seed, distance, languages_in, coding
    _finish(phyloglot.compare(a, b, output, *options, permutations=permutations, bootstrap=bootstrap))


@speech.command("train")
def speech_train(
    corpus: str,
    output: Output,
    encoder: Annotated[
        str | None, typer.Option(help="A hub name or a folder. By default openai/whisper-small.")
    ] = None,
    preset: Annotated[Literal["paper"] | None, typer.Option(help="The paper's fine-tuning of XLSR-53.")] = None,
    other: Annotated[
        Literal["cleaned", "published", "none"] | None, typer.Option(help="How the class `other` is built.")
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Train the encoder too. This wants a GPU. The options below imply it.")
    ] = False,
    layers: Annotated[int | None, typer.Option(help="Train only this many of the top layers.")] = None,
    depth: Annotated[int | None, typer.Option(help="Keep only this many of the lowest layers.")] = None,
    epochs: Annotated[int | None, typer.Option(help="At most; 10 by default.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Windows in a step, over all workers; 16 by default.")] = None,
    accumulation: Annotated[
        int | None, typer.Option(help="Passes that a step is divided into, to save memory.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak rate; 5e-5 by default.")] = None,
    workers: Workers = None,
    seed: Seed = 0,
    address: Address = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
) -> None:
    """Train a language classifier on a corpus."""
    steps = {"epochs": epochs, "batch_size": batch_size, "accumulation": accumulation, "learning_rate": learning_rate}
    given = {n: v for n, v in (steps | {"layers": layers, "depth": depth, "workers": workers}).items() if v is not None}
    tuning = given or fine_tune or None
    options: Any = {"preset": preset, "other": other, "cpus": cpus, "gpus": gpus}
    _finish(phyloglot.speech_train(corpus, output, encoder, tuning, seed, address, **options))


@speech.command("tag")
def speech_tag(
    model: str,
    media: list[str],
    output: Output,
    programme: Programme = "",
    address: Address = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
) -> None:
    """Say which language is heard when, in any audio or video files or folders."""
    _finish(phyloglot.speech_tag(model, list(media), output, programme, address, cpus=cpus, gpus=gpus))


@speech.command("evaluate")
def speech_evaluate(
    model: str,
    labels: str,
    output: Output,
    tier: Annotated[str | None, typer.Option(help="The tier with the languages, if it is not `language`.")] = None,
    media: Annotated[str | None, typer.Option(help="The recordings, if they are not linked or beside.")] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Instead, mark N random windows of the recordings in LABELS.")
    ] = None,
    seed: Seed = 0,
    programme: Programme = "",
    address: Address = None,
) -> None:
    """Score a model against a corpus or corrected ELAN or Praat files, or draw a sample to annotate."""
    if sample is not None and (tier or media):
        raise phyloglot.InputError("--tier and --media are for scoring, and have no effect with --sample.")
    if sample is None and seed:
        raise phyloglot.InputError("--seed is for --sample. Scoring draws nothing at random.")
    if sample is not None:
        _finish(phyloglot.speech_sample(model, labels, output, sample, seed, programme, address))
    _finish(phyloglot.speech_evaluate(model, labels, output, tier, media, programme, address))


@speech.command("embed")
def speech_embed(
    model: str,
    corpus: str,
    output: Output,
    layer: Annotated[int | None, typer.Option(help="By default the last, which gives the best trees.")] = None,
    address: Address = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
) -> None:
    """Write a vector for each window of speech and for each language."""
    _finish(phyloglot.speech_embed(model, corpus, output, address, cpus=cpus, gpus=gpus, vector_layer=layer))


@cognates.command("train")
def cognates_train(
    wordlists: list[str],
    output: Output,
    arch: Arch = None,
    concepts: Concepts = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the paper's Adadelta, on 128 pairs a step.")
    ] = False,
    pretrained: Pretrained = False,
    epochs: Epochs = None,
    workers: Workers = None,
    transcription: Transcription = None,
    coding: Coding = None,
    seed: Seed = 0,
    address: Address = None,
) -> None:
    """Train a cognate detector on coded word lists."""
    chosen: Any = {"published": published, "pretrained": pretrained, "epochs": epochs, "workers": workers}
    chosen["coding"] = coding
    _finish(
        phyloglot.cognates_train(list(wordlists), output, arch, 0, transcription, seed, address, concepts, **chosen)
    )


@cognates.command("tune")
def cognates_tune(
    wordlists: list[str],
    output: Output,
    arch: Arch = None,
    concepts: Concepts = None,
    trials: Annotated[int | None, typer.Option(help="Designs to try; 8 by default.")] = None,
    study: Annotated[str | None, typer.Option(metavar="FILE", help="A study file with the search's settings.")] = None,
    pretrained: Pretrained = False,
    epochs: Epochs = None,
    workers: Workers = None,
    transcription: Transcription = None,
    coding: Coding = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Seeds every random draw. By default the study's, else 0.")
    ] = None,
    address: Address = None,
    cpus: Cpus = None,
) -> None:
    """Search for the best network, then train it."""
    chosen: Any = {
        "pretrained": pretrained or None,
        "epochs": epochs,
        "workers": workers,
        "cpus": cpus,
        "coding": coding,
    }
    _finish(
        phyloglot.cognates_train(
            list(wordlists), output, arch, trials, transcription, seed, address, concepts, study, **chosen
        )
    )


@cognates.command("evaluate")
def cognates_evaluate(
    wordlist: str,
    output: Output,
    model: Model = None,
    concepts: Concepts = None,
    transcription: Transcription = None,
    coding: Coding = None,
) -> None:
    """Score a model against a list's own judgements."""
    _finish(phyloglot.cognates_evaluate(wordlist, output, model, concepts, transcription, coding))


@cognates.command("detect")
def cognates_detect(
    wordlist: str,
    output: Output,
    model: Model = None,
    transcription: Transcription = None,
    expert_sets: Annotated[bool, typer.Option(help="Whether the list's own sets are kept and learned from.")] = True,
    loans: Annotated[bool, typer.Option(help="Whether loans count in the matrix and the distances.")] = True,
    coding: Coding = None,
) -> None:
    """Put every word in a cognate set. Coded words keep theirs."""
    _finish(phyloglot.cognates_detect(wordlist, output, model, transcription, expert_sets, loans, coding))


def main() -> None:
    terminated = False

    def terminate(*_: object) -> None:
        """A scheduler's SIGTERM stops a run as Ctrl-C does. A second one must not cut the cleaning up short."""
        nonlocal terminated
        terminated = True
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, terminate)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    gc.set_threshold(200_000)  # imports and tables make many objects, and few cycles
    try:
        app(prog_name="phyloglot")
    except (phyloglot.PhyloglotError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, phyloglot.InputError) else 1)
    finally:
        gc.freeze()  # or leaving would walk through them all
        if terminated:
            print("Stopped. The same command carries on from what is finished.", file=sys.stderr)
            sys.exit(128 + signal.SIGTERM)
