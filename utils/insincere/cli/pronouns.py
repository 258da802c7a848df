"""The subcommands of `insincere pronouns`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from insincere.cli import options as o

app = Typer(no_args_is_help=True, help="Tell which of two names a pronoun stands for.")


@app.command()
def run(
    output_dir: o.OutFolder,
    train: Annotated[list[Path], Option(metavar="FILE...", help="Labelled tables in GAP's layout.")],
    # An option takes one value, so the tables after the first arrive here.
    more_train: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="The table to score.")] = None,
    corrections: Annotated[
        Path | None, Option(metavar="FILE", help="Lines of ID,A or ID,B or ID,N that fix training labels.")
    ] = None,
    recipe: Annotated[
        str, Option(metavar="NAME|FILE", help="frozen, attention, finetuned, best, or a TOML file.")
    ] = "frozen",
    encoders: o.Encoders = None,
    seed: o.Seed = 0,
    time_budget: o.TimeBudget = None,
    ray: o.Ray = None,
    encoding: o.Encoding = None,
) -> None:
    """Train on labelled passages; write a submission, a model and a report."""
    values = locals() | {"train": train + (more_train or [])}
    del values["more_train"]
    from insincere.pronouns import PronounRun, PronounSettings

    PronounRun(PronounSettings.parse(values)).save()


@app.command()
def predict(
    model: o.ModelFolder,
    table: o.TableFile,
    out: o.OutFile = None,
    force: o.Force = False,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Score a table: its ID, and the probabilities of A, B and NEITHER."""
    from insincere import pronouns
    from insincere.pronouns.passages import CLASSES, submission_columns
    from insincere.pronouns.reading import read_passages
    from insincere.tables.writing import table_writer

    with table_writer(out, table, force=force, own_columns=CLASSES) as writer:
        passages = read_passages([table], encoding, labelled=False, sheet=sheet, allow_empty=True)
        writer.write(submission_columns(passages, pronouns.load(model).probabilities(passages)))


@app.command()
def evaluate(
    model: o.ModelFolder, table: o.TableFile, encoding: o.Encoding = None, sheet: o.Sheet = None
) -> None:
    """Judge a model on labelled passages: log loss, and GAP's F1 overall and by gender."""
    from insincere import pronouns
    from insincere.pronouns.evaluation import Score
    from insincere.pronouns.reading import read_passages

    passages = read_passages([table], encoding, labelled=True, sheet=sheet)
    probabilities = pronouns.load(model).probabilities(passages)
    print(f"On {len(passages):,} passages: {Score.of(passages, probabilities)}")


@app.command()
def resolve(
    model: o.ModelFolder,
    text: str,
    pronoun: str,
    a: Annotated[str, Argument(help="One name, as the text has it.")],
    b: Annotated[str, Argument(help="The other.")],
    pronoun_offset: Annotated[
        int | None, Option(metavar="N", help="Where the pronoun starts, if it occurs twice.")
    ] = None,
) -> None:
    """Say whom one pronoun stands for."""
    from insincere import pronouns
    from insincere.pronouns.passages import Passage

    passage = Passage.of(text.encode(errors="replace").decode(), pronoun, a, b, pronoun_offset)
    probabilities = pronouns.load(model).probabilities([passage])[0]
    for name, probability in zip((a, b, "neither"), probabilities, strict=True):
        print(f"{probability:.3f} {name}")
