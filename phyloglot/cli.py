"""The command line: argument parsing only."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import phyloglot

if TYPE_CHECKING:
    from phyloglot.formats.corpus import Recording

STYLE: dict[str, Any] = {"no_args_is_help": True, "add_completion": False, "rich_markup_mode": None}
app = typer.Typer(help=phyloglot.__doc__, pretty_exceptions_enable=False, **STYLE)
speech = typer.Typer(help="Train a language classifier and extract speech vectors.", **STYLE)
cognates = typer.Typer(help="Train a cognate detector and find cognate sets.", **STYLE)
app.add_typer(speech, name="speech")
app.add_typer(cognates, name="cognates")

Output = Annotated[str, typer.Option("-o", "--output", metavar="DIR", help="The output folder.")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster. By default RAY_ADDRESS, else a private local Ray.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds every random draw.")]
Arch = Annotated[
    Literal["char", "char+langs", "phonetic", "phonetic+langs"] | None,
    typer.Option(help="The network. A +langs one works only on the languages that it was trained on."),
]
Region = Annotated[
    tuple[float, float, float, float] | None,
    typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="Where to look, in shares of the picture."),
]
Transcription = Annotated[Literal["ipa", "asjp"] | None, typer.Option(help="By default, what the symbols show.")]


def _finish(path: str, skipped: "list[Recording]") -> None:
    for recording in skipped:
        print(f"Skipped {recording.recording}: {recording.message}", file=sys.stderr)
    print(path)
    raise typer.Exit(1 if skipped else 0)


@app.command()
def demo(output: Output, seed: Seed = 0, address: Address = None) -> None:
    """Simulate a language family, and run a study of it."""
    result = phyloglot.run_demo(output, seed, address)
    _finish(result.path, result.skipped)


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
    result = phyloglot.run(study, output, until, address)
    _finish(result.path, result.skipped)


@app.command()
def check(study: str) -> None:
    """Read a study's tables, and say what is wrong with them."""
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
    programme: Annotated[str | None, typer.Option(help="Its number or name, where a file holds several.")] = None,
    ocr: Annotated[Literal["rapidocr", "easyocr"], typer.Option(help="The OCR engine.")] = "rapidocr",
    address: Address = None,
) -> None:
    """Turn a folder or manifest of recordings, or a Common Voice release, into a corpus."""
    shown = {"headline": headline, "headline_region": headline_region, "name_region": name_region}
    corpus = phyloglot.ingest(
        source, output, address, anchors=anchor, photos=photos, programme=programme, ocr=ocr, **shown
    )
    for recording in corpus.recordings:
        if recording.message and recording.status == "ok":
            print(f"{recording.recording} {recording.message}", file=sys.stderr)
    _finish(str(corpus.folder), corpus.failed)


@app.command()
def export(corpus: str, output: Output) -> None:
    """Write a corpus's speech as clips in the Hugging Face audiofolder layout."""
    print(f"Wrote {phyloglot.export(corpus, output)} clips")


@app.command()
def tree(
    table: str,
    output: Output,
    bootstrap: Annotated[int, typer.Option(metavar="N", help="Replicates.")] = 1000,
    groups: Annotated[str | None, typer.Option(metavar="FILE", help="A table of feature and group.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Use only this group's features.")] = None,
    seed: Seed = 0,
) -> None:
    """Build a feature table's neighbour-joining tree, with bootstrap support."""
    print(phyloglot.tree(table, output, bootstrap, groups, group, seed).tree.newick(), end="")


@speech.command("train")
def speech_train(
    corpus: str,
    output: Output,
    encoder: Annotated[
        str | None, typer.Option(help="A hub name or a folder. By default openai/whisper-small.")
    ] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Train the encoder too. This wants a GPU.")] = False,
    seed: Seed = 0,
    address: Address = None,
) -> None:
    """Train a language classifier on a corpus."""
    scores = phyloglot.speech_train(corpus, output, encoder, fine_tune, seed, address)
    units = " and ".join(sorted(set(scores["split_by"].values())))
    print(f"Accuracy {scores['accuracy']:.1%} on {scores['n']} held-out windows, split by {units}")


@speech.command("embed")
def speech_embed(model: str, corpus: str, output: Output, address: Address = None) -> None:
    """Write a vector for each window of speech."""
    print(f"Wrote {len(phyloglot.speech_embed(model, corpus, output, address).clips)} vectors")


@cognates.command("train")
def cognates_train(
    wordlists: list[str],
    output: Output,
    arch: Arch = None,
    transcription: Transcription = None,
    seed: Seed = 0,
    address: Address = None,
) -> None:
    """Train a cognate detector on coded word lists."""
    cognates_tune(wordlists, output, arch, 0, transcription, seed, address)


@cognates.command("tune")
def cognates_tune(
    wordlists: list[str],
    output: Output,
    arch: Arch = None,
    trials: Annotated[int, typer.Option(help="Designs to try.")] = 8,
    transcription: Transcription = None,
    seed: Seed = 0,
    address: Address = None,
) -> None:
    """Search for the best network, then train it."""
    scores = phyloglot.cognates_train(list(wordlists), output, arch, trials, transcription, seed, address)
    print(f"Accuracy {scores['accuracy']:.1%} and B-Cubed F {scores['b_cubed']['f']:.3f} on held-out concepts")


@cognates.command("detect")
def cognates_detect(
    wordlist: str,
    output: Output,
    model: Annotated[str, typer.Option(help="A folder from `cognates train`.")],
    transcription: Transcription = None,
) -> None:
    """Put every word in a cognate set. Coded words keep theirs."""
    found = phyloglot.cognates_detect(wordlist, output, model, transcription)
    for note in found.notes:
        print(note, file=sys.stderr)
    print(f"{len(found.words)} words in {len({(w.concept, name) for w in found.words for name in w.sets})} sets")


def main() -> None:
    try:
        app(prog_name="phyloglot")
    except (phyloglot.PhyloglotError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, phyloglot.InputError) else 1)
